"""How well the skills found agree with reference labels, beside the peers at their best."""

import csv
import itertools
import logging
from collections import Counter
from dataclasses import replace
from importlib import import_module
from unittest import mock

import numpy as np
import ruptures
from hmmlearn.hmm import GaussianHMM
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score

import kineme
from benchmarks.harness import DATA, table
from benchmarks.tasks import TASKS, simulate
from kineme.core.arrays import interpolate
from kineme.discovery import METHODS, discover, evaluate
from kineme.formats import read_segments

MODES = ["`--skills`", "No options", "First example"]
UNSEEN_SEEDS = (1001, 1002, 1003)
CHANGES = {
    "No price on variants": ("plausibility", {"PRESENCE_PRICE": 0, "RIVALRY_PRICE": 0}),
    "No price on swings and segments": ("plausibility", {"SWING_PRICE": 0, "SEGMENT_PRICE": 0}),
    "Cuts cost the same everywhere": ("features", {"CUT_COST": 2.5, "MOVING_CUT_COST": 0}),
    "Pauses count in full": ("features", {"PAUSE_WEIGHT": 1}),
    "No outlying frames": ("chains", {"TOLERANCE": 1e3}),
    "One Gaussian per skill": ("chains", {"COHERENCE": 1}),
    "No usual order": ("chains", {"ORDER_WEIGHT": 0}),
    "Frames a sixth shorter": ("signals", {"FRAMES_PER_DEMO": 144}),
    "Frames a fifth longer": ("signals", {"FRAMES_PER_DEMO": 100}),
}


def found(demos, **options):
    model = discover(demos, **options)
    return [s for demo in demos for s in model.label(demo, options.get("examples", ())).segments]


def count(truth):
    return len({segment.skill for segment in truth})


def taught_by(teacher, demos, truth):
    """F1 of the rest, with one demonstration marked. A lone one has three segments marked."""
    example = [s for s in truth if s.demo == teacher.name] if len(demos) > 1 else truth[:3]
    taught = found(demos, skills=count(truth), examples=example)
    if len(demos) == 1:
        taught = [segment for segment in taught if segment.stop > example[-1].stop]
    return evaluate([s for s in truth if s not in example], taught)["f1"]


def three_modes(demos, truth):
    """F1 with the count given, with nothing given, and with the first demonstration marked."""
    return [
        evaluate(truth, found(demos, skills=count(truth)))["f1"],
        evaluate(truth, found(demos))["f1"],
        taught_by(demos[0], demos, truth),
    ]


def any_example(demos, truth):
    return np.mean([taught_by(teacher, demos, truth) for teacher in demos])


def from_labels(demos, labels, stride):
    segments = []
    for demo, own in zip(demos, labels, strict=True):
        starts = np.flatnonzero(np.diff(own, prepend=-1))
        rows = [*(starts * stride), len(demo)]
        segments += [
            kineme.Segment(demo.name, rows[i], rows[i + 1], str(own[start]))
            for i, start in enumerate(starts)
        ]
    return segments


def with_ruptures(signals, skills, penalty):
    search = ruptures.KernelCPD("linear")
    edges = [[0, *search.fit_predict(x, pen=penalty * x.shape[1])] for x in signals]
    means = [
        [x[a:b].mean(axis=0) for a, b in itertools.pairwise(own)]
        for x, own in zip(signals, edges, strict=True)
    ]
    pooled = np.vstack(means)
    clusters = KMeans(min(skills, len(pooled)), n_init=10, random_state=0).fit(pooled)
    return [np.repeat(clusters.predict(m), np.diff(e)) for m, e in zip(means, edges, strict=True)]


def with_hmmlearn(signals, skills, covariance):
    model = GaussianHMM(skills, covariance, n_iter=50, random_state=0)
    model.fit(np.vstack(signals), [len(x) for x in signals])
    return [model.predict(x) for x in signals]


def peers(demos, truth):
    """F1 of equal slices, and of each peer with the settings that the labels favour."""
    skills, stride = count(truth), max(sum(map(len, demos)) // (40 * len(truth)), 1)
    positions = [demo.values[::stride] for demo in demos]
    velocities = [np.gradient(x, axis=0) for x in positions]
    both = [np.hstack(pair) for pair in zip(positions, velocities, strict=True)]
    inputs = []
    for signals in (positions, velocities, both):
        pooled = np.vstack(signals)
        inputs.append([(x - pooled.mean(axis=0)) / (pooled.std(axis=0) + 1e-12) for x in signals])

    def best(labellings):
        return max(evaluate(truth, from_labels(demos, own, stride))["f1"] for own in labellings)

    return [
        best([[np.arange(len(x)) * skills // len(x) for x in positions]]),
        best(with_ruptures(x, skills, penalty) for x in inputs for penalty in (1, 3, 10, 30)),
        best(with_hmmlearn(x, skills, kind) for x in inputs for kind in ("diag", "full")),
    ]


def scores_table(title, header, scores):
    rows = [*scores.items(), ("**Mean**", np.mean(list(scores.values()), axis=0))]
    table(title, header, ([name, *(f"{x:.2f}" for x in row)] for name, row in rows))


def design_choices(real, ours):
    """Undo one choice at a time, and count how often four of the five sets still favour it."""
    simulated = [simulate(script, seed=UNSEEN_SEEDS[0]) for script in TASKS]
    defaults = np.mean(ours, axis=1)
    for change, (module, constants) in {"Defaults": ("chains", None), **CHANGES}.items():
        with mock.patch.dict(vars(import_module(f"kineme.discovery.{module}")), constants or {}):
            scores = np.array([three_modes(*each) for each in real])
            elsewhere = np.mean([three_modes(*each) for each in simulated])
        gain = defaults - scores.mean(axis=1)
        kept = f"{np.sum(gain.sum() - gain > 0)} of {len(real)}" if constants else ""
        yield [change, *(f"{x:.2f}" for x in [*scores.mean(axis=0), elsewhere]), kept]


def gripper_events():
    demos = kineme.read(DATA / "recordings" / "lerobot3_piper")
    model = discover(demos)
    segments = {demo.name: model.label(demo).segments for demo in demos}
    times = {demo.name: demo.times for demo in demos}
    near, middles = [], Counter()
    with (DATA / "recordings" / "lerobot3_piper_events.csv").open() as file:
        for event in csv.DictReader(file):
            own, rows = segments[event["demo"]], [int(event["grasp"]), int(event["release"])]
            cuts = np.array([segment.start_time for segment in own[1:]])
            near.append(all(abs(cuts - times[event["demo"]][row]).min() <= 0.5 for row in rows))
            middles.update(s.skill for s in own if s.start <= sum(rows) // 2 < s.stop)
    yield ["Episodes cut within 0.5 s of both grasp and release", f"{sum(near)} of {len(near)}"]
    yield ["Carries whose middle has the same skill", f"{max(middles.values())} of {len(near)}"]
    yield ["Segments in the median episode", f"{np.median([*map(len, segments.values())]):g}"]


def resampled(demo, rate):
    times = np.arange(0, demo.duration, 1 / rate)
    return replace(demo, times=times, values=interpolate(times, demo.times, demo.values))


def rate_agreement(demos):
    slow, fast = (found([resampled(demo, rate) for demo in demos]) for rate in (30, 500))
    if [(s.demo, s.skill) for s in slow] != [(s.demo, s.skill) for s in fast]:
        return ["no", ""]
    gaps = [abs(a.start_time - b.start_time) for a, b in zip(slow, fast, strict=True)]
    return ["yes", f"{30 * max(gaps):.1f}"]


def confidence_and_streaming(real):
    right, confidence, settled, current = [], [], [], []
    for demos, truth in real:
        model = discover(demos, skills=count(truth))
        for demo in demos:
            segments, stream, guesses, online = model.label(demo).segments, model.online(), [], []
            marks = [mark for mark in truth if mark.demo == demo.name]
            for s in segments:
                shared = [min(s.stop, m.stop) - max(s.start, m.start) for m in marks]
                joint = [max(s.stop, m.stop) - min(s.start, m.start) for m in marks]
                right.append(max(np.divide(shared, joint)) >= 0.5)
                confidence.append(s.confidence)
            for time, values in zip(demo.times, demo.values, strict=True):
                online += stream.push(time, values)
                guesses.append(stream.skill)
            offline, online = (
                np.repeat([s.skill for s in own], [s.stop - s.start for s in own])
                for own in (segments, online + stream.finish())
            )
            settled.append(np.mean(online == offline))
            current.append(np.mean(np.array(guesses) == offline))
    auc = roc_auc_score(right, confidence)
    yield ["Confidence ranks a well-placed segment above another (AUC)", f"{auc:.2f}"]
    yield ["Rows where the stream's settled skill equals `label`", f"{np.mean(settled):.0%}"]
    yield ["Rows where the stream's current skill equals `label`", f"{np.mean(current):.0%}"]


def main():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    real = {
        folder.name: (kineme.read(folder / "demos"), read_segments(folder / "labels.csv"))
        for folder in sorted((DATA / "labelled").iterdir())
    }
    ours = {name: three_modes(*each) for name, each in real.items()}
    scores_table(
        "Segment F1 on the labelled sets",
        ["Set", "Equal slices", "ruptures + k-means", "hmmlearn", *MODES, "Any example"],
        {name: [*peers(*each), *ours[name], any_example(*each)] for name, each in real.items()},
    )
    scores_table(
        "Segment F1 on simulated tasks",
        ["Task", *MODES],
        {
            script.__name__: np.mean(
                [three_modes(*simulate(script, seed=seed)) for seed in UNSEEN_SEEDS], axis=0
            )
            for script in TASKS
        },
    )

    def mean_f1(method):
        runs = [(t, found(d, skills=count(t), method=method)) for d, t in real.values()]
        return f"{np.mean([evaluate(*run)['f1'] for run in runs]):.2f}"

    table("Mean F1 of each method, with `--skills`", METHODS, [list(map(mean_f1, METHODS))])
    table("The Piper episodes, with no options", ["Measure", "Result"], gripper_events())
    table(
        "Confidence and streaming", ["Measure", "Result"], confidence_and_streaming(real.values())
    )
    table(
        "The same set at 30 Hz and at 500 Hz, with no options",
        ["Set", "Same segments", "Largest shift of a cut, in rows at 30 Hz"],
        ([name, *rate_agreement(demos)] for name, (demos, _) in real.items()),
    )
    table(
        "Design choices",
        ["Change", *MODES, "Simulated", "Default wins, one set left out"],
        design_choices(list(real.values()), list(ours.values())),
    )


if __name__ == "__main__":
    main()
