"""Turn a cost's name and a signal into what the searches minimise."""

from dataclasses import dataclass

import numpy as np

from kineme.core.arrays import Floats, Ints
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.segmentation.costs import Cost, Diagonal, Full, Mean, Trend
from kineme.segmentation.noise import Noise, moves_smoothly
from kineme.segmentation.search import running_sums

COSTS = ("mean", "trend", "spherical", "diagonal", "full", "dynamics")
SQUARED_ERRORS = ("mean", "trend")

_MOST_SUMS = 1 << 30
# Noise passes the default penalty in fewer than one signal in exp(_CAUTION).
_CAUTION = 4.0
# A signal of this many rows tells so little of its noise that the penalty is doubled.
_DOUBT = 20


@dataclass(frozen=True)
class Objective:
    """A cost, the units in which it sees its columns, and the price of a cut."""

    name: str
    cost: Cost
    products: Ints
    centre: Floats
    scale: Floats
    penalty: float

    @classmethod
    def of(cls, name: str, signal: Floats, inputs: int, penalty: float | None) -> "Objective":
        """Calibrate on a (T, D) signal whose first `inputs` columns drive the others."""
        if name not in COSTS:
            raise UnknownNameError("cost", name, COSTS)
        if penalty is not None and not 0 <= penalty < np.inf:
            raise KinemeError(f"penalty must be finite and not negative, not {penalty}.")
        rows, width = signal.shape
        channels = width - inputs
        costs: dict[str, Cost] = {
            "mean": Mean(channels),
            "trend": Trend(channels),
            "spherical": Diagonal(channels, tied=channels),
            "diagonal": Diagonal(channels, tied=1),
            "full": Full(channels, regressors=0),
            "dynamics": Full(channels, regressors=width),
        }
        cost, scale = costs[name], np.ones(width)
        if penalty is None:
            scale, penalty = _defaults(name, cost, signal)
        elif name not in SQUARED_ERRORS:
            scale = Noise.of(signal).step

        # Sums of centred rows keep their precision under any offset.
        centre = np.ones(rows) @ signal / rows
        if name == "trend":
            centre, scale = np.r_[rows // 2, centre], np.r_[1.0, scale]
        elif name == "dynamics":
            centre, scale = np.r_[centre, centre[inputs:]], np.r_[scale, scale[inputs:]]
        return cls(name, cost, np.array(cost.products()), centre, scale, float(penalty))

    def sums(self, signal: Floats, first_row: int = 0, previous: Floats | None = None) -> Floats:
        """Return the (T + 1, S) running sums of rows that follow `previous`, if anything."""
        if len(signal) * len(self.products) > _MOST_SUMS:
            raise KinemeError(
                f"The {self.name} cost needs over 8 GiB for {len(signal):,} rows of "
                f"{signal.shape[1]} channels. Pass fewer of either, or use a simpler cost."
            )
        if self.name == "trend":
            signal = np.column_stack([first_row + np.arange(len(signal)), signal])
        elif self.name == "dynamics":
            lagged = np.vstack([signal[0] if previous is None else previous, signal[:-1]])
            signal = np.hstack([lagged, signal[:, -self.cost.channels :]])
        return running_sums(signal, self.centre, self.scale, self.products)


def _defaults(name: str, cost: Cost, signal: Floats) -> tuple[Floats, float]:
    """Return each channel's scale, and a penalty that cutting noise rarely repays."""
    order = 2 if name == "trend" else 1
    noise = Noise.of(signal, order)
    # A full covariance accounts for correlated channels by itself.
    weights = np.ones(cost.channels) if isinstance(cost, Full) else noise.modes
    repeats = cost.parameters() / cost.channels
    if name == "dynamics":
        # A short span is fitted exactly, which gains up to twice as much if the noise has memory.
        return noise.step, _rare_gain(weights, repeats * (1 + noise.memory.mean()), len(signal))
    penalty = _rare_gain(weights, repeats, len(signal))
    # Against its noise, a smooth curve would be cut into as many pieces as the sensor can resolve.
    smooth = moves_smoothly(signal, order)
    if name in SQUARED_ERRORS:
        return np.where(smooth, noise.spread, noise.long_run), penalty
    redundancy = np.where(smooth, 1.0, noise.redundancy).mean()
    return np.where(smooth, noise.spread, noise.step), penalty * redundancy


def _rare_gain(weights: Floats, repeats: float, rows: int) -> float:
    """Return a gain that noise rarely reaches at any of the rows.

    That gain is a sum of chi-squares, with each weight w repeated. It exceeds
    sum w + 2 sqrt(x sum w^2) + 2 x max w with a chance below exp(-x) (Laurent and Massart, 2000).
    """
    x = np.log(rows) + _CAUTION
    spread = np.sqrt(x * repeats * weights @ weights)
    return (repeats * weights.sum() + 2 * spread + 2 * x * weights.max()) * (1 + _DOUBT / rows)
