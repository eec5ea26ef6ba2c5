"""From a plan to a robot: kinematics, joint limits, and the files that controllers read."""

from kineme.robot.controller import JointTrajectory, RobotTrajectory, messages
from kineme.robot.robot import Robot
from kineme.robot.writing import export

__all__ = ["JointTrajectory", "Robot", "RobotTrajectory", "export", "messages"]
