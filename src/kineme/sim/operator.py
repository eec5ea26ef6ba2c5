"""A scripted operator, who puts the red cube on the target much as a person would."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kineme.core import rotations
from kineme.core.arrays import Floats
from kineme.core.records import Demonstration, Labelling, Segment
from kineme.primitives.curve import ease
from kineme.sim.layout import CLOSED, CUBE_SIZE, HAND, HOME, OBJECTS, OPEN, POSES, random_layout
from kineme.sim.world import RATE, simulate

_HOVER = 0.14
_AIM = np.array([0.002, 0.002, 0.001, 0.02])  # Standard deviations of x, y, z and yaw.
_ROUGH_AIM = np.array([0.005, 0.005, 0.012, 0.04])
_TREMOR = np.array([0.0008, 0.0008, 0.0005, 0.005, 0.005, 0.005])
_HESITATES = 0.3  # The chance of a pause before each descent.


class _Script:
    """Moves of x, y, z and yaw that may overlap, as a person's do, and what each belongs to."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.pace = rng, rng.uniform(0.8, 1.25)
        self.start = self.place = np.r_[HOME[:3], 0] + rng.normal(0, _ROUGH_AIM)
        self.now = 0.0
        self.moves: list[tuple[float, float, Floats]] = []
        self.skills: list[tuple[float, str]] = []

    def begin(self, skill: str) -> float:
        self.skills.append((self.now, skill))
        return self.now

    def wait(self, least: float, most: float) -> None:
        self.now += self.rng.uniform(least, most)

    def move(self, place: Floats, aim: Floats, overlap: float = 0.0) -> None:
        """Go to a place, setting off `overlap` seconds before the previous move is over."""
        shift = place + self.rng.normal(0, aim) - self.place
        duration = (
            (0.7 + 1.8 * np.linalg.norm(shift[:3])) * self.pace * self.rng.uniform(0.85, 1.15)
        )
        self.moves.append((self.now - overlap, duration, shift))
        self.now, self.place = self.now - overlap + duration, self.place + shift

    def rise(self) -> None:
        self.move(self.place + np.array([0, 0, _HOVER, 0]), _ROUGH_AIM)

    def approach(self, place: Floats, overlap: float) -> None:
        """Travel to above a place, perhaps hesitate, and descend."""
        self.move(place + np.array([0, 0, _HOVER, 0]), _ROUGH_AIM, overlap)
        hesitates = self.rng.random() < _HESITATES
        if hesitates:
            self.wait(0.2, 0.7)
        self.move(place, _AIM, 0 if hesitates else self.overlap())

    def overlap(self) -> float:
        return self.rng.uniform(0.2, 0.4) * self.pace

    def poses(self, times: Floats) -> Floats:
        """Return (T, 7) hand poses, with tremor."""
        path = self.start + sum(
            ease((times[:, None] - start) / duration) * shift
            for start, duration, shift in self.moves
        )
        hertz, phases = self.rng.uniform(0.3, 2.5, (4, 6)), self.rng.uniform(0, 2 * np.pi, (4, 6))
        tremor = np.sin(2 * np.pi * hertz * times[:, None, None] + phases).sum(axis=1) * _TREMOR / 2
        turns = rotations.exp(tremor[:, 3:] + path[:, 3:] * [0, 0, 1])
        return np.c_[path[:, :3] + tremor[:, :3], rotations.multiply(turns, HOME[3:])]


def demonstrate(name: str, rng: np.random.Generator) -> tuple[Demonstration, Labelling]:
    """Record one pick-and-place in a random layout, with the operator's own labels."""
    layout, script = random_layout(rng), _Script(rng)
    cube, target = (_place(layout[each]) for each in ("red_cube", "target"))

    script.begin("rest")
    script.wait(0.4, 1.0)
    script.begin("reach")
    script.approach(cube, 0)
    closes = script.begin("grasp") + rng.uniform(0.05, 0.2)
    script.wait(0.7, 1.1)
    script.begin("carry")
    script.rise()
    script.approach(target + np.array([0, 0, CUBE_SIZE / 2 + 0.002, 0]), script.overlap())
    opens = script.begin("release") + rng.uniform(0.05, 0.2)
    script.wait(0.7, 1.1)
    script.begin("retreat")
    script.rise()
    script.move(np.r_[HOME[:3], 0], _ROUGH_AIM, script.overlap())
    script.begin("rest")
    script.wait(0.4, 1.0)

    times = np.arange(0, script.now, 1 / RATE)
    commands = np.where((closes < times) & (times < opens), CLOSED, OPEN)
    demo = simulate(layout, times, script.poses(times), commands)
    cuts = [*(round(start * RATE) for start, _ in script.skills), len(demo)]
    segments = tuple(
        Segment(name, start, stop, skill, start / RATE, min(stop, len(demo) - 1) / RATE)
        for (start, stop), (_, skill) in zip(pairwise(cuts), script.skills, strict=True)
    )
    return replace(demo, name=name, values=_sensed(demo.values, rng)), Labelling(name, segments)


def record(count: int = 5, seed: int = 0) -> list[tuple[Demonstration, Labelling]]:
    """Record demonstrations named demo_1, demo_2 and so on."""
    rng, digits = np.random.default_rng(seed), len(str(count))
    return [demonstrate(f"demo_{number:0{digits}}", rng) for number in range(1, count + 1)]


def _place(pose: Floats) -> Floats:
    """Return the x, y, z and yaw of a level pose."""
    return np.r_[pose[:3], rotations.log(pose[3:])[2]]


def _sensed(values: Floats, rng: np.random.Generator) -> Floats:
    """Add the noise of encoders to the hand's pose, and that of a camera to the objects'."""
    values = values.copy()
    poses = np.split(values[:, POSES], len(OBJECTS), axis=1)
    for pose, metres in [(values[:, HAND], 0.0001), *((pose, 0.0005) for pose in poses)]:
        pose[:, :3] += rng.normal(0, metres, (len(pose), 3))
        wobble = rotations.exp(rng.normal(0, 10 * metres, (len(pose), 3)))
        pose[:, 3:] = rotations.multiply(wobble, pose[:, 3:])
    return values.round(4) + 0.0  # Adding 0 turns -0 into 0.
