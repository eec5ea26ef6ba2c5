"""Libraries that releases saved, from the simulated example, still open and mean the same."""

import json
from pathlib import Path

import pytest

import kineme

RELEASED = Path(__file__).parent / "released"
DEMOS = Path(__file__).parents[2] / "examples" / "pick_and_place" / "demos"
CONTENTS = json.loads((RELEASED / "contents.json").read_text())


@pytest.mark.parametrize("name", CONTENTS)
def test_it_opens_labels_and_plans(name):
    library, saved = kineme.load(RELEASED / f"{name}.kineme"), CONTENTS[name]
    assert list(library.names) == list(saved["skills"])
    for skill, (kind, *centre) in zip(library.skills, saved["skills"].values(), strict=True):
        assert skill.kind == kind
        assert skill.rollout().positions.mean(axis=0)[:3] == pytest.approx(centre, abs=1e-3)
    cuts = [segment.start for segment in library.label(DEMOS)["demo_1"].segments]
    assert cuts == pytest.approx(saved["cuts"], abs=2)
    assert not library.plan().velocities[-1].any()
