"""The report, used in headless Chromium."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from kineme import Segment
from kineme.cli import main
from kineme.formats import Skipped, read_segments, write_segments, write_table
from kineme.report import renamed
from tests.report.conftest import CHANNELS, NAMES, cells, fitted, labelled, simulated


def learn(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["learn", *map(str, arguments)])
    assert not stop.value.code


def test_learn_honours_a_moved_cut_and_a_rename(reviewer, demos, tmp_path):
    data, out = tmp_path / "demos", tmp_path / "out"
    for demo in demos:
        columns = [demo.times, *demo.values.T]
        write_table(data / f"{demo.name}.csv", ["time", *demo.channel_names], columns)
    learn(data, "-o", out)
    before = read_segments(out / "segments.csv")
    first, second, *_ = (segment for segment in before if segment.demo == "demo_2")

    page = reviewer.open((out / "report.html").read_text(encoding="utf-8"))
    reviewer.choose("demo_2")
    reviewer.drag(1, (first.stop - 9) / 199)
    reviewer.rename(page.locator("#ribbon b").nth(1).inner_text(), "=move, fast")
    learn(data, "-o", out, "--examples", reviewer.download())

    after = read_segments(out / "segments.csv")
    corrected = [(s.start, s.skill) for s in after if s.demo == "demo_2"]
    assert corrected[:2] == [(0, first.skill), (first.stop - 9, "=move, fast")]
    assert {s.demo for s in after if s.skill == "=move, fast"} == {demo.name for demo in demos}
    assert second.skill not in {s.skill for s in after}


def test_cuts_are_added_moved_and_removed_and_skills_changed(reviewer, report):
    page = reviewer.open(report())
    reviewer.choose("demo_3")
    page.mouse.dblclick(*reviewer.point(100 / 199))
    page.once("dialog", lambda dialog: dialog.accept("lower"))
    page.get_by_label("Skill of the segment").select_option(label="New skill…")
    page.get_by_role("slider", name="Cut 1").press("Shift+ArrowLeft")
    page.keyboard.press("ArrowRight")
    assert reviewer.labels() == [
        ("demo_3", 0, 51, "reach"),
        ("demo_3", 51, 100, "carry"),
        ("demo_3", 100, 140, "lower"),
        ("demo_3", 140, 200, "retreat"),
    ]

    page.get_by_role("slider", name="Cut 3").press("Delete")
    reviewer.drag(1, 0.9)
    assert reviewer.labels() == [
        ("demo_3", 0, 99, "reach"),
        ("demo_3", 99, 100, "carry"),
        ("demo_3", 100, 200, "retreat"),
    ]

    # A skill that was edited away does not come back from another demonstration.
    page.get_by_role("button", name="Join with previous").click()
    assert reviewer.labels() == [("demo_3", 0, 100, "reach"), ("demo_3", 100, 200, "retreat")]
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("slider")).to_have_count(2)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#status")).to_be_empty()


def test_a_rename_alone_marks_one_segment_of_each_skill(reviewer, report):
    reviewer.open(renamed(report(), {"reach": "approach"}))
    reviewer.rename("B", "move")
    expected = [(0, 60, "approach"), (60, 140, "move"), (140, 200, "retreat")]
    assert [label[1:] for label in reviewer.labels()] == expected


def test_earlier_examples_stay_unless_their_demonstration_is_pinned_again(reviewer, report):
    examples = [Segment("demo_0", 70, 90, "carry"), Segment("demo_4", 0, 10, "reach")]
    page = reviewer.open(report(examples=examples))
    reviewer.choose("demo_4")
    page.get_by_role("button", name="Confirm").click()
    reviewer.rename("B", "move")
    assert reviewer.labels() == [
        ("demo_4", 0, 60, "reach"),
        ("demo_4", 60, 140, "move"),
        ("demo_4", 140, 200, "retreat"),
        ("demo_0", 70, 90, "move"),
    ]


def test_cuts_are_data_rows_in_a_thinned_recording_with_an_uneven_clock(reviewer, report):
    demo = simulated("long", 0, rows=100_000)
    demo = replace(demo, times=demo.times**2)
    page = reviewer.open(report([demo]))
    page.mouse.move(reviewer.point(0.05)[0], reviewer.point(0)[1] + 120)
    page.mouse.down()
    page.mouse.move(reviewer.point(0.25)[0], reviewer.point(0)[1] + 120, steps=3)
    page.mouse.up()
    expect(page.locator(".cut")).to_have_count(1)
    reviewer.drag(1, 0.55)
    assert demo.times[reviewer.labels()[0][2]] == pytest.approx(16, abs=0.25)
    page.get_by_label("Scroll through time").press("End")
    expect(page.locator("#ribbon")).to_have_text("Cretreat")
    page.get_by_role("button", name="Zoom out").click()
    expect(page.locator(".cut")).to_have_count(2)


def test_names_stay_text(reviewer, report, demos, skills, tmp_path):
    tag = "</script><img src=x>&amp;%{y}"
    names = tag, "=1+1", '\'-"é", 1'
    channels = (replace(CHANNELS[0], name="<b>x</b>&lt;%{y}$a$"), *CHANNELS[1:])
    demo = replace(demos[0], name=f"@{tag}", task=tag, channels=channels)
    skills = [replace(skill, channels=channels) for skill in skills]
    html = report([demo], names=names, skills=skills, skipped=[Skipped(tag, "short")], notes=[tag])
    page = reviewer.open(html)
    page.get_by_role("button", name="Confirm").click()
    page.locator("#skill-table button").first.click()

    expect(page.locator("#skill-name")).to_have_text(tag)
    expect(page.locator("#demo-name")).to_have_text(demo.name)
    expect(page.locator("#notes li")).to_have_text([f"{tag}: short", tag])
    expect(page.locator("#charts .legendtext").first).to_have_text(channels[0].name)
    expect(page.locator("#skill-channels .annotation-text").first).to_have_text(channels[0].name)
    expect(page.locator("img")).to_have_count(0)

    write_segments([labelled(demo, names)], tmp_path / "segments.csv")
    assert reviewer.labels() == cells(tmp_path / "segments.csv")
    read = read_segments(tmp_path / "labels.csv")
    assert [(s.demo, s.skill) for s in read] == [(demo.name, name) for name in names]


def test_many_timelines_are_sorted_searched_and_paged(reviewer, report, demos):
    many = [replace(demos[0], name=f"episode_{n:03}") for n in range(200)]
    labellings = [labelled(demo, unusual=n % 150 / 10) for n, demo in enumerate(many)]
    page = reviewer.open(report(many[:3], labellings))
    expect(page.locator(".row").first).to_contain_text("episode_149")
    expect(page.locator(".row").first.locator(".track")).to_have_text("ABC")
    expect(page.locator(".row .score").first).to_have_text("▲ 14.9")
    page.get_by_label("Order of the timelines").select_option("recorded")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".row").first).to_contain_text("episode_060")
    page.get_by_label("Find by name").fill("_199")
    page.locator(".row").click()
    expect(page.locator("#no-signals")).to_be_visible()


def test_an_scdmp_shows_criticality_and_centres(reviewer, report, demos):
    page = reviewer.open(report(skills=fitted(demos, "scdmp")))
    page.locator("#skill-table button", has_text=NAMES[1]).click()
    expect(page.locator("#skill-channels")).to_contain_text("basis centres")
    expect(page.locator("#skill-path .colorbar")).to_contain_text("criticality")
