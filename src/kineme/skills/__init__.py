"""A skill: one primitive over all channels, learned from every segment that shows it."""

from kineme.skills.fitting import PRIMITIVES, fit_skill
from kineme.skills.skill import Skill

__all__ = ["PRIMITIVES", "Skill", "fit_skill"]
