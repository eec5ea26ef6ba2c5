"""The HTML report in which users review a result, and figures for notebooks."""

from kineme.report.notebook import plot_demonstration, plot_skill, plot_timelines, plot_trajectory
from kineme.report.page import renamed, render
from kineme.report.selection import worth_showing

__all__ = [
    "plot_demonstration",
    "plot_skill",
    "plot_timelines",
    "plot_trajectory",
    "renamed",
    "render",
    "worth_showing",
]
