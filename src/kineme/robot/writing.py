"""Write a plan as CSV, or as JointTrajectory messages in YAML or a ROS 2 bag."""

import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from kineme.core.errors import UnknownNameError
from kineme.core.files import atomic_file
from kineme.core.records import Trajectory
from kineme.robot.controller import JointTrajectory, messages

_STORAGE = {".mcap": "MCAP", ".db3": "SQLITE3"}
_SUFFIXES = (".csv", ".yaml", ".yml", *_STORAGE)
_MESSAGE = "trajectory_msgs/msg/JointTrajectory"


def export(
    plan: Trajectory, path: str | Path, *, units: str | None = None, joints: Sequence[str] = ()
) -> list[Path]:
    """Write a plan atomically, in the format that the suffix names, and return the files written.

    Args:
        plan: From a library, or from `Robot.adapt`.
        path: A .csv table; a .yaml message, with any gripper beside it in NAME.gripper.yaml; or
            a ROS 2 bag in one .mcap or .db3 file.
        units: The recorded units, such as "rad". A message needs them, unless the plan was
            adapted to a robot.
        joints: The controller's names for the joint channels of a plan that was not adapted.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise UnknownNameError("trajectory format", suffix, _SUFFIXES)
    if suffix == ".csv":
        _write_csv(plan, path)
    elif suffix in _STORAGE:
        _write_bag(messages(plan, units, joints), path, _STORAGE[suffix])
    else:
        return _write_yaml(messages(plan, units, joints), path)
    return [path]


def _write_csv(plan: Trajectory, path: Path) -> None:
    from kineme.formats import write_table

    names = [channel.name for channel in plan.channels]
    names = names or [f"x{column}" for column in range(plan.positions.shape[1])]
    write_table(path, ["time", *names], [plan.times, *plan.positions.T])


def _write_yaml(parts: dict[str, JointTrajectory], path: Path) -> list[Path]:
    paths = [path if part == "arm" else path.with_suffix(f".{part}{path.suffix}") for part in parts]
    # No file is replaced until all are drafted, so an arm never meets an older plan's gripper.
    with ExitStack() as drafts:
        for target, message in zip(paths, parts.values(), strict=True):
            drafts.enter_context(atomic_file(target)).write_text(_yaml(message), encoding="utf-8")
    return paths


def _yaml(message: JointTrajectory) -> str:
    """Fill in a template, since a YAML library takes many seconds over a plan at 1 kHz."""
    # No exponents: the YAML parser of ROS's tools reads 1e-05 as text.
    row = ", ".join(["%.15f"] * len(message.names))
    point = (
        f"- positions: [{row}]\n  velocities: [{row}]\n  accelerations: [{row}]\n"
        "  time_from_start: {sec: %d, nanosec: %d}\n"
    )
    names = json.dumps(message.names, ensure_ascii=False)
    head = f"header:\n  stamp: {{sec: 0, nanosec: 0}}\njoint_names: {names}\npoints:\n"
    return head + "".join(point % (*q, *v, *a, sec, ns) for q, v, a, sec, ns in message.points())


def _write_bag(parts: dict[str, JointTrajectory], path: Path, storage: str) -> None:
    from rosbags.rosbag2 import StoragePlugin, Writer
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    types: dict[str, Any] = store.types
    point, duration = types[f"{_MESSAGE}Point"], types["builtin_interfaces/msg/Duration"]
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "")
    with atomic_file(path) as draft, TemporaryDirectory() as scratch:
        # rosbags writes a folder, whose one storage file is a whole bag by itself.
        folder = Path(scratch, path.stem)
        with Writer(folder, version=8, storage_plugin=StoragePlugin[storage]) as bag:
            for part, message in parts.items():
                points = [
                    point(*motion, effort=np.empty(0), time_from_start=duration(sec, nanosec))
                    for *motion, sec, nanosec in message.points()
                ]
                content = types[_MESSAGE](header, list(message.names), points)
                topic = bag.add_connection(f"/kineme/{part}", _MESSAGE, typestore=store)
                bag.write(topic, 0, store.serialize_cdr(content, _MESSAGE))
        shutil.copyfile(next(folder.glob(f"*{path.suffix.lower()}")), draft)
