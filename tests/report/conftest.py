import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from kineme import Channel, Demonstration, Labelling, Role, Segment
from kineme.planning.graph import learn_graph
from kineme.report import render
from kineme.skills import fit_skill

CHANNELS = (
    *(Channel(axis, Role.POSITION, axis=axis) for axis in "xyz"),
    Channel("gripper", Role.GRIPPER),
)
NAMES = ("reach", "carry", "retreat")
CUTS = (0, 60, 140, 200)


def simulated(name, seed, rows=200):
    """Ten seconds of reaching, carrying and retreating."""
    rng = np.random.default_rng(seed)
    corners = np.array([[0, 0, 0.4], [0.3, 0.1, 0], [0.3, 0.5, 0.1], [0, 0.3, 0.5]])
    corners = corners + rng.normal(0, 0.01, corners.shape)
    times = np.arange(rows) * 10 / rows
    leg = np.interp(times, np.array(CUTS) / 20, range(4))
    eased = leg - np.sin(2 * np.pi * leg) / (2 * np.pi)
    path = [np.interp(eased, range(4), corner) for corner in corners.T]
    return Demonstration(name, times, np.column_stack([*path, leg // 1 != 1]), CHANNELS)


def labelled(demo, names=NAMES, unusual=0.0):
    rows = np.array(CUTS) * len(demo) // CUTS[-1]
    times = demo.times[np.minimum(rows, len(demo) - 1)]
    segments = map(Segment, [demo.name] * 3, rows, rows[1:], names, times, times[1:])
    return Labelling(demo.name, tuple(segments), unusual)


def fitted(demos, primitive="dmp"):
    spans = zip(*(labelled(demo).segments for demo in demos), strict=True)
    pieces = [[d.span(s.start, s.stop) for d, s in zip(demos, ss, strict=True)] for ss in spans]
    return [fit_skill(*pair, primitive=primitive) for pair in zip(NAMES, pieces, strict=True)]


def cells(path):
    """The first four cells of each label, as a spreadsheet would see them."""
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [(demo, int(start), int(stop), skill) for demo, start, stop, skill, *_ in rows]


@pytest.fixture(scope="session")
def demos():
    return [simulated(f"demo_{seed}", seed) for seed in range(5)]


@pytest.fixture(scope="session")
def skills(demos):
    return fitted(demos)


@pytest.fixture(scope="session")
def report(demos, skills):
    """Render the simulated result, with any of its parts replaced."""

    def make(shown=demos, labellings=None, names=NAMES, skills=skills, **rest):
        labellings = labellings or [labelled(demo, names) for demo in shown]
        skills = [replace(skill, name=name) for skill, name in zip(skills, names, strict=True)]
        graph = learn_graph(names, labellings, {demo.name for demo in shown})
        return render(skills, graph, shown, labellings, **rest)

    return make


@pytest.fixture(scope="module")
def browser(need):
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium")
    need(chromium, "chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class Reviewer:
    """What a user does with an open report."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def open(self, html):
        path = self.folder / "report.html"
        path.write_text(html, encoding="utf-8")
        self.page.goto(path.as_uri())
        return self.page

    def choose(self, demo):
        self.page.locator(".row", has_text=demo).click()

    def rename(self, letter, name):
        field = self.page.get_by_label(f"Name of skill {letter}")
        field.fill(name)
        field.press("Enter")

    def point(self, share):
        """The pixel at a share of the ribbon's width."""
        box = self.page.locator("#ribbon").bounding_box()
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    def drag(self, cut, share):
        self.page.get_by_role("slider", name=f"Cut {cut}").hover()
        self.page.mouse.down()
        self.page.mouse.move(*self.point(share), steps=3)
        self.page.mouse.up()

    def download(self):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name="Download labels").click()
        download.value.save_as(self.folder / "labels.csv")
        return self.folder / "labels.csv"

    def labels(self):
        return cells(self.download())


@pytest.fixture
def reviewer(browser, tmp_path):
    """A fresh tab. The test fails if its page has an error or asks the network for anything."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request))
    yield Reviewer(page, tmp_path)
    page.close()
    assert faults == []
