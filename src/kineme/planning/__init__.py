"""Sequence skills into one smooth trajectory, for a scene that was never demonstrated."""

from kineme.planning.graph import SkillGraph

__all__ = ["SkillGraph"]
