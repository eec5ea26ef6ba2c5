"""From demonstrations to a model of their skills."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kineme.core.arrays import Ints
from kineme.core.errors import KinemeError, UnknownNameError
from kineme.core.progress import Progress, silent
from kineme.core.records import Demonstration, Segment
from kineme.discovery import chains as C
from kineme.discovery.baselines import Baseline
from kineme.discovery.corpus import Corpus
from kineme.discovery.examples import pins_for
from kineme.discovery.features import Features, Track
from kineme.discovery.model import SkillModel, unfit
from kineme.discovery.names import name_skills
from kineme.discovery.search import MOST_SKILLS, search
from kineme.discovery.signals import Signals

METHODS = ("joint", "changepoints", "mixture", "hmm", "hsmm", "greedy")
SEARCH_FRAMES = 4_000
"""The search looks at about this many frames for each task. Its result is refined on all."""
_MOST_SEARCH_FRAMES = 24_000
_LONGEST_EXCERPT = 2_000


def discover(
    demos: Sequence[Demonstration],
    *,
    skills: int | None = None,
    examples: Sequence[Segment] = (),
    method: str = "joint",
    progress: Progress = silent,
) -> SkillModel:
    """Find the skills that the demonstrations share.

    Args:
        demos: Recordings with the same channels. Those too short to segment are left out.
        skills: How many to find, rest included. By default, as many as the data supports.
        examples: Segments that the user has marked. Their names and extent carry over.
        method: One of `METHODS`.
        progress: Told how far the search is.
    """
    given = tuple(dict.fromkeys(example.skill for example in examples))
    _check(demos, skills, examples, len(given), method)
    # An order that comes from the content keeps the result free of file names.
    usable = sorted(_usable(demos, 0.0), key=lambda demo: (demo.duration, len(demo)))
    signals = Signals.fit(usable)
    usable = _usable(usable, signals.step)
    frames = [signals.frames(demo) for demo in usable]
    features = Features.fit(frames)
    tracks = [features.track(each) for each in frames]
    pins = [
        pins_for(demo, [e for e in examples if e.demo == demo.name], given, signals.step, len(t.speed))
        for demo, t in zip(usable, tracks, strict=True)
    ]
    corpus = Corpus(tracks, pins, features.weights, len(given))

    baseline = None
    if method == "joint":
        budget = min(SEARCH_FRAMES * len({demo.task for demo in usable}), _MOST_SEARCH_FRAMES)
        states = _joint(corpus, budget, skills, progress)
    else:
        baseline = Baseline.fit(method, tracks, features.weights, skills)
        states = corpus.states(np.concatenate([baseline.labels(track) for track in tracks]))
    numbers = _by_time(corpus, states // C.LINKS)
    if baseline:
        # A cluster that nothing was assigned to stands for the first skill.
        baseline = replace(baseline, numbers=np.pad(numbers, (0, MOST_SKILLS)))
    states = numbers[states // C.LINKS] * C.LINKS + states % C.LINKS

    names = name_skills(corpus, states // C.LINKS, given)
    model = SkillModel(names, demos[0].channels, signals, features, corpus.chains(states))
    model = replace(model, baseline=baseline)
    misfits = np.array([model.explain(*pair)[2] for pair in zip(tracks, pins, strict=True)])
    middle = float(np.median(misfits))
    return replace(model, usual=(middle, max(1.48 * float(np.median(abs(misfits - middle))), 0.03)))


def _check(
    demos: Sequence[Demonstration],
    skills: int | None,
    examples: Sequence[Segment],
    named: int,
    method: str,
) -> None:
    if method not in METHODS:
        raise UnknownNameError("method", method, METHODS)
    if examples and method != "joint":
        raise KinemeError(f"Only the joint method learns from examples, not {method!r}.")
    if not 1 <= (max(named, 1) if skills is None else skills) <= MOST_SKILLS:
        raise KinemeError(f"There must be 1 to {MOST_SKILLS} skills, not {skills or named}.")
    if skills is not None and skills < named:
        raise KinemeError(f"The examples name {named} skills, more than the {skills} asked for.")
    known = {demo.name: demo for demo in demos}
    for example in examples:
        if example.demo not in known:
            raise UnknownNameError("demonstration", example.demo, known)


def _usable(demos: Sequence[Demonstration], step: float) -> list[Demonstration]:
    usable = [demo for demo in demos if not unfit(demo, step)]
    if not usable:
        raise KinemeError(unfit(demos[0], step) if demos else "There are no demonstrations.")
    return usable


def _joint(corpus: Corpus, budget: int, skills: int | None, progress: Progress) -> Ints:
    """Search an even sample of the frames, with all the marked ones, and refine on the whole."""
    edges = np.concatenate(
        [
            np.linspace(a, b, -((a - b) // _LONGEST_EXCERPT), endpoint=False, dtype=np.int64)
            for a, b in zip(corpus.bounds, corpus.bounds[1:], strict=False)
        ]
    )
    if len(corpus) <= budget:
        return search(corpus, skills, progress).states
    excerpts = np.split(np.arange(len(corpus)), edges[1:])
    wanted = max(len(excerpts) * budget // len(corpus), min(len(excerpts), 6))
    even = ((np.arange(wanted) + 0.5) * len(excerpts) / wanted).astype(np.int64)
    chosen = [e for i, e in enumerate(excerpts) if i in even or corpus.pins[e].max() >= 0]
    sample = Corpus(
        [Track(*(field[excerpt] for field in corpus.track)) for excerpt in chosen],
        [corpus.pins[excerpt] for excerpt in chosen],
        corpus.weights,
        corpus.known,
    )
    states = np.full(len(corpus), -1)
    states[np.concatenate(chosen)] = search(sample, skills, progress).states
    return corpus.refine(states, 6).states


def _by_time(corpus: Corpus, labels: Ints) -> Ints:
    """Return new numbers for the skills: the user's first, then by when they tend to happen."""
    phases = np.concatenate([np.arange(n) / n for n in np.diff(corpus.bounds)])
    frames = np.bincount(labels, minlength=corpus.known)
    when = np.bincount(labels, phases, corpus.known) / np.maximum(frames, 1) + 2 * (frames == 0)
    when[: corpus.known] = -1
    numbers = np.argsort(np.argsort(when, kind="stable"))
    return np.where((frames > 0) | (when < 0), numbers, 0)
