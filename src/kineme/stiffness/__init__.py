"""From muscle activity to stiffness, and from stiffness to a primitive."""

from kineme.stiffness.arm import ArmModel, Posture
from kineme.stiffness.comparison import Comparison, compare
from kineme.stiffness.emg import cocontraction, envelope
from kineme.stiffness.recordings import estimate_stiffness, with_stiffness
from kineme.stiffness.scdmp import SCDMP

__all__ = [
    "SCDMP",
    "ArmModel",
    "Comparison",
    "Posture",
    "cocontraction",
    "compare",
    "envelope",
    "estimate_stiffness",
    "with_stiffness",
]
