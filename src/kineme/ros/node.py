"""The binding to rospy: messages in, messages out."""

from typing import Any

from kineme.core.errors import KinemeError, MissingExtraError
from kineme.ros.companion import Companion

_BACKLOG = 500
"""Joint states that may wait. Older ones are dropped, so that a plan starts from the present."""
_REMINDER = 10.0
"""Seconds between repeats of one warning."""


def serve(companion: Companion) -> None:
    """Run the node until ROS shuts it down. Remappings are read from the command line."""
    try:
        import rospy
        from sensor_msgs.msg import JointState
        from std_msgs.msg import String
        from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"The node needs ROS 1's Python packages, and {error.name} cannot be imported. Source "
            "ROS's setup.bash, or install kineme in an environment with --system-site-packages."
        ) from error

    rospy.init_node("kineme")
    skill = rospy.Publisher("~skill", String, queue_size=10, latch=True)
    status = rospy.Publisher("~status", String, queue_size=10)
    # Never latched: a controller that starts later must not receive a plan from an old state.
    outputs = {
        part: rospy.Publisher(f"~{part}", JointTrajectory, queue_size=1)
        for part in ("arm", "gripper")
    }
    announced = None

    def on_state(state: Any) -> None:
        nonlocal announced
        time = state.header.stamp.to_sec() or rospy.get_time()
        fields = {name: getattr(state, name) for name in ("position", "velocity", "effort")}
        try:
            present = companion.observe(time, state.name, **fields)
        except KinemeError as error:
            rospy.logwarn_throttle(_REMINDER, str(error))
            return
        if present not in (None, announced):
            skill.publish(announced := present)

    def on_request(request: Any) -> None:
        try:
            parts, notes = companion.plan(request.data)
            ready = {part: convert(message) for part, message in parts.items()}
        except KinemeError as error:
            rospy.logerr(str(error))
            status.publish(f"refused: {error}")
            return
        for part, message in ready.items():
            outputs[part].publish(message)
        status.publish(" ".join([f"planned: {parts['arm'].times[-1]:.2f} s.", *notes]))

    def convert(message: Any) -> Any:
        points = [
            JointTrajectoryPoint(*motion, [], rospy.Duration(sec, nanosec))
            for *motion, sec, nanosec in message.points()
        ]
        return JointTrajectory(joint_names=list(message.names), points=points)

    # rospy drops a backlog only if one read takes it all in, hence the large buffer.
    rospy.Subscriber(
        "joint_states",
        JointState,
        on_state,
        queue_size=_BACKLOG,
        buff_size=1 << 24,
        tcp_nodelay=True,
    )
    rospy.Subscriber("~plan", String, on_request, queue_size=1)
    rospy.spin()
