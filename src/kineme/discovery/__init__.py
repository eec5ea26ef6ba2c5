"""Find the skills that recur in demonstrations, and where each starts and stops.

signals -> features -> chains, improved by search -> names -> a model that labels any recording
"""

from kineme.discovery.discover import METHODS, discover
from kineme.discovery.evaluation import evaluate
from kineme.discovery.model import SkillModel
from kineme.discovery.online import OnlineSegmenter

__all__ = ["METHODS", "OnlineSegmenter", "SkillModel", "discover", "evaluate"]
