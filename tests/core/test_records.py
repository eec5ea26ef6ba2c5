import numpy as np

from kineme.core.channels import Channel, Role, groups
from kineme.core.records import Demonstration


def test_a_span_is_half_open_and_starts_at_time_zero():
    demo = Demonstration("a", np.array([0, 1, 3, 7.0]), np.arange(4.0)[:, None], (Channel("x"),))
    span = demo.span(1, 3)
    assert span.times.tolist() == [0, 2]
    assert span.values.tolist() == [[1], [2]]
    assert (len(span), span.duration) == (2, 2)


def test_a_quaternion_is_grouped_with_w_first():
    channels = [Channel(axis, Role.ORIENTATION, axis=axis) for axis in ("qx", "qy", "qz", "qw")]
    (group,) = groups(channels)
    assert (group.form, group.columns) == ("quaternion", (3, 0, 1, 2))


def test_arms_and_commands_are_grouped_apart():
    channels = [
        Channel(f"{part}{command}{joint}", Role.JOINT, command, part)
        for joint in range(2)
        for part in ("left", "right")
        for command in (False, True)
    ]
    assert [group.columns for group in groups(channels)] == [(0, 4), (1, 5), (2, 6), (3, 7)]
