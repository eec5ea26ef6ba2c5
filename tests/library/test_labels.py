import pytest

from kineme import KinemeError, Labelling, Segment
from kineme.formats import read_labellings
from kineme.library import Labels

A = Labelling("a", (Segment("a", 0, 4, "x", 0, 0.5, 0.25), Segment("a", 4, 9, "y", 0.5, 1)), 2.5)
B = Labelling("b", (Segment("b", 0, 7, "y", 0, 2),))
LABELS = Labels.join(
    [
        Labels.pack("xy", [A], {}, {"Assumed 30 Hz.": ["a"]}),
        Labels.pack("xy", [], {"c": "It is empty."}, {}),
        Labels.pack("xy", [B], {}, {"Filled a gap.": ["b"], "Assumed 30 Hz.": ["b"]}),
    ]
)


def test_labellings_come_back_by_place_and_by_name():
    assert list(LABELS) == LABELS[:] == [A, B]
    assert (LABELS[-1], LABELS["a"]) == (B, A)
    assert LABELS.segments == [*A.segments, *B.segments]
    assert ["a" in LABELS, B in LABELS, "c" in LABELS] == [True, True, False]
    assert (LABELS.showing("x"), LABELS.showing("y")) == (["a"], ["a", "b"])


def test_a_skipped_demonstration_has_a_reason_and_no_labels():
    assert LABELS.skipped == {"c": "It is empty."}
    with pytest.raises(KinemeError, match="no labelled demonstration 'c'"):
        LABELS["c"]


def test_each_note_appears_once():
    assert LABELS.notes == ["Assumed 30 Hz.", "b: Filled a gap."]


def test_many_notes_are_cut_short():
    notes = Labels.pack("xy", [A, B], {}, {f"Note {n}.": ["a"] for n in range(50)}).notes
    assert len(notes) == 11
    assert "40 more" in notes[-1]


def test_saved_labels_read_back_and_score_perfectly(tmp_path):
    LABELS.save(tmp_path / "labels.csv")
    assert read_labellings(tmp_path / "labels.csv") == [A, B]
    assert LABELS.renamed({"x": "z"}).score(tmp_path / "labels.csv")["f1"] == 1
