"""Exact change points, for a penalty or for a number of cuts."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, Ints, as_signal
from kineme.core.errors import KinemeError
from kineme.segmentation.checks import as_count
from kineme.segmentation.objective import Objective
from kineme.segmentation.search import search

# Cuts times rows squared: some minutes of work.
_MOST_LAYERED_WORK = 1e12
_ROUNDING = 1e-14
# As a multiple of the least cost, a penalty that no cut repays.
_PROHIBITIVE = 1e3

_Solver = Callable[..., tuple[Floats, Ints]]


def change_points(
    signal: ArrayLike,
    cost: str = "mean",
    penalty: float | None = None,
    min_length: int = 2,
    max_length: int | None = None,
    n_cuts: int | None = None,
    inputs: ArrayLike | None = None,
) -> list[int]:
    """Find the cuts that minimise the segments' costs plus a penalty for each cut.

    Args:
        signal: (T, D) or (T,) values.
        cost: "mean" or "trend", the squared error about a constant or a line; or -2 log likelihood
            under a "spherical", "diagonal" or "full" Gaussian, or under linear "dynamics",
            x[t + 1] = A x[t] + B u[t] + c + noise.
        penalty: The price of a cut, in the cost's units. By default each channel is measured
            against its own noise, and the price is one that noise alone does not reach.
        min_length: The fewest rows in a segment.
        max_length: The most rows in a segment.
        n_cuts: Make exactly this many cuts, in place of a penalty.
        inputs: (T, U) values of u, for the "dynamics" cost.

    Returns:
        The first row of every segment but the first, in order.
    """
    values = as_signal(signal)
    rows = len(values)
    shortest = as_count(min_length, "min_length")
    longest = rows if max_length is None else min(rows, as_count(max_length, "max_length"))
    counts = range(-(-rows // longest) - 1, rows // shortest)
    if not counts:
        limits = f"at least {min_length}" if max_length is None else f"{min_length} to {max_length}"
        raise KinemeError(
            f"signal has {rows} rows, which do not divide into segments of {limits} rows. "
            "Lower min_length or raise max_length."
        )
    if n_cuts is not None:
        if penalty is not None:
            raise KinemeError("Give either penalty or n_cuts, not both.")
        if as_count(n_cuts, "n_cuts", least=0) not in counts:
            raise KinemeError(
                f"n_cuts must be from {counts[0]} to {counts[-1]} for {rows} rows in segments of "
                f"{shortest} to {longest}, not {n_cuts}."
            )
        penalty = 0.0

    values = _moving(values)
    channels = values.shape[1]
    if inputs is not None:
        driving = as_signal(inputs, "inputs")
        if cost != "dynamics" or len(driving) != rows:
            raise KinemeError(f'inputs need cost="dynamics" and {rows} rows, as many as signal.')
        values = np.hstack([_moving(driving), values])
    objective = Objective.of(cost, values, values.shape[1] - channels, penalty)
    solve = partial(search, objective.cost, objective.sums(values), shortest, longest)
    if n_cuts is not None:
        return _counted(solve, n_cuts, rows)
    cuts, total = _penalised(solve, objective.penalty)
    # Gains below the rounding error of the total would otherwise pass for changes.
    if objective.penalty < _ROUNDING * abs(total):
        cuts, _ = _penalised(solve, _ROUNDING * abs(total))
    return cuts


def _moving(values: Floats) -> Floats:
    """Drop constant channels, unless all are."""
    moves = values[0] != values[-1]
    moves[~moves] = (values[:, ~moves] != values[0, ~moves]).any(axis=0)
    return values if moves.all() or not moves.any() else values.compress(moves, axis=1)


def _penalised(solve: _Solver, penalty: float) -> tuple[list[int], float]:
    """Return the best cuts at this penalty, and the cost of their segments."""
    best, origin = solve(penalty)
    if not np.isfinite(best[-1]):
        raise KinemeError("signal has values too large to square. Scale it down.")
    cuts = [int(origin[-1])]
    while cuts[-1]:
        cuts.append(int(origin[cuts[-1]]))
    return cuts[-2::-1], best[-1] - penalty * len(cuts)


def _counted(solve: _Solver, count: int, rows: int) -> list[int]:
    """Return the best `count` cuts.

    A penalised optimum is also the best of its count, and far quicker to find. So close in on the
    count from both sides, each time with the penalty at which the two sides tie.
    """
    many, many_cost = _penalised(solve, 0.0)
    few, few_cost = _penalised(solve, _PROHIBITIVE * abs(many_cost))
    while len(few) < count < len(many):
        cuts, cost = _penalised(solve, (few_cost - many_cost) / (len(many) - len(few)))
        if not len(few) < len(cuts) < len(many):
            break
        if len(cuts) < count:
            few, few_cost = cuts, cost
        else:
            many, many_cost = cuts, cost
    if count in (len(few), len(many)):
        return few if len(few) == count else many
    if count * rows**2 > _MOST_LAYERED_WORK:
        raise KinemeError(
            f"No penalty gives {count} cuts, and {rows:,} rows are too many to search without "
            f"one. Ask for {len(few)} or {len(many)} cuts, or thin the signal."
        )
    return _layered(solve, count, rows)


def _layered(solve: _Solver, count: int, rows: int) -> list[int]:
    """Return the best `count` cuts, by adding one segment at a time."""
    best, origins = np.r_[0.0, np.full(rows, np.inf)], []
    for _ in range(count + 1):
        best, origin = solve(0.0, best)
        origins.append(origin)
    cuts = [rows]
    for origin in origins[:0:-1]:
        cuts.append(int(origin[cuts[-1]]))
    return cuts[:0:-1]
