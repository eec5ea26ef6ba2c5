"""Keep grippers and stiffness to values that a controller can take, whatever overshoots."""

from collections.abc import Iterator, Sequence

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.channels import Channel, Role
from kineme.stiffness.matrices import ENTRIES, from_entries

_MOST_COUPLING = 0.999


def confine(
    motion: Floats, channels: Sequence[Channel], columns: Sequence[int], low: Floats, high: Floats
) -> None:
    """Clip some columns of a (3, T, D) motion to (D,) bounds, in place.

    The entries off a stiffness matrix's diagonal then shrink until it is positive definite.
    """
    for column in columns:
        kept = motion[0, :, column].clip(low[column], high[column])
        motion[1:, kept != motion[0, :, column], column] = 0
        motion[0, :, column] = kept
    for matrix in _matrices(channels, columns):
        entries = motion[0][:, matrix]
        roots = np.sqrt(np.maximum(entries[:, :3], 1e-12))
        scaled = from_entries(entries) / (roots[:, None] * roots[..., None]) * (1 - np.eye(3))
        coupling = -np.linalg.eigvalsh(scaled)[:, :1]
        motion[:, :, matrix[3:]] *= _MOST_COUPLING / np.maximum(coupling, _MOST_COUPLING)


def _matrices(channels: Sequence[Channel], columns: Sequence[int]) -> Iterator[list[int]]:
    """Yield the columns of each stiffness matrix, named as in k_x or k_xx, and k_xy."""
    named = {channels[c].name.lower(): c for c in columns if channels[c].role is Role.STIFFNESS}
    for stem in (name[:-2] for name in named if name.endswith("xy")):
        found = [named.get(stem + entry, named.get(stem + 2 * entry, -1)) for entry in ENTRIES]
        if -1 not in found:
            yield found
