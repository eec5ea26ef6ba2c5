"""Figures of one skill: its channels over time, and its path in three dimensions."""

from collections.abc import Sequence

import numpy as np

from kineme.core.angles import respelled
from kineme.core.arrays import Floats, interpolate
from kineme.core.channels import Role, groups
from kineme.core.records import Demonstration
from kineme.report.looks import GREY, INK, Spec, axis, figure, literal
from kineme.report.signals import ranked_groups, short_names, title
from kineme.skills import Skill

_MOST_PIECES = 12
_MOST_CHANNELS = 12
_POINTS, _POINTS_IF_PERIODIC = 60, 300
_HEIGHT = 480
_LEGEND = {"orientation": "h", "x": 0, "y": 1.06, "yanchor": "bottom"}
_CAMERA = {"eye": {"x": 1.6, "y": 1.6, "z": 0.8}, "center": {"z": -0.15}}
_SCENE_AXIS = {"nticks": 5, "showbackground": True, "backgroundcolor": "#f4f6f8"}
_CRITICALITY = {"colorscale": "Cividis", "reversescale": True, "cmin": 0, "cmax": 1}


class SkillFigures:
    """Draws a skill's primitive over its segments, each stretched to the skill's duration."""

    def __init__(self, skill: Skill, pieces: Sequence[Demonstration], colour: str) -> None:
        self.skill, self.colour = skill, colour
        self.phase = np.linspace(0, 1, _POINTS_IF_PERIODIC if skill.periodic else _POINTS)
        self.primitive = skill.rollout(times=self.phase * skill.duration).positions
        stretched = (
            interpolate(self.phase * piece.duration, piece.times, piece.values)
            for piece in pieces[:: len(pieces) // _MOST_PIECES + 1]
        )
        self.pieces = [respelled(rows, skill.start, groups(skill.channels)) for rows in stretched]
        ranked = ranked_groups(skill.channels, np.concatenate([self.primitive, *self.pieces]))
        self.groups = [group for group in ranked if not group.command] or ranked

    def channels(self) -> Spec:
        """Return a grid of small charts: the most telling channels, then any criticality."""
        skill = self.skill
        columns = [column for group in self.groups for column in group.columns]
        charts = self._criticality()
        columns = columns[: _MOST_CHANNELS - len(charts)]
        names = short_names([skill.channels[column] for column in columns])
        charts[:0] = zip(names, map(self._channel, columns), strict=True)
        across = min(len(charts), 3 if len(charts) <= 9 else 4)
        grid = {"rows": -(-len(charts) // across), "columns": across, "pattern": "independent"}
        traces, headings, axes, named = [], [], {}, set()
        for place, (name, chart) in enumerate(charts):
            n = place + 1 if place else ""
            axes[f"xaxis{n}"] = axis(ticksuffix=" s", showgrid=False, nticks=4)
            axes[f"yaxis{n}"] = axis(nticks=4)
            corner = {"xref": f"x{n} domain", "x": 0, "yref": f"y{n} domain", "y": 1}
            headings.append(
                corner | {"text": literal(name), "yanchor": "bottom", "showarrow": False}
            )
            for trace in chart:
                legend = {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
                traces.append(
                    {"mode": "lines", "xaxis": f"x{n}", "yaxis": f"y{n}"} | legend | trace
                )
                named.add(trace["name"])
        return figure(
            traces,
            grid=grid | {"xgap": 0.28, "ygap": 0.36},
            annotations=headings,
            legend=_LEGEND,
            height=_HEIGHT,
            margin={"l": 44, "r": 8, "t": 56, "b": 24},
            **axes,
        )

    def path(self) -> Spec:
        """Return the path of the position that moves most, or else of the three widest channels."""
        name, labels, projection = self._view()
        path = self.primitive @ projection
        pieces = _joined([piece @ projection for piece in self.pieces], 3)
        ends: Spec = {"mode": "markers+text", "text": ["start", "end"], "hoverinfo": "skip"}
        ends["textposition"] = ["top center", "bottom center"]
        traces = [
            _curve(pieces, line={"color": GREY, "width": 1.5}, hoverinfo="skip"),
            _curve(path, line={"color": self.colour, "width": 7}),
            _curve(path[[0, -1]], marker={"color": INK, "size": 4}, **ends),
        ]
        if self.skill.criticality is not None and self.skill.centres is not None:
            bar = {"title": {"text": "criticality"}, "thickness": 10, "len": 0.5}
            shade = {"color": self._resampled(self.skill.criticality), "colorbar": bar}
            traces[1]["line"] |= _CRITICALITY | shade | {"showscale": True, "width": 12}
            centres = interpolate(self.skill.centres, self.phase, path)
            traces.append(_curve(centres, mode="markers", marker={"color": INK, "size": 2.5}))
        scene: Spec = {
            f"{letter}axis": axis(
                title={"text": literal(label), "font": {"size": 11}}, **_SCENE_AXIS
            )
            for letter, label in zip("xyz", labels, strict=True)
        }
        # Equal scales on all axes, in a cube that holds the whole motion.
        points = np.concatenate([path, pieces])
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        reach = 0.55 * (high - low).max() or 1.0
        for letter, middle in zip("xyz", (low + high) / 2, strict=True):
            scene[f"{letter}axis"]["range"] = [middle - reach, middle + reach]
        return figure(
            traces,
            scene=scene | {"aspectmode": "cube", "camera": _CAMERA},
            title={"text": literal(f"Path: {name}"), "font": {"size": 12}, "y": 0.97},
            height=_HEIGHT,
            margin={"l": 0, "r": 0, "t": 24, "b": 0},
        )

    def _view(self) -> tuple[str, list[str], Floats]:
        """Return the 3-D view's name, its axes' names, and a (D, 3) matrix that picks them."""
        channels = self.skill.channels
        positions = [g for g in self.groups if g.role is Role.POSITION and g.form == "vector"]
        group = (positions or self.groups)[0]
        extent = np.ptp(self.primitive, axis=0)
        widest = sorted(group.columns, key=lambda column: -extent[column])[:3]
        columns = [column for column in group.columns if column in widest]
        projection = np.zeros((len(channels), 3))
        projection[columns, range(len(columns))] = 1
        labels = short_names([channels[column] for column in columns]) + [" "] * (3 - len(columns))
        name = title(group) if len(group.columns) <= 3 else "the three channels that move most"
        return name, labels, projection

    def _channel(self, column: int) -> list[Spec]:
        times = self.phase * self.skill.duration
        mean = self._resampled(self.skill.mean[:, column])
        spread = self._resampled(self.skill.spread[:, column])
        pieces = _joined([np.column_stack([times, piece[:, column]]) for piece in self.pieces], 2)
        band = {
            "name": "spread (mean ± 1 SD)",
            "x": np.concatenate([times, times[::-1]]),
            "y": np.concatenate([mean + spread, (mean - spread)[::-1]]),
            "fill": "toself",
            "fillcolor": self.colour,
            "opacity": 0.25,
            "mode": "none",
            "hoverinfo": "skip",
        }
        thin, bold = {"color": GREY, "width": 0.7}, {"color": INK, "width": 2}
        return [
            band,
            {"name": "segments", "x": pieces[:, 0], "y": pieces[:, 1], "line": thin},
            {"name": "primitive", "x": times, "y": self.primitive[:, column], "line": bold},
        ]

    def _criticality(self) -> list[tuple[str, list[Spec]]]:
        skill = self.skill
        if skill.criticality is None or skill.centres is None:
            return []
        values = self._resampled(skill.criticality)
        curve: Spec = {
            "x": self.phase * skill.duration,
            "y": values,
            "line": {"color": self.colour},
        }
        ticks: Spec = {"x": skill.centres * skill.duration, "y": np.zeros(len(skill.centres))}
        marker = {"symbol": "line-ns-open", "size": 8, "color": INK}
        curve |= {"name": "criticality", "showlegend": False}
        ticks |= {"name": "basis centres", "mode": "markers", "marker": marker}
        return [("criticality", [curve, ticks])]

    def _resampled(self, values: Floats) -> Floats:
        return np.interp(self.phase, np.linspace(0, 1, len(values)), values)


def _joined(curves: Sequence[Floats], width: int) -> Floats:
    """Join curves into one, with a row of NaN where Plotly should lift the pen."""
    gap = np.full((1, width), np.nan)
    return np.concatenate([gap, *(part for curve in curves for part in (curve, gap))])


def _curve(points: Floats, **style: object) -> Spec:
    place = dict(zip("xyz", points.T, strict=True))
    return {"type": "scatter3d", "mode": "lines", "name": "", "showlegend": False} | place | style
