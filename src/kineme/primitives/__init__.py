"""Movement primitives on plain arrays."""

from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis
from kineme.primitives.dmp import DMP
from kineme.primitives.gpmp import GPMP
from kineme.primitives.kmp import KMP
from kineme.primitives.prodmp import ProDMP
from kineme.primitives.promp import ProMP
from kineme.primitives.reference import Reference

__all__ = ["DMP", "GPMP", "KMP", "Basis", "Primitive", "ProDMP", "ProMP", "Reference"]
