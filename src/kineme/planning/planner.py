"""Choose a sequence of skills, and turn it into one trajectory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from kineme.core.angles import rewound, whole_turns
from kineme.core.archive import stored
from kineme.core.arrays import Floats
from kineme.core.channels import Role, groups
from kineme.core.errors import KinemeError
from kineme.core.records import Demonstration, Labelling, Trajectory
from kineme.planning.anatomy import Anatomy
from kineme.planning.approach import lined_up
from kineme.planning.draft import Draft
from kineme.planning.envelope import Envelope
from kineme.planning.graph import SkillGraph, learn_graph
from kineme.planning.request import Scene, Step, Values, positive
from kineme.planning.routes import Routes
from kineme.planning.stage import Stage
from kineme.planning.surfaces import Surfaces
from kineme.planning.uses import Use, bare_use, learn_uses
from kineme.skills import Skill
from kineme.skills.chart import Chart

DISAGREE = (
    "The scene and the goals move the hand's pose. The joint columns follow it only with a robot "
    "model (--robot)."
)
_THERE = 0.03  # Share of the demonstrated range.
_USUAL_PLACE = 0.25


@stored("planner")
@dataclass(frozen=True, eq=False)
class Planner:
    """Skills, and what the demonstrations showed about putting them together.

    Attributes:
        skills: The skills, in the order of the graph's names.
        graph: Which follows which.
        uses: One for each step of the usual sequence, then one for each other skill.
        envelope: How far and how fast the demonstrations went.
        chart: Lifts recorded rows to those of the uses and the envelope.
    """

    skills: tuple[Skill, ...]
    graph: SkillGraph
    uses: tuple[Use, ...]
    envelope: Envelope
    chart: Chart

    def plan(
        self,
        sequence: Sequence[str | Step] | None = None,
        *,
        scene: Scene | None = None,
        goals: Mapping[str, Values | ArrayLike] | None = None,
        to: str | None = None,
        after: str | None = None,
        rate: float | None = None,
    ) -> Trajectory:
        """Return one trajectory through a sequence of skills, from rest to rest.

        Args:
            sequence: Skills' names, or steps. By default, the most usual sequence.
            scene: Where the objects and the robot are. By default, where they usually were.
            goals: Where skills end, by name: values by channel name, or a row of all channels.
            to: In place of a sequence, the skill to get to by the likeliest route.
            after: The skill that the robot has just done. Without it, a route starts with the
                skill that begins nearest to the scene's state.
            rate: Rows per second. By default, as recorded.
        """
        scene = scene or Scene()
        rate = self.envelope.rate if rate is None else positive(rate, "The rate")
        stage = Stage(self._anatomy, self.envelope, self.uses[0].start.row, scene)
        state = stage.columns(scene.state)
        done = [] if after is None else [after]
        for name in (*done, *(goals or {}), *([] if to is None else [to])):
            self.graph.index(name)
        if to is None:
            steps = self._steps(self.graph.usual if sequence is None else sequence)
            places = self._routes.places([*done, *(str(s.skill) for s in steps)])[len(done) :]
        elif sequence is None:
            places = self._routes.to(to, after, partial(self._distance, stage, state))
            steps = [Step(self.uses[place].skill) for place in places]
        else:
            raise KinemeError("Give either a sequence or a skill to get to, not both.")

        names = [self.uses[place].skill for place in places]
        for name, goal in (goals or {}).items():
            if name not in names:
                raise KinemeError(f"{name!r} has a goal, but is not in the sequence.")
            steps = [replace(step, goal=goal) if step.skill == name else step for step in steps]
        stage.refuse_unheeded(self.uses, steps)

        draft = self._draft(steps, places, stage, state)
        new = [pair for pair in pairwise(done + names) if not self.graph.demonstrated(*pair)]
        notes = [f"Going from {a!r} to {b!r} was never demonstrated." for a, b in new]
        notes += [DISAGREE] if self._moves_pose_alone(steps, scene) else []
        winding = self.chart.usual.copy()
        winding[list(state)] = list(state.values())
        return draft.sample(rate, notes, winding)

    def tied_to(self, skill: str) -> tuple[str, ...]:
        """Return the objects that a skill's end, or a grasp or release in it, is tied to."""
        self.graph.index(skill)
        legs = (leg for use in self.uses if use.skill == skill and not use.idle for leg in use.legs)
        return tuple(dict.fromkeys(tie.object for leg in legs for tie in leg.end.ties))

    def renamed(self, names: Mapping[str, str]) -> "Planner":
        """Return the planner with some skills under new names."""
        new = {name: names.get(name, name) for name in self.graph.names}
        usual = tuple(new[name] for name in self.graph.usual)
        return replace(
            self,
            skills=tuple(replace(skill, name=new[skill.name]) for skill in self.skills),
            graph=replace(self.graph, names=tuple(new.values()), usual=usual),
            uses=tuple(replace(use, skill=new[use.skill]) for use in self.uses),
        )

    @cached_property
    def _anatomy(self) -> Anatomy:
        return Anatomy(self.chart)

    @cached_property
    def _routes(self) -> Routes:
        return Routes(self.graph, self.uses)

    @cached_property
    def _surfaces(self) -> Surfaces:
        return Surfaces.of(self._anatomy, self.envelope, self.uses)

    def _steps(self, sequence: Sequence[str | Step]) -> list[Step]:
        """Return steps that each name a known skill."""
        steps = []
        for item in [sequence] if isinstance(sequence, str) else sequence:
            step = item if isinstance(item, Step) else Step(item)
            if step.skill is not None:
                self.graph.index(step.skill)
                steps.append(step)
            elif step.via or any(v is not None for v in (step.goal, step.duration, step.cycles)):
                raise KinemeError("A step with a goal, via, duration or cycles must name a skill.")
            else:
                steps += [replace(step, skill=name) for name in self.graph.usual]
        if not steps:
            raise KinemeError("The sequence is empty. Name at least one skill.")
        return steps

    def _draft(
        self, steps: list[Step], places: list[int], stage: Stage, state: dict[int, float]
    ) -> Draft:
        """Work out the steps in turn. A refusal names its step."""
        number, uses, goals = 0, [self.uses[place] for place in places], []
        try:
            first = self._entry(stage, state, uses[0], steps[0])[1]
            usual = self._start(uses[0], first, steps[0], stage)
            start = stage.set(usual, state)
            self._refuse_whole_turns(start, usual)
            draft = Draft(self._anatomy, self._surfaces, stage, start)
            for number in range(len(steps)):
                goals.append(draft.values(steps[number].goal))
            aims = lined_up(uses, goals, self._anatomy, self._surfaces)
            for number, (step, place, use) in enumerate(zip(steps, places, uses, strict=True)):
                skill = use.variant or self.skills[self.graph.index(use.skill)]
                if number:
                    follows = self._routes.follows(places[number - 1], place)
                else:  # A rhythm with a place of its own is not made wherever the robot stands.
                    placed = use.start.ties or not use.legs[0].relative
                    follows = not (skill.periodic and state and placed and step.goal is None)
                draft.add(step, skill, use, follows, goals[number], aims[number], first)
                first = 0
        except KinemeError as error:
            raise KinemeError(f"Step {number + 1} ({steps[number].skill}): {error}") from error
        return draft

    def _start(self, use: Use, leg: int, step: Step, stage: Stage) -> Floats:
        """Return the row from which a leg of a use usually starts in a scene."""
        anchor, grips = use.before(leg)
        row = anchor.row.copy()
        stage.check(step)
        stage.tie(row, anchor, step)
        stage.show(row)
        for gripper, grip in zip(self._anatomy.grippers, grips, strict=True):
            row[gripper.columns] = grip.levels
        return row

    def _refuse_whole_turns(self, start: Floats, usual: Floats) -> None:
        """Refuse a state from which a joint would spin round, only to undo a wrapped reading."""
        turns = whole_turns(start[None], usual[None], groups(self._anatomy.channels))
        for column in np.flatnonzero(turns * self.envelope.beyond(start)):
            raise KinemeError(
                f"{self._anatomy.channels[column].name!r} is at {start[column]:g}, a whole turn "
                f"from its usual {usual[column]:g}. If the joint turns freely, give "
                f"{(start - turns)[column]:g}. Otherwise turn it back first."
            )

    def _distance(self, stage: Stage, state: dict[int, float], place: int) -> float:
        return self._entry(stage, state, self.uses[place], Step())[0]

    def _entry(
        self, stage: Stage, state: dict[int, float], use: Use, step: Step
    ) -> tuple[float, int]:
        """Return how far a state is from a use, grippers included, and the leg to begin with.

        That is the first leg, unless the state shows that a gripper has switched since, and lies
        just where it did so. A step with a goal or via points is planned whole.
        """
        if not state:
            return 0.0, 0
        weights = self.envelope.weights.copy()
        for gripper in self._anatomy.grippers:
            ranges = (self.envelope.high - self.envelope.low)[gripper.columns]
            if self.envelope.switches[gripper.columns].any():
                weights[gripper.columns] = 1 / np.where(ranges > 0, ranges, np.inf)
        entries = []
        for leg in range(len(use.legs) if step.goal is None and not step.via else 1):
            start = self._start(use, leg, step, stage.aside())
            move = stage.towards(start, state)
            gap = np.linalg.norm(move * weights)
            # An object in the hand is beside it anywhere, so its usual place counts a little too.
            shift = (self._anatomy.near(use.before(leg)[0].row, start) - start) * weights
            if not leg or gap < _THERE:
                entries.append((float(gap + _USUAL_PLACE * np.linalg.norm(shift)), leg))
            if not leg and not self.envelope.is_switch(move):
                break
        return min(entries)

    def _moves_pose_alone(self, steps: list[Step], scene: Scene) -> bool:
        """Tell whether a request moves a hand's pose and leaves the recorded joints behind."""
        roles = {channel.name: channel.role for channel in self._anatomy.channels}
        points = [scene.state, *(at for step in steps for at in (step.goal, *step.via.values()))]
        named = [{roles[name] for name in at} for at in points if isinstance(at, Mapping)]
        posed = any(Role.JOINT not in at and at & {Role.POSITION, Role.ORIENTATION} for at in named)
        tied = bool(scene.objects) or any(step.objects or step.offsets for step in steps)
        return Role.JOINT in roles.values() and (posed or tied)


def learn_planner(
    skills: Sequence[Skill], demos: Sequence[Demonstration], labellings: Sequence[Labelling]
) -> Planner:
    """Learn how skills fit together.

    Args:
        skills: Every skill that the labellings name.
        demos: The demonstrations, or a sample of them.
        labellings: Those of all the demonstrations, matched to `demos` by name.
    """
    turning = any(channel.role is Role.OBJECT_ORIENTATION for channel in skills[0].channels)
    chart = Chart.of(demos, everywhere=turning)
    anatomy, demos = Anatomy(chart), [chart.lift_demo(demo) for demo in demos]
    paths = [anatomy.aligned(demo.values, demos[0].values[0]) for demo in demos]
    paths = rewound(paths, groups(chart.channels))
    demos = [replace(demo, values=path) for demo, path in zip(demos, paths, strict=True)]
    by_name = {demo.name: demo for demo in demos}
    graph = learn_graph([skill.name for skill in skills], labellings, by_name)
    labelled = [(by_name[labels.demo], labels) for labels in labellings if labels.demo in by_name]
    envelope = Envelope.of(anatomy, demos)
    uses = learn_uses(anatomy, envelope, skills, labelled, graph.usual)
    unseen = [skill for skill in skills if all(use.skill != skill.name for use in uses)]
    uses += tuple(bare_use(anatomy, skill) for skill in unseen)
    return Planner(tuple(skills), graph, uses, envelope, chart)
