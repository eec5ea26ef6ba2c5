"""The words that robot people put in channel names."""

import re
from functools import lru_cache


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLOCK = _set(
    "time times timestamp timestamps stamp stamps ts t sec secs seconds elapsed datetime date "
    "clock nanosec nsec nsecs millis micros milliseconds ms utc unixtime walltime zeit temps tiempo"
)
BOOKKEEPING = _set(
    "seq sequence id ids idx count counter frame frames subframe step steps timestep sample "
    "samples row tick cycle iteration iter episode demo trial done dones reward rewards success "
    "terminal terminated truncated label labels skill subtask segment phase task mode status bits "
    "flag flags valid dt unnamed covariance cov temperature temperatures temp temps voltage "
    "battery scaling fraction contacts runtime layout confidence likelihood"
)
COMMAND = _set(
    "action actions cmd command commands commanded desired des setpoint ref reference leader "
    "master teleop ctrl"
)
AIM = _set("target goal")
"""A command beside a word for the robot, as in `target_q`, and otherwise a place in the scene."""

VELOCITY = _set(
    "vel velocity velocities speed twist qd dq qvel qdot dot gyro gyroscope omega velp velr "
    "linvel angvel vx vy vz v"
)
EFFORT = _set("effort efforts eff torque torques tau moment load qfrc trq")
FORCE = _set("force forces wrench ft f")
STIFFNESS = _set("stiffness stiff kx ky kz k kp")
EMG = _set("emg semg myo muscle biceps triceps deltoid flexor extensor")
DERIVED = _set(
    "acc accel acceleration accelerations accelerometer qdd ddq qacc jerk error errors err delta "
    "rel relative to output momentum deviation magnetic mag damping gain size sin cos"
)
GRIPPER = _set(
    "gripper grippers grip grasp grasped finger fingers jaw claw knuckle suction vacuum aperture"
)
JOINT = _set("joint joints j q qpos jnt jpos motor motors servo dof theta")
LIMB = _set("shoulder elbow wrist waist hip knee ankle forearm neck torso head arm")
TOOL = _set("ee eef tcp tool tip end effector endeffector endpoint flange cartesian cart")
BODY = _set(
    "robot hand palm thumb index middle ring pinky back chest foot leg base link body root left "
    "right marker camera imu agent fingertip"
)
OBJECT = _set(
    "object objects obj box cube block cup mug bottle can bowl plate peg hole ball bin tray item "
    "nut drawer door lid basket container workpiece environment"
)
POSITION = _set("pos position positions xyz translation trans location point xpos p")
ROTATION = _set(
    "quat quaternion xquat orientation ori orn rot rotation euler rpy rotvec angle angles axis "
    "theta"
)
STATE = _set("state states observation observations obs proprio actual measured current present")
UNIT = _set("mm cm m rad deg n nm")
FILLER = STATE | POSITION | ROTATION | COMMAND | TOOL | FORCE | EFFORT | UNIT
FILLER |= _set("pose poses field transform transforms data stamped")
"""Words that say what is measured, and not of which body."""

_PLACED = _set("position positions pose orientation translation rotation")
_RATES_AND_LOADS = VELOCITY | EFFORT | FORCE
_TOKEN = re.compile(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_BRACKETED_UNIT = re.compile(r"\s*[(\[][^\d)\]][^)\]]*[)\]]")
_SIDE = re.compile(r"\b(left|right|l|r|(?:arm|robot|follower|panda) \d+(?= ))\b")


@lru_cache(maxsize=16384)
def words(name: str) -> tuple[str, ...]:
    """Split a name at punctuation, capitals and digits, without its unit in brackets."""
    said = [token.lower() for token in _TOKEN.findall(_BRACKETED_UNIT.sub(" ", name))]
    # In /velocity_controller/state/position, the first quantity is only part of an address.
    last = max((i for i, word in enumerate(said) if word in _PLACED), default=0)
    return (*(word for word in said[:last] if word not in _RATES_AND_LOADS), *said[last:])


def side(name: str) -> str:
    """Return the arm that a name mentions, such as `left` or `arm2`, if any."""
    found = _SIDE.search(" ".join(words(name)))
    return {"l": "left", "r": "right"}.get(found[1], found[1].replace(" ", "")) if found else ""


def is_bookkeeping(name: str) -> bool:
    """Whether a column is a clock, a counter, an id or a diagnostic, and so not motion."""
    said = [word for word in words(name) if not word.isdigit() and word not in UNIT]
    if not said or (said[-1] == "voltage" and EMG & set(said)):
        return False
    if said == ["t"]:
        return words(name) == ("t",)
    if said[-1] in ("s", "us", "ns", "no", "nr", "num", "number") and len(said) > 1:
        said.pop()
    if said[-1] == "index":  # also a finger, which is followed by an axis or set beside a hand
        return not (GRIPPER | JOINT | {"hand"}) & set(said)
    if said[-1] == "status" and GRIPPER & set(said):
        return False
    return said[-1] in BOOKKEEPING | CLOCK - {"t", "ms"} or bool(
        {"header", "temperatures", "temperature"} & set(said)
    )
