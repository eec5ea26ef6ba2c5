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

COMPONENTS = 40
_SAMPLES_PER_COMPONENT = 4
_EM_STEPS = 20
_VARIANCE_FLOOR = 1e-4
_EASING = 0.08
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
        times: Sequence[ArrayLike],
        positions: Sequence[ArrayLike],
        *,
        samples: int = 1000,
        components: int = COMPONENTS,
        warp: bool = False,
    ) -> "Reference":
        """Align demonstrations, and regress position on phase.

        Args:
            times: One (T,) array of seconds per demonstration.
            positions: One (T, D) array per demonstration.
            samples: P, the reference's length.
            components: The mixture's size. Fewer give a smoother reference.
            warp: Align by dynamic time warping, and not only by stretching time evenly.
        """
        return cls.of(align(times, positions, samples, warp=warp), components)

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
        wanted = smooth(Samples(rows, average, aligned.duration), _END_STEPS).nodes[:2, [0, -1]]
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
    samples = aligned.shape[1]
    if components < 1:
        raise KinemeError(f"components must be at least 1, not {components}.")
    components = min(components, max(1, samples // _SAMPLES_PER_COMPONENT))
    centre, scale = aligned.mean(axis=(0, 1)), aligned.std(axis=(0, 1))
    phase = np.linspace(0.0, 1.0, samples)
    # Blurring phase keeps the gates overlapping, hence the reference smooth.
    blur = (0.25 / components) ** 2
    standard = (aligned - centre) / np.where(scale > 0, scale, 1.0)
    masses, means, covariances = _mixture(phase, standard, components, blur)

    offsets, spans = phase[:, None] - means[:, 0], covariances[:, 0, 0]
    gates = _softmax(np.log(masses) - (np.log(spans + blur) + offsets**2 / (spans + blur)) / 2)
    slopes = covariances[:, 0, 1:] / (spans[:, None] + 1e-9 * blur)
    lines = means[:, 1:] + offsets[:, :, None] * slopes
    mean = np.einsum("pk,pkd->pd", gates, lines)
    within = covariances[:, 1:, 1:] - slopes[:, :, None] * covariances[:, None, 0, 1:]
    apart = lines - mean[:, None]
    covariance = np.tensordot(gates, within, 1) + (gates[:, :, None] * apart).mT @ apart
    covariance += 1e-12 * np.eye(len(scale))
    return centre + scale * mean, covariance * np.outer(scale, scale)


def _mixture(
    phase: Floats, aligned: Floats, components: int, blur: float
) -> tuple[Floats, Floats, Floats]:
    """Fit a mixture to (phase, position) by EM, starting from equal slices of time.

    The demonstrations' samples at one phase share their responsibilities. No component can then
    follow a single demonstration, and a step costs the same however many there are.
    """
    count, samples, width = aligned.shape
    points = np.column_stack([phase, aligned.mean(axis=0)])
    deviations = (aligned - points[:, 1:]).transpose(1, 0, 2)
    squares = points[:, :, None] * points[:, None]
    squares[:, 1:, 1:] += deviations.mT @ deviations / count
    floor = np.diag([blur] + [_VARIANCE_FLOOR] * width)
    shares = np.eye(components)[np.arange(samples) * components // samples]
    for _ in range(_EM_STEPS):
        masses = shares.sum(axis=0) + 1e-12
        means = shares.T @ points / masses[:, None]
        covariances = np.tensordot(shares / masses, squares, (0, 0))
        covariances -= means[:, :, None] * means[:, None]
        precisions = np.linalg.inv(covariances + floor)
        pulls = np.einsum("kij,kj->ki", precisions, means)
        distances = np.tensordot(squares, precisions, ((1, 2), (1, 2))) - 2 * points @ pulls.T
        distances += (pulls * means).sum(axis=1) - np.linalg.slogdet(precisions)[1]
        shares = _softmax(np.log(masses) - distances / 2)
    return masses, means, covariances


def _softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
