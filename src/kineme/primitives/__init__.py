"""Movement primitives on plain arrays."""

from kineme.primitives.base import Primitive
from kineme.primitives.basis import Basis
from kineme.primitives.dmp import DMP
from kineme.primitives.gpmp import GPMP
from kineme.primitives.kmp import KMP
from kineme.primitives.pose import PoseDMP
from kineme.primitives.prodmp import ProDMP
from kineme.primitives.promp import ProMP
from kineme.primitives.reference import Reference
from kineme.primitives.rhythmic import RhythmicDMP
from kineme.primitives.stepper import Obstacle, Stepper

__all__ = [
    "DMP",
    "GPMP",
    "KMP",
    "Basis",
    "Obstacle",
    "PoseDMP",
    "Primitive",
    "ProDMP",
    "ProMP",
    "Reference",
    "RhythmicDMP",
    "Stepper",
]
