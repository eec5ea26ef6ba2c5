import json
import re
from dataclasses import replace

import numpy as np

from kineme import Channel, Labelling
from kineme.report import renamed, worth_showing
from tests.report.conftest import fitted, labelled, simulated

LARGEST = 11e6


def embedded(html):
    return json.loads(re.search(r"const REPORT = (.*);</script>", html)[1])


def with_signals(html):
    return {demo["name"] for demo in embedded(html)["demos"] if "signals" in demo}


def test_of_many_demonstrations_it_shows_the_unusual_and_a_sample_and_counts_all(report, demos):
    usual = labelled(demos[0]).segments
    labellings = [
        Labelling(f"e{n}", tuple(replace(s, demo=f"e{n}") for s in usual), 9.0 * (n % 1000 == 7))
        for n in range(50_000)
    ]
    names = worth_showing(labellings)
    html = report([replace(demos[0], name=name) for name in names], labellings)

    assert len(html) < LARGEST
    assert with_signals(html) == set(names) >= {f"e{n}" for n in range(7, 50_000, 1000)}
    sampled = [int(name[1:]) for name in names if not name.endswith("007")]
    assert np.histogram(sampled, 5, (0, 50_000))[0].min() > 3
    for total in "50,000 demonstrations", "150,000 segments", "50 unusual demonstrations":
        assert total in html


def test_a_long_recording_stays_small(report):
    html = report([simulated("long", 0, rows=3_600_000)])
    assert len(html) < LARGEST
    assert embedded(html)["demos"][0]["rows"] == [0, 1_080_000, 2_520_000, 3_600_000]


def test_many_channels_stay_small_and_are_all_drawn(report, demos):
    channels = tuple(Channel(f"c{n}") for n in range(120))
    wide = replace(demos[0], values=np.tile(demos[0].values, 30), channels=channels)
    html = report([replace(wide, name=f"d{n}") for n in range(120)], skills=fitted([wide]))

    assert len(html) < LARGEST
    assert len(with_signals(html)) > 20
    lines = [line["name"] for panel in embedded(html)["panels"] for line in panel["figure"]["data"]]
    assert tuple(lines) == wide.channel_names


def test_renaming_a_page_equals_rendering_it_with_the_new_name(report):
    name = "</script>\\1"
    changed = renamed(report(), {"carry": name, "reach": "carry"})
    assert changed.splitlines() == report(names=("carry", name, "retreat")).splitlines()
