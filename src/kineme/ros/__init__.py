"""A ROS 1 node over a library. `Companion` holds all the logic, and `serve` binds it to rospy."""

from kineme.ros.companion import Companion
from kineme.ros.node import serve

__all__ = ["Companion", "serve"]
