from dataclasses import replace

import pytest

from benchmarks import tasks
from kineme.core.errors import KinemeError
from kineme.core.records import Segment
from kineme.discovery import discover, evaluate
from tests.discovery.labelling import rows, segments


@pytest.fixture(scope="module")
def pours():
    return tasks.simulate(tasks.pour, seed=7)


def test_names_and_granularity_carry_over(pours):
    demos, truth = pours
    # The user sees three steps where there are six strokes.
    coarse = [
        replace(first, stop=second.stop, skill=f"{first.skill} and {second.skill}")
        for first, second in zip(truth[::2], truth[1::2], strict=True)
    ]
    found = segments(demos, examples=coarse[:3])
    assert rows(found[:3]) == rows(coarse[:3])
    assert [s.skill for s in found] == [s.skill for s in coarse]
    assert evaluate(coarse, found)["f1"] == 1


def test_a_partial_example_names_one_skill_and_the_others_are_found(pours):
    demos, truth = pours
    found = segments(demos, skills=6, examples=[truth[2]])
    assert evaluate(truth, found)["f1"] > 0.9
    tilts = [s for s in found if s.skill == "tilt"]
    assert evaluate(truth[2::6], tilts)["f1"] == 1


def test_marks_are_kept_to_the_row(picks):
    demo = picks[0][0]
    marks = [
        Segment(demo.name, 0, 50, "a"),
        Segment(demo.name, 50, 51, "blink"),
        Segment(demo.name, 51, 120, "b"),
        Segment(demo.name, 120, len(demo), "b"),
    ]
    assert rows(segments(picks[0], examples=marks)[:4]) == rows(marks)


@pytest.mark.parametrize(
    ("marks", "options", "message"),
    [
        ([("take_00", 0, 10**6, "a")], {}, "within its"),
        ([("take_00", 9, 9, "a")], {}, "within its"),
        ([("take_00", 0, 20, "a"), ("take_00", 10, 30, "b")], {}, "overlaps"),
        ([("take00", 0, 20, "a")], {}, "Did you mean 'take_00'"),
        ([("take_00", 0, 20, "a"), ("take_00", 20, 40, "b")], {"skills": 1}, "name 2 skills"),
        ([("take_00", 0, 20, "a")], {"method": "hmm"}, "Only the joint method"),
    ],
)
def test_bad_examples_are_named(picks, marks, options, message):
    with pytest.raises(KinemeError, match=message):
        discover(picks[0], examples=[Segment(*mark) for mark in marks], **options)
