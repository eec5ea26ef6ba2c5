"""Movement primitives on plain arrays."""

from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis
from kineme.primitives.dmp import DMP

__all__ = ["DMP", "Basis", "Primitive"]
