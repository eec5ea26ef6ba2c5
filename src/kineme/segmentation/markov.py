"""Hidden Markov and semi-Markov models, and their fitting by EM."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.segmentation import inference
from kineme.segmentation.checks import (
    Sequences,
    as_count,
    as_distributions,
    as_sequences,
    as_states,
)
from kineme.segmentation.emissions import (
    AutoregressiveEmissions,
    DiagonalEmissions,
    Emissions,
    FullEmissions,
)
from kineme.segmentation.inference import Expectations
from kineme.segmentation.starts import first_guesses
from kineme.segmentation.tables import TRACE, handovers, log_normal, normalised, tally

_EMISSIONS: dict[str, type[Emissions]] = {
    "diagonal": DiagonalEmissions,
    "full": FullEmissions,
    "autoregressive": AutoregressiveEmissions,
}
# EM stops once a step gains less log likelihood than this for each row.
_TOLERANCE = 1e-4
# Each first guess gets this many steps before the best goes on alone.
_TRIAL_STEPS = 5
_VARIANCE_FLOOR = 1e-4
_LONGEST_DEFAULT_DURATION = 1000
# The chance that a state follows itself, which lets a stay outlast all that were seen.
_LEAST_RENEWAL = 1e-3


@dataclass(frozen=True, eq=False)
class _Chain(ABC):
    initial: Floats
    transitions: Floats
    emissions: Emissions
    floor: Floats | None = field(default=None, kw_only=True)
    history: tuple[float, ...] = field(default=(), kw_only=True)
    unused: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        states = len(self.initial)
        for name, shape in [("initial", ()), ("transitions", (states,))]:
            table = as_distributions(getattr(self, name), name, (*shape, states))
            object.__setattr__(self, name, table)

    @property
    def n_states(self) -> int:
        """The number of states, K."""
        return len(self.initial)

    def decode(self, sequence: ArrayLike) -> Ints:
        """Return the (T,) states along the most probable path through a (T, D) sequence."""
        return self._path(self._densities(*as_sequences([sequence])))

    def posteriors(self, sequence: ArrayLike) -> Floats:
        """Return the (T, K) probability of each state at each row of a (T, D) sequence."""
        return self._expect(*as_sequences([sequence])).posteriors

    def log_likelihood(self, sequences: Sequences) -> float:
        """Return the log likelihood of one (T, D) array, or the sum over a list of them."""
        return float(self._expect(*as_sequences(sequences)).log_likelihood)

    def sample(self, length: int, seed: int | None = None) -> tuple[Floats, Ints]:
        """Draw (length, D) rows, and return them with their (length,) states."""
        random = np.random.default_rng(seed)
        length = as_count(length, "length")
        moves, stays = np.cumsum(self.transitions, axis=1), np.cumsum(self._durations(), axis=1)
        chances = np.cumsum(self.initial)
        path: list[int] = []
        while len(path) < length:
            state = int(chances.searchsorted(random.random() * chances[-1], "right"))
            stay = stays[state].searchsorted(random.random() * stays[state, -1], "right")
            path += [state] * (1 + int(stay))
            chances = moves[state]
        states = np.array(path[:length])
        return self.emissions.sample(states, random), states

    def em_step(self, sequences: Sequences) -> Self:
        """Return the model after one more step of EM. Zero probabilities stay zero."""
        return self._step(*as_sequences(sequences))

    def _step(self, rows: Floats, bounds: Ints) -> Self:
        expected = self._expect(rows, bounds)
        floor = self.floor
        if floor is None:
            floor = _floor(rows, bounds, type(self.emissions), _VARIANCE_FLOOR)
        firsts = expected.posteriors[bounds[:-1]].sum(axis=0)
        return replace(
            self._retimed(expected),
            initial=normalised(firsts + TRACE, self.initial > 0),
            emissions=self.emissions.estimate(rows, bounds, expected.posteriors, floor),
            floor=floor,
            history=(*self.history, float(expected.log_likelihood)),
        )

    def _trained(self, rows: Floats, bounds: Ints, steps: int) -> Self:
        """Step until the history is `steps` long or has levelled off."""
        model = self
        while len(past := model.history) < steps:
            if len(past) > 1 and past[-1] - past[-2] < _TOLERANCE * len(rows):
                break
            model = model._step(rows, bounds)
        return model

    def _paths(self, rows: Floats, bounds: Ints) -> Ints:
        densities = self._densities(rows, bounds)
        return np.concatenate([self._path(part) for part in np.split(densities, bounds[1:-1])])

    def _finished(self, rows: Floats, bounds: Ints, steps: int) -> Self:
        model = self._trained(rows, bounds, steps)
        visits = np.bincount(model._paths(rows, bounds), minlength=self.n_states)
        return replace(model, unused=tuple(np.flatnonzero(visits == 0).tolist()))

    def _densities(self, rows: Floats, bounds: Ints) -> Floats:
        if rows.shape[1] != self.emissions.channels:
            raise KinemeError(
                f"The model has {self.emissions.channels} channels, but the sequence has "
                f"{rows.shape[1]}. Pass the channels that it was fitted to."
            )
        densities = self.emissions.log_densities(rows, bounds)
        if densities.shape[1] != self.n_states:
            raise KinemeError(f"emissions must have {self.n_states} states, as initial has.")
        return densities

    @abstractmethod
    def _durations(self) -> Floats: ...

    @abstractmethod
    def _path(self, densities: Floats) -> Ints: ...

    @abstractmethod
    def _expect(self, rows: Floats, bounds: Ints) -> Expectations: ...

    @abstractmethod
    def _retimed(self, expected: Expectations) -> Self:
        """Re-estimate when states change, and to which."""


@stored("hmm")
@dataclass(frozen=True, eq=False)
class HMM(_Chain):
    """A hidden Markov model: each row has a state, which depends on the state of the row before.

    Attributes:
        initial: (K,) probability of each first state.
        transitions: (K, K) probability of going from the row's state to the column's.
        emissions: What each state emits.
        floor: (D,) least variance that EM may give each channel.
        history: The log likelihood before each step of EM.
        unused: States that `fit` left without a row on any most probable path.
    """

    @classmethod
    def fit(
        cls,
        sequences: Sequences,
        n_states: int = 8,
        covariance: str = "diagonal",
        *,
        left_to_right: bool = False,
        labels: Iterable[ArrayLike] | None = None,
        iterations: int = 100,
        variance_floor: float = _VARIANCE_FLOOR,
    ) -> "HMM":
        """Fit by EM. The same sequences always give the same model.

        Args:
            sequences: A list of (T, D) arrays of any lengths, or one array.
            n_states: The number of states.
            covariance: "diagonal", "full" or "autoregressive".
            left_to_right: Forbid going back to a state with a lower number.
            labels: A (T,) array of states for each sequence, to start from. -1 is unknown.
            iterations: The most steps of EM.
            variance_floor: A state's least variance, as a share of that of all rows (of all steps
                between rows, if autoregressive).
        """
        rows, bounds = as_sequences(sequences)
        n_states = as_count(n_states, "n_states")
        iterations = as_count(iterations, "iterations", least=0)
        if covariance not in _EMISSIONS:
            raise UnknownNameError("covariance", covariance, _EMISSIONS)
        if not 0 < variance_floor < np.inf:
            raise KinemeError(f"variance_floor must be above zero, not {variance_floor}.")
        family = _EMISSIONS[covariance]
        floor = _floor(rows, bounds, family, variance_floor)
        allowed = np.tri(n_states, dtype=bool).T | (not left_to_right)

        def start(states: Ints) -> HMM:
            firsts, moves = tally(states, bounds, n_states)
            weights = (states[:, None] == np.arange(n_states)).astype(np.float64)
            emissions = family.estimate(rows, bounds, weights, floor)
            return cls(normalised(firsts), normalised(moves, allowed), emissions, floor=floor)

        if labels is not None:
            model = start(as_states(labels, bounds, n_states))
        else:
            guesses = first_guesses(rows, bounds, n_states)
            trials = [
                start(g)._trained(rows, bounds, min(iterations, _TRIAL_STEPS)) for g in guesses
            ]
            model = max(trials, key=lambda trial: trial._expect(rows, bounds).log_likelihood)
        return model._finished(rows, bounds, iterations)

    def _durations(self) -> Floats:
        return np.ones((self.n_states, 1))

    def _path(self, densities: Floats) -> Ints:
        return inference.markov_path(self.initial, self.transitions, densities)

    def _expect(self, rows: Floats, bounds: Ints) -> Expectations:
        densities = self._densities(rows, bounds)
        return inference.markov_expectations(self.initial, self.transitions, densities, bounds)

    def _retimed(self, expected: Expectations) -> Self:
        transitions = normalised(expected.transitions + TRACE, self.transitions > 0)
        return replace(self, transitions=transitions)


@stored("hsmm")
@dataclass(frozen=True, eq=False)
class HSMM(_Chain):
    """A hidden semi-Markov model: each state lasts for a drawn number of rows, then hands over.

    It has the attributes of `HMM`, with `transitions` between stays in place of rows.

    Attributes:
        durations: (K, L) probability that a stay lasts 1 to L rows.
    """

    durations: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        shape = (self.n_states, np.shape(self.durations)[-1])
        object.__setattr__(self, "durations", as_distributions(self.durations, "durations", shape))

    @classmethod
    def fit(
        cls,
        sequences: Sequences,
        n_states: int = 8,
        covariance: str = "diagonal",
        *,
        max_duration: int | None = None,
        left_to_right: bool = False,
        labels: Iterable[ArrayLike] | None = None,
        iterations: int = 100,
        variance_floor: float = _VARIANCE_FLOOR,
    ) -> "HSMM":
        """Fit by EM with log-normal durations, from the labels or else from an HMM's.

        The arguments are those of `HMM.fit`. `max_duration` is the longest stay in rows, by default
        twice the longest at the start, up to 1,000. A state follows itself only to outlast that.
        """
        rows, bounds = as_sequences(sequences)
        iterations = as_count(iterations, "iterations", least=0)
        labels = None if labels is None else list(labels)
        markov = HMM.fit(
            np.split(rows, bounds[1:-1]),
            n_states,
            covariance,
            left_to_right=left_to_right,
            labels=labels,
            iterations=iterations if labels is None else 0,
            variance_floor=variance_floor,
        )
        states = markov._paths(rows, bounds)
        if labels is not None:
            given = as_states(labels, bounds, n_states)
            states = np.where(given < 0, states, given)
        edges = np.union1d(bounds, np.flatnonzero(np.diff(states)) + 1)
        stayed, lengths = states[edges[:-1]], np.diff(edges)
        if max_duration is None:
            max_duration = min(2 * lengths.max(), _LONGEST_DEFAULT_DURATION)
        stays = np.zeros((n_states, as_count(max_duration, "max_duration")))
        # A longer stay counts as equal pieces, between which its state renews itself.
        pieces = -(-lengths // max_duration)
        np.add.at(stays, (stayed, lengths // pieces - 1), pieces)
        renewal = np.bincount(stayed, pieces - 1, n_states) / np.maximum(stays.sum(axis=1), 1)
        _, moves = tally(stayed, np.searchsorted(edges, bounds), n_states)
        transitions = handovers(moves, markov.transitions > 0, np.maximum(renewal, _LEAST_RENEWAL))
        # One more stay of any length keeps the first durations broad.
        durations = log_normal(stays + 1 / max_duration)
        model = cls(markov.initial, transitions, markov.emissions, durations, floor=markov.floor)
        return model._finished(rows, bounds, iterations)

    def _durations(self) -> Floats:
        return self.durations

    def _path(self, densities: Floats) -> Ints:
        return inference.semi_markov_path(self.initial, self.transitions, self.durations, densities)

    def _expect(self, rows: Floats, bounds: Ints) -> Expectations:
        return inference.semi_markov_expectations(
            self.initial, self.transitions, self.durations, self._densities(rows, bounds), bounds
        )

    def _retimed(self, expected: Expectations) -> Self:
        # Matching moments ignores the truncation, so it is taken only where it fits better.
        proposed = log_normal(expected.durations + TRACE / self.durations.shape[1])
        gain = expected.durations * np.log(proposed / np.maximum(self.durations, 1e-300))
        counts, allowed = expected.transitions + TRACE, self.transitions > 0
        return replace(
            self,
            transitions=handovers(counts, allowed, self.transitions.diagonal()),
            durations=np.where(gain.sum(axis=1, keepdims=True) > 0, proposed, self.durations),
        )


def _floor(rows: Floats, bounds: Ints, family: type[Emissions], share: float) -> Floats:
    if family is AutoregressiveEmissions:
        steps = [np.diff(rows[a:b], axis=0, prepend=rows[a : a + 1]) for a, b in pairwise(bounds)]
        rows = np.vstack(steps)
    variance = (rows - rows[0]).var(axis=0)
    return share * np.where(variance > 0, variance, 1.0)
