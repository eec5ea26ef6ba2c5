"""Run a DMP inside a control loop, where goals move, robots lag and obstacles are in the way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.arrays import Floats, as_floats
from kineme.core.errors import KinemeError
from kineme.core.records import Trajectory
from kineme.primitives import loops
from kineme.primitives.adaptation import Warp
from kineme.primitives.curve import Curve
from kineme.primitives.inputs import MOST_STEPS, as_point, as_positive

_ABSENT = np.empty(0)
_USUAL_MAX_LAG = 0.1  # of the motion's extent
_SETTLED = 1e-5  # of the motion's extent
_MARGIN = 1.02
_MOST_DURATIONS = 5


@dataclass(frozen=True)
class Obstacle:
    """A ball to stay out of.

    Attributes:
        centre: (E,) in the first E channels, such as the x, y and z of a pose.
        radius: The least distance to keep from it, with the tool's own size included.
    """

    centre: ArrayLike
    radius: float


class Stepper:
    """A DMP in motion, made by `DMP.stepper`. Left alone, it follows `DMP.rollout` exactly."""

    def __init__(
        self,
        curve: Curve,
        warp: Warp,
        ends: Floats,
        *,
        duration: float,
        dt: float,
        spring: float,
        brake: float,
        max_lag: float | None,
    ) -> None:
        self._warp, self._dt = warp, dt
        self._plan = (
            curve.nodes,
            warp.ramps,
            warp.ends,
            warp.limits,
            warp.quaternions,
            np.empty((0, 1)),
        )
        self._opening = warp.apply(curve.at(np.zeros(1)), np.zeros(1), ends[:1], ends[1:], duration)
        self._clock = np.array([0, 1, 0, dt / duration, duration, spring, brake], dtype=np.float64)
        self._state = np.zeros((loops.VIGILANCE + 1, ends.shape[1]))
        self._state[[loops.START, loops.GOAL, loops.LAST]] = ends[[0, 1, 0]]
        self._shape = (3, ends.shape[1])

        # A quaternion's lag is not a distance, so it counts only where there is nothing else.
        watched = np.setdiff1d(np.arange(ends.shape[1]), warp.quaternions)
        watched = watched if len(watched) else warp.quaternions[0]
        extents = np.maximum(np.ptp(curve.nodes[0], axis=0), np.abs(ends[1] - ends[0]))
        self._extent = float(np.linalg.norm(extents[watched])) or 1.0
        max_lag = as_positive(max_lag, _USUAL_MAX_LAG * self._extent, "max_lag")
        self._state[loops.VIGILANCE, watched] = max_lag**-2

        # Compile now, and not inside the control loop. An unusable goal leaves the state alone.
        unusable, scratch = np.full(1, np.nan), np.empty(self._shape)
        loops.advance(self._plan, self._state, self._clock, unusable, _ABSENT, scratch)

    @property
    def progress(self) -> float:
        """The share of the motion that is done, from 0 to 1."""
        return min(float(self._clock[loops.PHASE]), 1.0)

    @property
    def done(self) -> bool:
        """Whether the motion is over, and has come to rest at its goal."""
        overtime = self._clock[loops.PHASE] - 1
        if overtime < -1e-9:
            return False
        brake = self._clock[loops.BRAKE]
        coasting = self._plan[0][1, -1] * np.exp(-brake * overtime) * (1 + brake * overtime)
        left = np.abs([coasting, *self._state[loops.ERROR : loops.MEMORY + 1]]).max()
        return bool(left < _SETTLED * self._extent)

    def step(
        self, goal: ArrayLike | None = None, measured: ArrayLike | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Advance by dt, and return the (D,) position, velocity and acceleration to command.

        Args:
            goal: (D,) where to end from now on. Even if it jumps, acceleration does not.
            measured: (D,) where the robot is. The further that is from the last command, the
                slower the phase runs, and at `max_lag` it waits.
        """
        command = np.empty(self._shape)
        try:
            stepped = loops.advance(
                self._plan,
                self._state,
                self._clock,
                _ABSENT if goal is None else np.array(goal, np.float64).ravel(),
                _ABSENT if measured is None else np.array(measured, np.float64).ravel(),
                command,
            )
        except (TypeError, ValueError):
            stepped = False
        if not stepped:
            # The checks that can name the cause are too slow to make at every step.
            for what, point in (("goal", goal), ("measured", measured)):
                self._warp.check_turns(as_point(point, self._warp.ends[0], what)[None], what)
        return command[0], command[1], command[2]

    def avoid(self, obstacles: Sequence[Obstacle]) -> None:
        """Steer round these obstacles from now on, in place of any earlier ones."""
        room = self._shape[1] - self._warp.quaternions.size
        centres = [as_floats(each.centre, "An obstacle's centre").ravel() for each in obstacles]
        radii = [as_positive(each.radius, 0.0, "An obstacle's radius") for each in obstacles]
        sizes = {len(centre) for centre in centres}
        if len(sizes) > 1 or not all(2 <= size <= room for size in sizes):
            raise KinemeError(
                f"Obstacles need centres of one length, from 2 up to the motion's {room} position "
                f"channels, not {sorted(sizes)}."
            )
        spheres = np.column_stack([centres, _MARGIN * np.array(radii)])
        self._plan = (*self._plan[:5], spheres)

    def run(self) -> Trajectory:
        """Step from the start until the motion is `done`, which a detour can delay."""
        if self._clock[loops.PHASE] > 0:
            raise KinemeError("This stepper has already moved. Make a new one to run.")
        steps = _MOST_DURATIONS / self._clock[loops.STEP]
        if steps > MOST_STEPS:
            raise KinemeError(f"This could take more than {MOST_STEPS:,} steps. Use a larger dt.")
        self._refuse_contact(
            self._state[[loops.START, loops.GOAL]], "The start or the goal lies in"
        )
        commands = [tuple(self._opening[0, :, 0])]
        while not self.done:
            if len(commands) > steps + 1:
                raise KinemeError("The obstacles block the way to the goal. Move or shrink them.")
            commands.append(self.step())
        motion = np.array(commands).swapaxes(0, 1).copy()
        self._refuse_contact(motion[0], "The motion cannot keep out of")
        times = np.arange(len(commands), dtype=np.float64) * self._dt
        return Trajectory(times, motion[0], motion[1], motion[2])

    def _refuse_contact(self, points: Floats, problem: str) -> None:
        for index, (*centre, radius) in enumerate(self._plan[5]):
            if np.linalg.norm(points[:, : len(centre)] - centre, axis=1).min() < radius / _MARGIN:
                raise KinemeError(f"{problem} obstacle {index}. Move or shrink it.")
