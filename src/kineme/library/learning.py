"""Learn a library: discover skills in a sample, label everything, then fit each skill's motion."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.progress import Progress, silent
from kineme.core.records import Demonstration, Segment
from kineme.discovery import METHODS, discover
from kineme.library import folder
from kineme.library.labelling import label_all
from kineme.library.labels import Labels, SegmentsLike, as_segments
from kineme.library.sample import draw, within_budget
from kineme.library.skill_library import Origin, SkillLibrary, given
from kineme.library.source import Held, Source
from kineme.library.workers import Workers
from kineme.planning import learn_planner
from kineme.skills import PRIMITIVES, Skill, fit_skill

if TYPE_CHECKING:
    from kineme.robot import Robot

_SELECTING = ("tasks", "episodes")
_DEMOS_OF_A_RARE_SKILL = 10


def learn(
    data: Any,
    skills: int | None = None,
    *,
    examples: SegmentsLike = (),
    method: str = "joint",
    primitive: str = "auto",
    robot: "Robot | None" = None,
    out: str | Path | None = None,
    report: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **reading: Any,
) -> SkillLibrary:
    """Find the skills in demonstrations, and fit a movement primitive to each.

    Args:
        data: Demonstrations, or anything that `kineme.read` takes. Paths are streamed.
        skills: How many skills to find, rest included. By default, kineme chooses.
        examples: A labels file, or segments, whose names and cuts to follow.
        method: How to find the skills; one of `kineme.discovery.METHODS`.
        primitive: The kind of primitive to fit; one of `kineme.skills.PRIMITIVES`.
        robot: Adds the tool's pose to recordings of joints, so that plans can follow objects.
        out: A folder to save into. A run that is stopped then resumes its labelling.
        report: Whether to write `report.html` there.
        jobs: The most processes to label with. By default, one per core.
        scheduler: The address of a Dask scheduler to label on instead.
        progress: Told how far the work is.
        **reading: Keywords of `kineme.read`.
    """
    for kind, name, valid in [("method", method, METHODS), ("primitive", primitive, PRIMITIVES)]:
        if name not in valid:
            raise UnknownNameError(kind, name, valid)
    if out is not None and Path(out).is_file():
        raise KinemeError(f"{out} is a file. Name a folder to write into.")
    workers, reading, taught = Workers(jobs, scheduler), given(reading), as_segments(examples)
    source = Source.of(data, **reading)
    sample = draw(source, taught, progress)
    demos = _Demos(source, {demo.name: demo for demo in sample.demos}, robot)
    posed = demos.fetch(demos.held)

    # The matrices are small, and one thread also rounds alike on every machine.
    with threadpool_limits(1):
        at_hand = [example for example in taught if example.demo in demos.held]
        model = discover(
            sample.demos, skills=skills, examples=at_hand, method=method, progress=progress
        )
        read_once = sample.whole and not scheduler
        labels = label_all(
            model,
            Source([Held(item) for item in sample.items]) if read_once else source,
            workers,
            progress,
            examples=taught,
            work=None if out is None else folder.work_folder(Path(out, folder.SEGMENTS)),
        )
        _check_honoured(taught, labels)
        posed = [demo for demo in posed if demo.name in labels]
        posed += demos.fetch(_showing_rare_skills(labels, demos.held))
        planner = learn_planner(_fit_skills(posed, labels, primitive, progress), posed, labels)

    kept = {key: value for key, value in reading.items() if key not in _SELECTING}
    inputs = [Path(examples)] if isinstance(examples, str | Path) else []
    origin = Origin(labels, demos.fetch, taught, [*source.paths, *inputs])
    library = SkillLibrary(model, planner, kept).with_origin(origin)
    if out is not None:
        progress("Saving", 0, 1)
        library.save(out, report=report)
        progress("Saving", 1, 1)
    return library


@dataclass(frozen=True)
class _Demos:
    """The demonstrations as skills and reports see them: with the tool's pose, given a robot."""

    source: Source
    held: dict[str, Demonstration]
    robot: "Robot | None"

    def fetch(self, names: Collection[str]) -> list[Demonstration]:
        """Return the named ones that are held, then as many others as memory allows."""
        demos = [self.held[name] for name in names if name in self.held]
        demos += within_budget(self.source.read([name for name in names if name not in self.held]))
        return [self.robot.with_pose(demo) for demo in demos] if self.robot else demos


def _check_honoured(examples: Iterable[Segment], labels: Labels) -> None:
    for name in (example.demo for example in examples if example.demo not in labels):
        if name in labels.skipped:
            raise KinemeError(f"The examples need {name}. {labels.skipped[name]}")
        raise UnknownNameError("demonstration", name, labels.demos)


def _showing_rare_skills(labels: Labels, sample: Collection[str]) -> list[str]:
    """Name a few demonstrations of each skill that the sample's labels lack."""
    showing = map(labels.showing, labels.skills)
    rare = (names for names in showing if not any(name in sample for name in names))
    return [*dict.fromkeys(name for names in rare for name in names[:_DEMOS_OF_A_RARE_SKILL])]


def _fit_skills(
    demos: Sequence[Demonstration], labels: Labels, primitive: str, progress: Progress
) -> list[Skill]:
    pieces: dict[str, list[Demonstration]] = {name: [] for name in labels.skills}
    for demo in demos:
        for segment in labels[demo.name].segments:
            pieces[segment.skill].append(demo.span(segment.start, segment.stop))
    used = [name for name in pieces if pieces[name]]
    skills: list[Skill] = []
    for name in used:
        progress("Fitting primitives", len(skills), len(used))
        skills.append(fit_skill(name, pieces[name], primitive=primitive))
    progress("Fitting primitives", len(used), len(used))
    return skills
