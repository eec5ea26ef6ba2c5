"""The other end of the node's topics: play a recording, ask for plans, and print what comes back.

This runs in the Python that ROS is installed for, with a JSON job on standard input.
"""

import json
import sys
import time
from queue import Queue

import rospy
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

PATIENCE = 90

job = json.load(sys.stdin)
rospy.init_node("client")
inboxes = {name: Queue() for name in ("skill", "status", "arm")}
links = [
    states := rospy.Publisher("/arm/joint_states", JointState, queue_size=len(job["times"])),
    requests := rospy.Publisher("/kineme/plan", String, queue_size=1),
    rospy.Subscriber("/kineme/skill", String, inboxes["skill"].put),
    rospy.Subscriber("/kineme/status", String, inboxes["status"].put),
    rospy.Subscriber("/kineme/arm", JointTrajectory, inboxes["arm"].put),
]
deadline = time.monotonic() + PATIENCE
while not all(link.get_num_connections() for link in links):
    if time.monotonic() > deadline:
        sys.exit("The node never connected.")
    time.sleep(0.05)

for stamp, row in zip(job["times"], job["rows"], strict=True):
    state = JointState(name=job["names"], position=row)
    state.header.stamp = rospy.Time.from_sec(100 + stamp)
    states.publish(state)
heartbeat = rospy.Timer(rospy.Duration(0.02), lambda _: states.publish(state))

skills = []
while job["last_skill"] not in skills:
    skills.append(inboxes["skill"].get(timeout=PATIENCE).data)
answers = []
for text in job["requests"]:
    requests.publish(text)
    answers.append(inboxes["status"].get(timeout=PATIENCE).data)
arm = inboxes["arm"].get(timeout=PATIENCE)
heartbeat.shutdown()
heartbeat.join()
points = [[p.time_from_start.to_nsec(), p.positions, p.velocities] for p in arm.points]
print(json.dumps([skills, answers, arm.joint_names, points]))
