"""Sequence skills into one smooth trajectory, for a scene that was never demonstrated."""

from kineme.planning.graph import SkillGraph
from kineme.planning.planner import DISAGREE, Planner, learn_planner
from kineme.planning.request import Scene, Step, read_scene, read_steps

__all__ = [
    "DISAGREE",
    "Planner",
    "Scene",
    "SkillGraph",
    "Step",
    "learn_planner",
    "read_scene",
    "read_steps",
]
