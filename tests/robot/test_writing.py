import csv
from dataclasses import replace

import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from kineme.core.channels import Channel, Role
from kineme.core.errors import KinemeError
from kineme.robot import export
from tests.robot.arms import ARMS, through, with_pose

PANDA = ARMS["panda"]
CHANNELS = (
    Channel("observation.state.lift.pos", Role.JOINT),
    Channel("observation.state.jaw.pos", Role.GRIPPER),
    Channel("action.lift.pos", Role.JOINT, command=True),
    Channel("action.jaw.pos", Role.GRIPPER, command=True),
)
PLAN = through([[0, 0, 0, 0], [90, 30, 91, 100], [45, 30, 46, 100]], [1.0, 0.3727], CHANNELS)
FIELDS = ("positions", "velocities", "accelerations")


def read_messages(path):
    """Return each part's joint names, nanosecond times and (T, 3, J) motion."""
    if path.suffix == ".yaml":
        files = {"arm": path, "gripper": path.with_suffix(".gripper.yaml")}
        found = {part: yaml.safe_load(f.read_text()) for part, f in files.items() if f.exists()}
    else:
        with AnyReader([path]) as bag:
            found = {
                topic.topic.removeprefix("/kineme/"): plain(bag.deserialize(raw, topic.msgtype))
                for topic, _, raw in bag.messages()
            }
    return {part: unpack(message) for part, message in found.items()}


def plain(value):
    if isinstance(value, list):
        return [plain(item) for item in value]
    fields = getattr(value, "__dataclass_fields__", None)
    return {name: plain(getattr(value, name)) for name in fields} if fields else value


def unpack(message):
    assert message["header"]["stamp"]["sec"] == message["header"]["stamp"]["nanosec"] == 0
    stamps = [point["time_from_start"] for point in message["points"]]
    assert all(0 <= stamp["nanosec"] < 10**9 for stamp in stamps)
    motion = np.array([[point[field] for field in FIELDS] for point in message["points"]])
    assert motion.dtype == np.float64
    return message["joint_names"], [s["sec"] * 10**9 + s["nanosec"] for s in stamps], motion


@pytest.fixture(params=[".yaml", ".mcap", ".db3"])
def path(request, tmp_path):
    return tmp_path / f"plan.v2{request.param}"


def test_messages_are_valid_for_ros2_control(path):
    nearly_still = PLAN.velocities + 1e-5
    written = export(replace(PLAN, velocities=nearly_still), path, units="deg")
    assert sorted(written) == sorted(path.parent.iterdir())
    parts = read_messages(path)
    names, stamps, motion = parts["arm"]
    assert names == ["lift"]
    assert stamps == [row * 10**7 for row in range(139)]
    assert motion[:, 0, 0] == pytest.approx(np.radians(PLAN.positions[:, 0]), abs=1e-15)
    assert motion[:-1, 1, 0] == pytest.approx(np.radians(nearly_still[:-1, 0]), abs=1e-15)
    assert not motion[-1, 1:].any()
    assert parts["gripper"][:2] == (["jaw"], stamps)
    assert parts["gripper"][2][:, 0, 0] == pytest.approx(PLAN.positions[:, 3], abs=1e-15)


def test_an_adapted_plan_names_the_urdfs_joints_and_needs_no_units(panda, path):
    channels = [Channel(f"q{number}", Role.JOINT) for number in range(1, 8)]
    adapted = panda.adapt(through([PANDA.home, np.add(PANDA.home, 0.1)], [0.5], channels))
    export(adapted, path)
    names, _, motion = read_messages(path)["arm"]
    assert names == list(PANDA.names)
    assert motion[:, 0] == pytest.approx(adapted.positions, abs=1e-15)


@pytest.mark.parametrize(
    ("changes", "units", "message"),
    [
        ({}, None, "never guesses units"),
        ({}, "rad", "lift reaches 90 rad"),
        ({"velocities": PLAN.velocities + 5}, "deg", "lift still moves at 1.380 s"),
        ({"times": PLAN.times * 1e-8}, "deg", "nanoseconds must increase"),
        ({"positions": PLAN.positions * [1, 1, 1, np.nan]}, "deg", "NaN"),
        ({"channels": ()}, "deg", "needs inverse kinematics"),
    ],
)
def test_a_refusal_leaves_the_old_file(path, changes, units, message):
    path.write_text("old")
    with pytest.raises(KinemeError, match=message):
        export(replace(PLAN, **changes), path, units=units)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_a_table_has_time_then_the_recorded_channels_then_the_joints(panda, tmp_path):
    plan = with_pose(panda, through([PANDA.home, np.add(PANDA.home, 0.1)], [1], PANDA.channels))
    adapted = panda.adapt(plan, start=dict(zip(PANDA.names, PANDA.home, strict=True)))
    export(adapted, tmp_path / "plan.csv")
    header, *rows = csv.reader((tmp_path / "plan.csv").read_text().splitlines())
    assert header == ["time", *(channel.name for channel in plan.channels), *PANDA.names]
    assert (np.array(rows, dtype=float) == np.c_[adapted.times, adapted.positions]).all()


def test_an_unknown_suffix_lists_the_formats(tmp_path):
    with pytest.raises(KinemeError, match=r"\.csv, \.yaml, \.yml, \.mcap, \.db3"):
        export(PLAN, tmp_path / "plan.bag")
