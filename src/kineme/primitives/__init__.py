"""Movement primitives on plain arrays."""

from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis

__all__ = ["Basis", "Primitive"]
