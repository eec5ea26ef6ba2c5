"""Fill the template of report.html: one file that needs no network, whatever the data's size."""

import base64
import heapq
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.records import Demonstration, Labelling, Segment
from kineme.formats import Skipped
from kineme.planning import SkillGraph
from kineme.report.graph import draw_graph
from kineme.report.looks import Spec, axis, figure, skill_look
from kineme.report.selection import MOST_SHOWN, listed
from kineme.report.signals import PANELS_AT_FIRST, Panel, panels, thin
from kineme.report.skill_figures import SkillFigures
from kineme.report.summary import UNUSUAL_ABOVE, summarise
from kineme.skills import Skill

_SCRIPTS = "parts.js", "edits.js", "signals.js", "editor.js", "timelines.js", "main.js"
_MARGIN = {"l": 48, "r": 150, "t": 20, "b": 18}
_MOST_VALUES = 700_000
_FEWEST_POINTS, _MOST_POINTS = 200, 40_000
_JSON: dict[str, Any] = {"separators": (",", ":")}
_SPARE_LOOKS = 26
_ANCHORS = 3


def render(
    skills: Sequence[Skill],
    graph: SkillGraph,
    shown: Sequence[Demonstration],
    labellings: Sequence[Labelling],
    skipped: Iterable[Skipped] = (),
    notes: Iterable[str] = (),
    examples: Iterable[Segment] = (),
) -> str:
    """Return the report as HTML.

    Args:
        skills: The library's skills.
        graph: Which of them follows which.
        shown: Demonstrations whose signals may be drawn; `worth_showing` names the best.
        labellings: The segments of all demonstrations.
        skipped: The recordings that were left out.
        notes: What was assumed or repaired.
        examples: The labels that this result was learned from. The page's download keeps them.
    """
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    index = {skill.name: place for place, skill in enumerate(skills)}
    at_hand = {demo.name: demo for demo in shown}
    summary = summarise(labellings, index)
    timelines = listed(labellings, summary.scores, first=at_hand)
    chosen = list(timelines.values())
    drawn = [labelling for labelling in chosen if labelling.demo in at_hand][:MOST_SHOWN]
    stack, signals = _signals([at_hand[labelling.demo] for labelling in drawn])
    looks = [skill_look(place) for place in range(len(skills) + _SPARE_LOOKS)]
    report = {
        "looks": [look._asdict() for look in looks],
        "unusualAbove": UNUSUAL_ABOVE,
        "demos": [
            {"index": place, **_timeline(labelling, index), **signals.get(labelling.demo, {})}
            for place, labelling in timelines.items()
        ],
        "panels": _charts(stack, shown[0]),
        "figures": [_figures(skill, index[skill.name], drawn, at_hand) for skill in skills],
        "examples": [_label(segment, index) for segment in examples],
        "anchors": [[_label(s, index) for s in _typical(skill, chosen)] for skill in skills],
    }
    order = [index[name] for name in dict.fromkeys([*graph.usual, *index])]

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = _JSON | {"default": _packed}
    environment.filters.update(thousands="{:,}".format, counted=_counted, duration=_duration)
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
    return environment.from_string(_asset("page.html")).render(
        style=Markup(_asset("page.css")),
        scripts=map(Markup, [plotly, *map(_asset, _SCRIPTS)]),
        names=list(index),
        report=report,
        skills=skills,
        looks=looks,
        summary=summary,
        graph=draw_graph(graph.counts, graph.first, graph.last, order),
        panels=stack,
        panels_at_first=PANELS_AT_FIRST,
        margin=_MARGIN,
        drawn=len(signals),
        skipped=[f"{item.name}: {item.reason}" for item in skipped],
        notes=list(dict.fromkeys(notes)),
    )


def renamed(page: str, names: Mapping[str, str]) -> str:
    """Return a report with skills renamed, old name to new. It holds their names in one place."""
    from jinja2.utils import htmlsafe_json_dumps

    def replace(match: re.Match[str]) -> str:
        return htmlsafe_json_dumps([names.get(old, old) for old in json.loads(match[0])], **_JSON)

    return re.sub(r'(?<=<script id="names" type="application/json">)[^<]+', replace, page, count=1)


def _timeline(labelling: Labelling, index: Mapping[str, int]) -> Spec:
    segments, last = labelling.segments, labelling.segments[-1]
    return {
        "name": labelling.demo,
        "unusual": round(float(labelling.unusual), 3),
        "rows": [*(int(s.start) for s in segments), int(last.stop)],
        "times": [round(float(t), 4) for t in (*(s.start_time for s in segments), last.stop_time)],
        "skills": [index[s.skill] for s in segments],
        "confidence": [round(float(s.confidence), 2) for s in segments],
    }


def _signals(demos: Sequence[Demonstration]) -> tuple[list[Panel], dict[str, Spec]]:
    """Choose the panels, and share a fixed number of values among the first demonstrations."""
    glimpse = np.concatenate([demo.values[:: len(demo) // 200 + 1] for demo in demos])
    stack = panels(demos[0].channels, glimpse)
    columns = [column for panel in stack for column in panel.columns]
    spare = _MOST_VALUES // (len(columns) + 1)
    demos = sorted(demos[: spare // _FEWEST_POINTS], key=len)
    signals = {}
    for done, demo in enumerate(demos):
        share = min(spare // (len(demos) - done), _MOST_POINTS)
        stride, times, values = thin(demo.times, demo.values, share)
        spare -= len(times)
        block = np.vstack([times, values.T[columns]])
        signals[demo.name] = {
            "task": demo.task,
            "signals": {"stride": stride, "points": len(times), "block": block},
        }
    return stack, signals


def _charts(stack: Sequence[Panel], demo: Demonstration) -> list[Spec]:
    """Return an empty chart for each panel, and its first channel's place in a block of values."""
    layout = {
        "margin": _MARGIN | {"autoexpand": False},
        "xaxis": axis(ticksuffix=" s", showgrid=False),
        "yaxis": axis(fixedrange=True, nticks=5),
        "showlegend": True,
        "legend": {"x": 1.005, "y": 1, "font": {"size": 10}},
        "hovermode": "x unified",
    }
    firsts = np.cumsum([0, *(len(panel.columns) for panel in stack)]).tolist()
    return [
        {"figure": figure(panel.lines(demo.channels), **layout), "first": first}
        for panel, first in zip(stack, firsts, strict=False)
    ]


def _figures(
    skill: Skill, place: int, drawn: Sequence[Labelling], demos: Mapping[str, Demonstration]
) -> Spec:
    # Half of the drawn demonstrations were picked for being unusual, and would mislead here.
    pairs = [(each, s) for each in drawn for s in each.segments if s.skill == skill.name]
    segments = [s for each, s in pairs if each.unusual <= UNUSUAL_ABOVE] or [s for _, s in pairs]
    pieces = [demos[s.demo].span(s.start, s.stop) for s in segments]
    figures = SkillFigures(skill, pieces, skill_look(place).colour)
    return {"channels": figures.channels(), "path": figures.path()}


def _typical(skill: Skill, labellings: Sequence[Labelling]) -> list[Segment]:
    """Return a few segments that can stand for a skill in a labels file, the best first."""

    def doubt(segment: Segment) -> tuple[float, float]:
        duration = segment.stop_time - segment.start_time
        return -round(segment.confidence, 1), abs(duration - skill.duration)

    segments = (s for labelling in labellings for s in labelling.segments if s.skill == skill.name)
    return heapq.nsmallest(_ANCHORS, segments, key=doubt)


def _label(segment: Segment, index: Mapping[str, int]) -> tuple[str, int, int, int]:
    return segment.demo, int(segment.start), int(segment.stop), index[segment.skill]


def _packed(array: Floats) -> dict[str, Any]:
    """Return an array in Plotly's binary form."""
    return {"dtype": "f4", "bdata": base64.b64encode(array.astype("<f4").tobytes()).decode()}


def _asset(name: str) -> str:
    return (files("kineme.report") / "assets" / name).read_text(encoding="utf-8")


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds < 120 else ("min", 60) if seconds < 7200 else ("h", 3600)
    return f"{seconds / size:,.1f} {unit}"
