"""One reference from several demonstrations, by Gaussian mixture regression (GMR) on phase."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats, interpolate
from kineme.core.errors import KinemeError
from kineme.primitives.alignment import Alignment, align
from kineme.primitives.detour import Detour
from kineme.primitives.inputs import Samples
from kineme.primitives.smoothing import smooth

COMPONENTS, _MOST_COMPONENTS = 100, 1000
_OVERLAP = 0.65  # a slice's standard deviation, in gaps between slices
_FLOOR = 1e-6  # of each channel's range
_EASING = 0.04
_END_STEPS = 200


@stored("reference")
@dataclass(frozen=True, eq=False)
class Reference:
    """The typical motion of several demonstrations, and how they vary around it.

    Attributes:
        times: (P,) evenly spaced, from 0 to the demonstrations' mean duration.
        mean: (P, D).
        covariance: (P, D, D).
    """

    times: Floats = field(repr=False)
    mean: Floats = field(repr=False)
    covariance: Floats = field(repr=False)

    @classmethod
    def fit(
        cls,
        times_list: Sequence[ArrayLike],
        positions_list: Sequence[ArrayLike],
        *,
        samples: int = 1000,
        components: int = COMPONENTS,
        warp: bool = False,
    ) -> "Reference":
        """Align demonstrations, and regress position on phase.

        Args:
            times_list: One (T,) array of seconds per demonstration.
            positions_list: One (T, D) array per demonstration.
            samples: P, the reference's length.
            components: The mixture's size. Fewer give a smoother reference.
            warp: Align by dynamic time warping, and not only by stretching time evenly.
        """
        return cls.of(align(times_list, positions_list, samples, warp=warp), components)

    @classmethod
    def of(cls, aligned: Alignment, components: int = COMPONENTS) -> "Reference":
        """Regress demonstrations that are already aligned.

        Regression is biased at its edges, where a robot can least afford it. So the mean is eased
        onto the position and velocity with which the demonstrations start and end, on average.
        """
        phase = aligned.phase
        mean, covariance = regress(aligned.positions, components)
        # The rate at which the demonstrations were recorded is the one that shows their noise.
        rows = np.linspace(0, 1, min(len(phase), round(aligned.duration / aligned.dt) + 1))
        average = interpolate(rows, phase, aligned.positions.mean(axis=0))
        curve = smooth(Samples(rows, average, aligned.duration), _END_STEPS, trim=False)
        wanted = curve.nodes[:2, [0, -1]]
        found = np.stack([mean, np.gradient(mean, phase[1], axis=0, edge_order=2)])[:, [0, -1]]
        offsets = np.zeros((4, 2, mean.shape[1]))
        offsets[[0, -1]] = (wanted - found).swapaxes(0, 1)
        mean += Detour(np.array([0, _EASING, 1 - _EASING, 1]), offsets).at(phase)[0]
        return cls(phase * aligned.duration, mean, covariance)

    @property
    def spread(self) -> Floats:
        """(P, D) standard deviations."""
        return np.sqrt(np.einsum("pdd->pd", self.covariance))


def regress(aligned: Floats, components: int = COMPONENTS) -> tuple[Floats, Floats]:
    """Return the (P, D) mean and (P, D, D) covariance of (K, P, D) aligned demonstrations.

    With gates g_k(t) proportional to pi_k Normal(t; mu_t, S_tt),

        m_k(t) = mu_y + S_yt (t - mu_t) / S_tt
        m(t)   = sum g_k m_k
        S(t)   = sum g_k [S_yy - S_yt S_ty / S_tt + (m_k - m)(m_k - m)']
    """
    if components not in range(1, _MOST_COMPONENTS + 1):
        raise KinemeError(f"components must be 1 to {_MOST_COMPONENTS:,}, not {components}.")
    phase = np.linspace(0.0, 1.0, aligned.shape[1])
    components = min(components, len(phase))
    origin = aligned[0, 0]
    masses, means, covariances = _mixture(phase, aligned - origin, components)
    offsets, spans = phase[:, None] - means[:, 0], covariances[:, 0, 0]
    gates = _softmax(np.log(masses) - (np.log(spans) + offsets**2 / spans) / 2)
    slopes = covariances[:, 0, 1:] / spans[:, None]
    lines = means[:, 1:] + offsets[:, :, None] * slopes
    mean = np.einsum("pk,pkd->pd", gates, lines)
    within = covariances[:, 1:, 1:] - slopes[:, :, None] * covariances[:, None, 0, 1:]
    apart = lines - mean[:, None]
    covariance = np.tensordot(gates, within, 1) + (gates[:, :, None] * apart).mT @ apart
    return origin + mean, covariance + np.diag((_FLOOR * np.ptp(aligned, axis=(0, 1))) ** 2)


def _mixture(phase: Floats, aligned: Floats, components: int) -> tuple[Floats, Floats, Floats]:
    """Fit one Gaussian over (phase, position) to each of several overlapping slices of time.

    EM would go on from here, and raise the mixture's likelihood. But it pulls components onto
    single demonstrations and straight stretches, and the regression gets rougher and less true.
    """
    points = np.column_stack([phase, aligned.mean(axis=0)])
    deviations = (aligned - points[:, 1:]).swapaxes(0, 1)
    squares = points[:, :, None] * points[:, None]
    squares[:, 1:, 1:] += deviations.mT @ deviations / len(aligned)
    distances = phase[:, None] * (components - 1) - np.arange(components)
    shares = _softmax(-((distances / _OVERLAP) ** 2) / 2)
    masses = shares.sum(axis=0)
    means = shares.T @ points / masses[:, None]
    squares = np.tensordot(shares / masses, squares, (0, 0))
    return masses, means, squares - means[:, :, None] * means[:, None]


def _softmax(scores: Floats) -> Floats:
    # The far tails would be subnormal numbers, which are very slow.
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -100))
    return weights / weights.sum(axis=1, keepdims=True)
