"""How a motion was recorded must not change its skills."""

from dataclasses import replace

import numpy as np
import pytest

import kineme
from benchmarks import tasks
from kineme.core import rotations
from kineme.core.channels import Channel, Role
from tests.discovery.labelling import extended, rows, segments


@pytest.fixture(scope="module", params=[tasks.pick_and_place, tasks.insert_peg, tasks.hand_over])
def script(request):
    return request.param


def assert_close(first, second, seconds):
    assert [(s.demo, s.skill) for s in first] == [(s.demo, s.skill) for s in second]
    errors = [abs(a.start_time - b.start_time) for a, b in zip(first, second, strict=True)]
    assert np.quantile(errors, 0.9) <= seconds


def test_units_offsets_and_the_order_of_channels_and_files(script):
    demos = tasks.simulate(script)[0]
    order = np.random.default_rng(0).permutation(len(demos[0].channels))
    units = [{Role.POSITION: 1000, Role.JOINT: 57.3}.get(c.role, 0.1) for c in demos[0].channels]
    changed = [
        replace(
            demo,
            values=np.ascontiguousarray((demo.values * units + 50)[:, order]),
            channels=tuple(demo.channels[i] for i in order),
        )
        for demo in reversed(demos)
    ]
    assert sorted(rows(segments(changed))) == sorted(rows(segments(demos)))


def test_a_wrongly_assumed_rate(script):
    demos = tasks.simulate(script)[0]
    slower = [replace(demo, times=demo.times * 3.3) for demo in demos]
    assert rows(segments(slower)) == rows(segments(demos))


def test_sampling_rate(script):
    slow, fast = (segments(tasks.simulate(script, rate=rate)[0]) for rate in (30, 500))
    assert_close(slow, fast, 1.5 / 30)


def test_dead_noisy_and_repeated_channels(picks):
    rng = np.random.default_rng(0)
    extra = [Channel("dead", Role.JOINT), Channel("hiss", Role.WRENCH)]
    extra += [replace(channel, name=f"copy_{channel.name}", part="copy") for channel in tasks.XYZ]
    padded = [
        extended(
            demo,
            extra,
            np.column_stack([np.ones(len(demo)), rng.normal(size=len(demo)), demo.values[:, :3]]),
        )
        for demo in picks[0]
    ]
    assert_close(segments(padded), segments(picks[0]), 1 / 50)


def test_quaternion_signs():
    """The tilt turns through half a revolution, where w changes sign."""
    rng = np.random.default_rng(0)
    clean, negated = [], []
    for demo in tasks.simulate(tasks.pour)[0]:
        turn = rotations.exp(demo.values[:, 3:] + np.array([2.5, 0, 0]))
        for frames, signs in ((clean, 1), (negated, rng.choice([-1, 1], (len(demo), 1)))):
            columns = [demo.times, *demo.values[:, :3].T, *(turn * signs).T]
            names = ["time", "x", "y", "z", "qw", "qx", "qy", "qz"]
            (read,) = kineme.read(dict(zip(names, columns, strict=True)))
            frames.append(replace(read, name=demo.name))
    assert rows(segments(negated)) == rows(segments(clean))
