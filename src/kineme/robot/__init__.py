"""From a plan to a robot: kinematics, joint limits, and the files that controllers read."""

from kineme.robot.writing import export

__all__ = ["export"]
