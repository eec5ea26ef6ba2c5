"""From muscle activity to stiffness, and from stiffness to a primitive."""

from kineme.stiffness.arm import ArmModel, Posture
from kineme.stiffness.emg import cocontraction, envelope
from kineme.stiffness.scdmp import SCDMP

__all__ = ["SCDMP", "ArmModel", "Posture", "cocontraction", "envelope"]
