"""Find the cycle in a motion that repeats, though its pace varies and its centre drifts."""

from dataclasses import dataclass

import numpy as np

from kineme.core.arrays import Floats, interpolate

_FEWEST_CYCLES, _FEWEST_ROWS_PER_CYCLE = 1.75, 5
_ROWS_PER_CYCLE, _ROWS_ALWAYS_KEPT = 24, 500
_TERMS, _HARMONICS_CHECKED = 6, 8
_LEAST_SIMILARITY, _MOST_PERIODS, _GOOD_FIT = 0.25, 3, 0.2
_MOST_ROWS = 200_000
_REFINEMENTS = 8


@dataclass(frozen=True, eq=False)
class Rhythm:
    """A motion sum_g a_g (2 u - 1)^g + Re sum_k c_k exp(2 pi i k cycles u), with k from 1.

    Attributes:
        trend: (6, D) the a_g, which give the path of the centre.
        harmonics: (K, D) the complex c_k, which give the cycle.
        cycles: How many cycles there are, which need not be whole.
    """

    trend: Floats
    harmonics: np.ndarray
    cycles: float

    @classmethod
    def of(cls, turns: Floats, positions: Floats, most: int) -> "Rhythm":
        """Fit `most` harmonics to (T, D) positions at (T,) phases, counted in cycles from 0."""
        cycles, trend = float(turns[-1]), _trend(turns, positions)
        count = int(np.clip(((len(turns) - 1) / cycles - 1) / 2, 1, most))
        stride = max(int(len(turns) / cycles) // max(_ROWS_PER_CYCLE, 4 * count), 1)
        turns, positions = turns[::stride], positions[::stride]
        waves = _waves(turns, count)
        design = np.column_stack([np.ones(len(turns)), waves.real, -waves.imag])
        gram = design.T @ design + 1e-9 * np.eye(2 * count + 1)
        level = positions - positions[0] - powers(turns / cycles) @ trend
        solution = np.linalg.solve(gram, design.T @ level)
        trend[0] = positions[0] + solution[0]
        harmonics = np.zeros((most, positions.shape[1]), dtype=complex)
        harmonics[:count] = solution[1 : count + 1] + 1j * solution[count + 1 :]
        return cls(trend, harmonics, cycles)

    def cycle(self, turns: Floats) -> Floats:
        """Return the (T, D) offsets from the centre at phases counted in cycles."""
        return (_waves(turns, len(self.harmonics)) @ self.harmonics).real

    def at(self, u: Floats) -> Floats:
        """Return the (T, D) positions at normalised times."""
        return powers(u) @ self.trend + self.cycle(self.cycles * u)


def powers(u: Floats) -> Floats:
    """Return the (T, 6) terms (2 u - 1)^g of a trend."""
    return np.vander(2 * u - 1, _TERMS, increasing=True)


def count_turns(u: Floats, positions: Floats) -> Floats | None:
    """Return the (T,) phase in cycles from 0, or None unless the motion is mainly repetition."""
    grid = np.linspace(0, 1, min(len(u), _MOST_ROWS))
    signal = interpolate(grid, u, positions)
    signal -= signal.mean(axis=0)
    best, least = None, np.inf
    for period in _periods(signal):
        enough = max(_ROWS_PER_CYCLE * len(grid) // period, _ROWS_ALWAYS_KEPT)
        coarse = np.linspace(0, 1, min(len(grid), enough))
        thinned = interpolate(coarse, grid, signal)
        turns, misfit = _track(thinned, period * (len(coarse) - 1) / (len(grid) - 1))
        # A longer period holds the shorter ones, so it has to fit clearly better.
        if misfit < 0.6 * least:
            best, least = np.interp(u, coarse, _refined(turns, thinned)), misfit
        if least < _GOOD_FIT:
            break
    return None if best is None else best / _strokes(np.interp(grid, u, best), signal)


def _strokes(turns: Floats, signal: Floats) -> int:
    """Return how many of these cycles make one of every channel, however small.

    The long axis of a flat figure of eight swings twice in a cycle of the short one.
    """

    def misses(count: int) -> Floats:
        rhythm = Rhythm.of(turns / count, signal, _HARMONICS_CHECKED)
        return (signal - rhythm.at(turns / turns[-1])).std(axis=0)

    stride = max(int(len(turns) / turns[-1]) // _ROWS_PER_CYCLE, 1)
    turns, signal = turns[::stride], signal[::stride]
    single = misses(1)
    lost = single > 0.5 * signal.std(axis=0)
    for count in (2, 3) if lost.any() else ():
        if turns[-1] / count > 2.9 and (misses(count) < 0.25 * single)[lost].any():
            return count
    return 1


def _track(signal: Floats, period: float) -> tuple[Floats, float]:
    """Follow the phase of a centred signal from a first guess of its period, in rows.

    Returns:
        The phase in cycles, and how far the signal strays from its mean cycle, as a share of that
        cycle's size. The share is infinite if the signal does not count as repeating.
    """
    grid = np.linspace(0, 1, len(signal))
    turns = np.arange(len(grid)) / period
    for _ in range(3):
        even = np.linspace(0, turns[-1], len(turns))
        width = (len(turns) - 1) / turns[-1]
        regular = interpolate(even, turns, signal)
        trend = powers(grid) @ _trend(even, regular)
        trend += _moving_mean(regular - trend, width)
        swing = regular - trend
        # What is left of the fundamental, once its expected phase is taken out, is the phase error.
        fundamental = _moving_mean(swing * np.exp(-2j * np.pi * even)[:, None], width)
        direction = fundamental[len(even) // 2] + fundamental.mean(axis=0)
        error = np.unwrap(np.angle(fundamental @ direction.conj())) / (2 * np.pi)
        pace = np.diff(turns + np.interp(turns, even, error))
        turns = np.concatenate([[0], np.cumsum(np.maximum(pace, 0.05 / period))])
        if turns[-1] < _FEWEST_CYCLES:
            return turns, np.inf
    cycles, size = turns[-1], np.sqrt(np.square(swing).sum(axis=1).mean())
    # A tremor on a long reach repeats too, but it is not what the motion is about.
    if 4 * cycles * size < 1.5 * np.linalg.norm(np.ptp(trend, axis=0)):
        return turns, np.inf
    # Much looks like two cycles. The fewer there are, the more alike they must be.
    model = Rhythm.of(turns, signal, _HARMONICS_CHECKED).at(turns / cycles)
    misfit = np.sqrt(np.square(model - signal).sum(axis=1).mean()) / size
    return turns, misfit if misfit < min(0.25 * (cycles - 1.2), 1) else np.inf


def _refined(turns: Floats, signal: Floats) -> Floats:
    """Slide the phase near both ends along the mean cycle to where it fits best.

    Tracking looks at a whole cycle at once, and so misses the slow first and last strokes.
    """
    for _ in range(_REFINEMENTS):
        rhythm = Rhythm.of(turns, signal, _HARMONICS_CHECKED)
        slope = (rhythm.cycle(turns + 0.02) - rhythm.cycle(turns - 0.02)) / 0.04
        miss = signal - rhythm.at(turns / turns[-1])
        terms = np.column_stack([(miss * slope).sum(axis=1), (slope * slope).sum(axis=1)])
        pull, grip = _moving_mean(terms, len(turns) / turns[-1] / 8).T
        near_an_end = (1.5 - np.minimum(turns, turns[-1] - turns)).clip(0, 1)
        pace = np.diff(turns + near_an_end * (pull / (grip + 0.1 * grip.mean())).clip(-0.1, 0.1))
        turns = np.concatenate([[0], np.cumsum(np.maximum(pace, 0.05 * pace.mean()))])
    return turns


def _trend(turns: Floats, positions: Floats) -> Floats:
    """Return the path of the centre, but for its constant term.

    Over one whole cycle only the centre moves. It may bend once in every two cycles.
    """
    cycles, trend = turns[-1], np.zeros((_TERMS, positions.shape[1]))
    terms = slice(1, min(max(int(cycles / 2) + 1, 2), _TERMS))
    early = np.linspace(0, cycles - 1, int(16 * (cycles - 1)) + 1)
    gains = interpolate(early + 1, turns, positions) - interpolate(early, turns, positions)
    rises = powers((early + 1) / cycles) - powers(early / cycles)
    trend[terms] = np.linalg.lstsq(rises[:, terms], gains)[0]
    return trend


def _waves(turns: Floats, count: int) -> np.ndarray:
    return np.cumprod(np.repeat(np.exp(2j * np.pi * turns)[:, None], count, axis=1), axis=1)


def _periods(signal: Floats) -> list[int]:
    """Return lags, in rows, at which a centred signal repeats better than at any shorter one.

    The variance of x(t + lag) - x(t) ignores a steady drift. It is judged against its mean over
    all shorter lags.
    """
    rows = len(signal)
    lags = np.arange(1, int(rows / _FEWEST_CYCLES) + 1)
    if len(lags) <= _FEWEST_ROWS_PER_CYCLE:
        return []
    size = 1 << (rows + len(lags)).bit_length()
    products = np.fft.irfft(np.square(np.abs(np.fft.rfft(signal, size, axis=0))).sum(axis=1))[lags]
    sums, squares = np.cumsum(signal, axis=0), np.cumsum(np.square(signal).sum(axis=1))
    overlap = rows - lags
    gain = (sums[-1] - sums[lags - 1] - sums[overlap - 1]) / overlap[:, None]
    variance = (squares[-1] - squares[lags - 1] + squares[overlap - 1] - 2 * products) / overlap
    variance = np.maximum(variance - np.square(gain).sum(axis=1), 0) + 1e-9 * squares[-1] / rows
    if not variance.all():
        return []
    mismatch = variance * lags / np.cumsum(variance)
    dips = 1 + np.flatnonzero((mismatch[1:-1] < mismatch[:-2]) & (mismatch[1:-1] <= mismatch[2:]))
    periods, bar = [], 1 - _LEAST_SIMILARITY
    for dip in dips[lags[dips] >= _FEWEST_ROWS_PER_CYCLE]:
        # Noise makes several dips in one valley, and only the lowest counts.
        if mismatch[dip] < bar and mismatch[dip] == mismatch[dip : int(1.3 * dip)].min():
            periods.append(int(lags[dip]))
            bar = mismatch[dip] - 0.05
    return periods[:_MOST_PERIODS]


def _moving_mean(values: np.ndarray, width: float) -> np.ndarray:
    """Return the (T, D) moving mean over `width` rows, held where the window meets an end."""
    rows = np.arange(len(values), dtype=np.float64)
    sums = np.cumsum(values, axis=0) - values / 2
    first = np.clip(rows - width / 2, 0, rows[-1] - width)
    return (interpolate(first + width, rows, sums) - interpolate(first, rows, sums)) / width
