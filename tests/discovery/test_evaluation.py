import itertools
import runpy

import numpy as np
import pytest

from kineme.core.errors import KinemeError
from kineme.core.records import Segment
from kineme.discovery import evaluate


def random_segments(rng, skills):
    edges = {demo: [0, *sorted(rng.choice(range(1, 500), 5, False)), 500] for demo in "abc"}
    return [
        Segment(demo, int(start), int(stop), str(rng.integers(skills)))
        for demo in edges
        for start, stop in itertools.pairwise(edges[demo])
        if rng.random() < 0.85
    ]


def test_names_do_not_matter_and_a_spurious_cut_does():
    truth = [Segment("d", 0, 60, "a"), Segment("d", 60, 100, "b")]
    renamed = [Segment("d", 0, 60, "x"), Segment("d", 60, 100, "y")]
    assert evaluate(truth, renamed) == pytest.approx({"accuracy": 1, "nmi": 1, "ari": 1, "f1": 1})
    split = evaluate(truth, [Segment("d", 0, 10, "z"), Segment("d", 10, 60, "x"), renamed[1]])
    assert (split["accuracy"], split["f1"]) == (0.9, 0.8)


def test_a_labels_file_is_read(tmp_path):
    (tmp_path / "labels.csv").write_text("demo,start,stop,skill\nd,0,60,a\nd,60,100,b\n")
    assert evaluate(tmp_path / "labels.csv", [Segment("d", 0, 100, "x")])["accuracy"] == 0.6


def test_unrelated_files_are_refused():
    with pytest.raises(KinemeError, match="share no demonstration"):
        evaluate([Segment("d", 0, 5, "a")], [Segment("e", 0, 5, "a")])


def test_equals_the_reference_scorer(data):
    score = runpy.run_path(data.parent / "score.py")["score"]
    rng = np.random.default_rng(0)
    for _ in range(30):
        pair = random_segments(rng, 3), random_segments(rng, 4)
        spans = [
            {d: [(s.start, s.stop, s.skill) for s in own if s.demo == d] for d in "abc"}
            for own in pair
        ]
        assert evaluate(*pair) == pytest.approx(score(*spans))
