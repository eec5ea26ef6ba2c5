"""Check roles against the recorded values, and find those that names do not tell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.channels import Channel, Role, groups
from kineme.formats import vocabulary as say
from kineme.formats.roles import OF_OBJECT, in_axis_order, place_vector, role_of
from kineme.formats.vocabulary import words

_MOTION = (Role.JOINT, Role.POSITION, Role.ORIENTATION)
LARGEST_RADIANS = 2 * np.pi + 0.01


def weigh(channels: Sequence[Channel], sample: Floats, quaternion_order: str) -> list[Channel]:
    """Return the channels, corrected by a finite (T, D) sample of their values."""
    channels = list(channels)
    _check_rotations(channels, sample)
    fields = defaultdict(list)
    for column, channel in enumerate(channels):
        said = words(channel.name)
        if said and said[-1].isdigit() and channel.role in (Role.OTHER, Role.JOINT):
            fields[said[:-1]].append(column)
    for stem, columns in fields.items():
        if not set(stem) & say.DERIVED:
            _find_poses(channels, columns, sample, quaternion_order)
    _find_joints(channels, sample)
    _find_grippers(channels, sample)
    if not any(channel.role in (*_MOTION, Role.OTHER) for channel in channels):
        # With no robot in the recording, the tracked object is what was demonstrated.
        moved = {of_object: role for role, of_object in OF_OBJECT.items()}
        channels = [replace(c, role=moved.get(c.role, c.role)) for c in channels]
    return channels


def is_counter(values: Floats) -> bool:
    """Whether a column counts rows, or is a clock that runs from 1970."""
    steps = np.diff(values[:1000])
    if len(steps) < 8 or steps.min() < 0 or not steps.any():
        return False
    return bool(values[0] > 1e9 or (values[0] % 1 == 0 and np.mean(steps == 1) > 0.9))


def _is_unit(values: Floats) -> bool:
    """Whether rows have unit length. Rows of zeros are a tracker's way to say nothing."""
    lengths = np.linalg.norm(values, axis=1)
    lengths = lengths[lengths > 0]
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < 0.02) > 0.9)


def _check_rotations(channels: list[Channel], sample: Floats) -> None:
    for group in groups(channels):
        values = sample[:, group.columns]
        if group.form == "quaternion" and not _is_unit(values):
            for column in group.columns:
                channels[column] = replace(channels[column], role=Role.OTHER, axis="")
        elif group.form == "rotation_vector" and np.abs(values).max() > LARGEST_RADIANS:
            # Industrial controllers call their Euler angles, in degrees, rx, ry and rz.
            like = channels[group.columns[0]]
            place_vector(channels, group.columns, "euler", like)


def _find_poses(channels: list[Channel], columns: list[int], sample: Floats, order: str) -> None:
    """Mark each run of four unit-length columns as a quaternion, after its position if any."""
    free = 0
    while (start := _best_quaternion(sample[:, columns[free:]])) is not None:
        start += free
        like = channels[columns[start]]
        of_object = bool(set(words(like.name)) & say.OBJECT)
        like = Channel("", part="object") if of_object else like
        vectors = {"vector": columns[start - 3 : start]} if start - free >= 3 else {}
        vectors["quaternion"] = in_axis_order(columns[start : start + 4], order)
        for form, members in vectors.items():
            role = OF_OBJECT[role_of(form)] if of_object else role_of(form)
            place_vector(channels, members, form, replace(like, role=role))
            like = channels[members[0]]
        free = start + 4


def _best_quaternion(values: Floats) -> int | None:
    """Return where the first quaternion starts. A small component lets its neighbours fit too."""
    squares = np.cumsum(np.pad(values**2, ((0, 0), (1, 0))), axis=1)
    errors = np.abs(squares[:, 4:] - squares[:, :-4] - 1).mean(axis=0)
    whole = (values == np.round(values)).all(axis=0)  # flags and one-hot codes
    fits = [int(i) for i in np.flatnonzero(errors < 2e-3) if not whole[i : i + 4].all()]
    rivals = [start for start in fits if start < fits[0] + 4]
    return min(rivals, key=lambda start: (max(errors[start], 1e-6), start != 3), default=None)


def _find_joints(channels: list[Channel], sample: Floats) -> None:
    """Take an unexplained state vector for joints, and an action too where the state follows it."""
    moving = {c.role for c in channels if not c.command}
    for column, channel in enumerate(channels):
        said = set(words(channel.name))
        plain = channel.role == Role.OTHER and not said & (say.DERIVED | say.OBJECT | say.ROTATION)
        if plain and not channel.command and "state" in said and not moving & set(_MOTION):
            channels[column] = replace(channel, role=Role.JOINT)
    arm = [
        i for i, c in enumerate(channels) if c.role in (Role.JOINT, Role.GRIPPER) and not c.command
    ]
    actions = [i for i, c in enumerate(channels) if c.role == Role.OTHER and c.command]
    if actions and len(actions) <= len(arm):
        state, action = sample[:, arm[: len(actions)]], sample[:, actions]
        if np.mean((action - state).std(axis=0) < 0.7 * state.std(axis=0)) > 0.5:
            for column, followed in zip(actions, arm, strict=False):
                channels[column] = replace(
                    channels[followed], name=channels[column].name, command=True
                )


def _find_grippers(channels: list[Channel], sample: Floats) -> None:
    """Take the last of an arm's numbered channels for its gripper, if it behaves like one."""
    named = {(c.command, c.part) for c in channels if c.role == Role.GRIPPER}
    # A LeRobot arm nearly always ends in a gripper, so less evidence will do there.
    expected = not named and channels[0].name.startswith("observation.state.")
    arms = defaultdict(list)
    for column, channel in enumerate(channels):
        said = words(channel.name)
        free = (
            channel.role in (Role.JOINT, Role.OTHER)
            and (channel.command, channel.part) not in named
        )
        if free and any(map(str.isdigit, said)) and not set(said) & (say.DERIVED | say.OBJECT):
            arms[channel.part, *(word for word in said if not word.isdigit())].append(column)
    for columns in arms.values():
        half = len(columns) // 2
        for *joints, last in (
            [columns[:half], columns[half:]] if len(columns) in (12, 14, 16) else [columns]
        ):
            if len(joints) < 2 or np.ptp(sample[:, last]) == 0:
                continue
            switches = len(np.unique(sample[:, last])) == 2 < len(np.unique(sample[:, joints[-1]]))
            if switches or (expected and len(joints) >= 5 and _dwells_most(sample, last, joints)):
                channels[last] = replace(channels[last], role=Role.GRIPPER)


def _dwells_most(sample: Floats, column: int, others: Sequence[int]) -> bool:
    """Whether a column keeps to three levels (open, closed, holding) more than most others do."""
    shares = [np.sort(np.histogram(sample[:, c], 12)[0])[-3:].sum() for c in (column, *others)]
    return bool(shares[0] > np.median(shares[1:]))
