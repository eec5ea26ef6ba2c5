"""Drive the simulated arm along a path of hand poses, with contact."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from kineme.core import rotations
from kineme.core.arrays import Floats, interpolate
from kineme.core.errors import require
from kineme.core.records import Demonstration
from kineme.sim.layout import CHANNELS, CUBES, OBJECTS, Layout

RATE = 30
"""Rows recorded per second."""

_CONTROLS_PER_ROW, _STEPS_PER_CONTROL = 2, 8
_POSTURE = np.array([0.0, 0.3, 0.0, 1.7, 0.0, 1.1, 0.0])
_JOINTS, _FINGERS, _CUBES = slice(0, 7), slice(7, 9), slice(9, None)
_DAMPING = 1e-4 * np.eye(6)


@cache
def model() -> Any:
    """Return the scene's MuJoCo model."""
    return require("mujoco", "sim").MjModel.from_xml_path(
        str(Path(__file__).with_name("table.xml"))
    )


def simulate(
    layout: Layout,
    times: Floats,
    poses: Floats,
    commands: Floats,
    watch: Callable[[Any], None] | None = None,
) -> Demonstration:
    """Follow (T, 7) hand poses and (T,) gripper commands, and record what happens.

    Args:
        layout: Where the objects start.
        times: (T,) seconds.
        poses: The hand starts at the first.
        commands: Widths for the gripper. One less than a cube's makes it squeeze.
        watch: Called with MuJoCo's data at each recorded row.
    """
    mujoco, scene = require("mujoco", "sim"), model()
    tick = 1 / (RATE * _CONTROLS_PER_ROW)
    clock = np.arange(round(times[-1] * RATE + 1) * _CONTROLS_PER_ROW + 1) * tick
    wanted = interpolate(clock, times, np.c_[poses[:, :3], rotations.continuous(poses[:, 3:])])
    grips = np.interp(clock, times, commands)
    joints = _joint_path(wanted)
    # A servo lags by kv / kp seconds, so it is told where to be that much later.
    lag = scene.actuator_biasprm[_JOINTS, 2] / scene.actuator_biasprm[_JOINTS, 1]
    controls = np.c_[joints[:-1] + np.diff(joints, axis=0) * (lag / tick + 0.5), grips[:-1]]

    data = mujoco.MjData(scene)
    data.qpos[_JOINTS], data.qpos[_FINGERS] = joints[0], grips[0] / 2
    data.qpos[_CUBES] = np.concatenate([layout[name] for name in CUBES])
    data.mocap_pos[0], data.mocap_quat[0] = layout["target"][:3], layout["target"][3:]
    mujoco.mj_forward(scene, data)
    rows = []
    for index, control in enumerate(controls):
        if index % _CONTROLS_PER_ROW == 0:
            objects = (np.r_[data.body(name).xpos, data.body(name).xquat] for name in OBJECTS)
            gripper = [data.qpos[_FINGERS].sum(), control[-1]]
            rows.append(np.concatenate([_hand(mujoco, data), gripper, *objects]))
            if watch:
                watch(data)
        data.ctrl[:] = control
        mujoco.mj_step(scene, data, _STEPS_PER_CONTROL)
    values = np.array(rows)
    values[:, 3:7] = rotations.continuous(values[:, 3:7])
    values[:, 3:7] *= np.sign(values[0, 3:7] @ poses[0, 3:])
    return Demonstration("simulation", np.arange(len(rows)) / RATE, values, CHANNELS)


def _hand(mujoco: Any, data: Any) -> Floats:
    pose = np.empty(7)
    pose[:3] = data.site_xpos[0]
    mujoco.mju_mat2Quat(pose[3:], data.site_xmat[0])
    return pose


def _joint_path(poses: Floats) -> Floats:
    """Track (T, 7) poses by damped least squares, with the spare joint leaning to a posture."""
    mujoco, scene = require("mujoco", "sim"), model()
    data, jacobian, error = mujoco.MjData(scene), np.zeros((6, scene.nv)), np.zeros(6)
    joints, (low, high) = data.qpos[_JOINTS], scene.jnt_range[_JOINTS].T
    joints[:] = _POSTURE
    path = []
    for pose in [*[poses[0]] * 30, *poses]:
        mujoco.mj_kinematics(scene, data)
        mujoco.mj_comPos(scene, data)
        mujoco.mj_jacSite(scene, data, jacobian[:3], jacobian[3:], 0)
        hand = _hand(mujoco, data)
        mujoco.mju_subQuat(error[3:], pose[3:] / np.linalg.norm(pose[3:]), hand[3:])
        error[:3], error[3:] = pose[:3] - hand[:3], data.site_xmat[0].reshape(3, 3) @ error[3:]
        arm, lean = jacobian[:, _JOINTS], 0.02 * (_POSTURE - joints)
        move = lean + arm.T @ np.linalg.solve(arm @ arm.T + _DAMPING, error - arm @ lean)
        joints[:] = np.clip(joints + move / max(1, 4 * np.abs(move).max()), low, high)
        path.append(joints.copy())
    return np.array(path[-len(poses) :])
