"""SC-DMP: a DMP that spends its basis functions where the task needs precision."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.archive import stored
from kineme.core.arrays import Floats, as_floats, interpolate
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.primitives.alignment import Alignment, align
from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis
from kineme.primitives.dmp import DMP
from kineme.primitives.dynamics import ALPHA, PHASE_DECAY, grid_steps, phase, target_forcing
from kineme.primitives.fitting import even_basis, fit_forcing, fit_position
from kineme.primitives.inputs import Samples, as_positive
from kineme.primitives.metrics import weighted_rmse
from kineme.primitives.reference import Reference, regress
from kineme.primitives.smoothing import smooth
from kineme.primitives.threads import single_threaded
from kineme.stiffness import layout, matrices
from kineme.stiffness.criticality import criticality

METHODS = ("position", "published")
# Distances are weighted by criticality, so their squares by its square. None counts for nothing.
_EMPHASIS, _LEAST_CRITICAL = 2, 0.1
_FIRST_SHARPNESS = 0.5
_ITERATIONS = 60
_SOFTEST = 1e-3  # of an axis's highest stiffness, since 0 has no logarithm


@stored("scdmp")
@dataclass(frozen=True, eq=False)
class SCDMP(Primitive):
    """A DMP laid out by stiffness and consistency (Xu et al., doi:10.1109/TII.2026.3738846).

    Attributes:
        dmp: The fitted DMP, which follows the reference.
        reference: The demonstrations' typical motion, at P times.
        criticality: (P,) from 0 to 1, at those times.
        stiffness: The typical stiffness at those times, (P, E) or (P, E, E) as it was given.
    """

    duration: float
    dt: float
    dmp: DMP = field(repr=False)
    reference: Reference = field(repr=False)
    criticality: Floats = field(repr=False)
    stiffness: Floats | None = field(repr=False)

    @classmethod
    @single_threaded
    def fit(
        cls,
        times_list: Sequence[ArrayLike],
        positions_list: Sequence[ArrayLike],
        stiffness: Sequence[ArrayLike] | None = None,
        n_basis: int = 50,
        *,
        method: str = "position",
        prior: str = "network",
        spatial: Sequence[int] | None = None,
        samples: int = 1000,
        warp: bool = False,
        trim: bool = True,
    ) -> "SCDMP":
        """Infer criticality from demonstrations, and fit a DMP to their reference.

        Args:
            times_list: One (T,) array of seconds per demonstration.
            positions_list: One (T, D) array per demonstration.
            stiffness: One array per demonstration: (T, E) along each axis, or (T, E, E) matrices.
                Without it, criticality rests on variability alone.
            n_basis: The number of basis functions.
            method: "published" spaces centres by accumulated criticality, searches for bandwidths,
                and fits the forcing term. "position" moves centres and widths on from there, to
                minimise position error weighted by criticality.
            prior: How criticality is refined: "network" (STR-Net), "average" or "bare".
            spatial: The columns whose variability counts, if others, such as forces, ride along.
            samples: P, the reference's length.
            warp: Align by dynamic time warping, and not only by stretching time evenly.
            trim: Ignore stale opening rows.
        """
        aligned = align(times_list, positions_list, samples, warp=warp, trim=trim)
        reference = Reference.of(aligned)
        profile = None if stiffness is None else _typical_stiffness(aligned, stiffness)
        axes = profile if profile is None or profile.ndim == 2 else np.einsum("pee->pe", profile)
        paths = aligned.positions if spatial is None else aligned.positions[..., list(spatial)]
        critical = criticality(paths, axes, prior)
        dmp = replace(_follow(reference, critical, n_basis, method), dt=aligned.dt)
        return cls(aligned.duration, aligned.dt, dmp, reference, critical, profile)

    def refit(self, method: str) -> "SCDMP":
        """Fit the same reference and criticality by another of `fit`'s methods."""
        dmp = _follow(self.reference, self.criticality, len(self.basis), method)
        return replace(self, dmp=replace(dmp, dt=self.dt))

    @property
    def basis(self) -> Basis:
        """The DMP's functions of the phase."""
        return self.dmp.basis

    @property
    def centres(self) -> Floats:
        """(N,) the time of each basis function's centre, in seconds."""
        return np.sort(np.abs(np.log(self.basis.centres))) / PHASE_DECAY * self.duration

    def evaluate(self, u: Floats) -> Floats:
        """Return the motion and its first two derivatives in u, as (3, T, D), for u in [0, 1]."""
        return self.dmp.evaluate(u)

    def stiffness_at(self, times: ArrayLike, duration: float | None = None) -> Floats:
        """Return the stiffness at the times of a rollout of that duration. It stays positive."""
        if self.stiffness is None:
            raise KinemeError("This SCDMP has no stiffness. Pass stiffness to SCDMP.fit.")
        u = as_floats(times, "times").ravel() / as_positive(duration, self.duration, "duration")
        rows = self.stiffness.reshape(len(self.stiffness), -1)
        return interpolate(u, np.linspace(0, 1, len(rows)), rows).reshape(
            -1, *self.stiffness.shape[1:]
        )


def _typical_stiffness(aligned: Alignment, stiffness: Sequence[ArrayLike]) -> Floats:
    """Regress the logarithm of stiffness on phase, so that the result is positive definite."""
    given = [as_floats(each, f"stiffness[{index}]") for index, each in enumerate(stiffness)]
    if given and all(each.ndim == 3 and each.shape[1] == each.shape[2] for each in given):
        logs = [matrices.logm(each, f"stiffness[{index}]") for index, each in enumerate(given)]
        entries = aligned.carry([matrices.to_entries(each) for each in logs], "stiffness")
        return matrices.expm(matrices.from_entries(regress(entries)[0]))
    axes = aligned.carry(given, "stiffness")
    if axes.min() < 0 or not axes.any(axis=(0, 1)).all():
        raise KinemeError("stiffness must never be negative, and no axis may be 0 throughout.")
    return np.exp(regress(np.log(np.maximum(axes, _SOFTEST * axes.max(axis=(0, 1)))))[0])


def _follow(reference: Reference, critical: Floats, n_basis: int, method: str) -> DMP:
    """Lay out a basis by criticality, and fit it to the reference."""
    if method not in METHODS:
        raise UnknownNameError("method", method, METHODS)
    centres, u = layout.centres(critical, n_basis), reference.times / reference.times[-1]
    samples = Samples(u, reference.mean, float(reference.times[-1]))
    curve = smooth(samples, grid_steps(n_basis), trim=False)
    if method == "published":
        forcing = interpolate(u, curve.grid, target_forcing(curve))
        basis, _ = layout.descend(centres, phase(u), forcing)
        weights = fit_forcing(curve, basis, np.ones_like(curve.grid), ALPHA, PHASE_DECAY)
        return DMP.following(curve, samples, basis, weights)

    importance = np.interp(curve.grid, u, np.maximum(critical, _LEAST_CRITICAL) ** _EMPHASIS)

    def fit(first: Basis) -> DMP:
        fitted = fit_position(curve, first, importance, ALPHA, PHASE_DECAY, _ITERATIONS)
        return DMP.following(curve, samples, *fitted)

    # The search is local, and where criticality misleads it, the even layout is the better start.
    fits = map(fit, [Basis.around(centres, _FIRST_SHARPNESS), even_basis(n_basis, PHASE_DECAY)])
    return min(fits, key=lambda dmp: weighted_rmse(dmp.curve.nodes[0], curve.nodes[0], importance))
