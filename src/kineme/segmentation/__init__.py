"""Cut signals into segments and label their rows. Arrays in, arrays out."""

from kineme.segmentation.changepoints import change_points
from kineme.segmentation.emissions import AutoregressiveEmissions, DiagonalEmissions, FullEmissions
from kineme.segmentation.greedy import greedy_cuts
from kineme.segmentation.markov import HMM, HSMM
from kineme.segmentation.objective import COSTS
from kineme.segmentation.online import OnlineChangePoints

__all__ = [
    "COSTS",
    "HMM",
    "HSMM",
    "AutoregressiveEmissions",
    "DiagonalEmissions",
    "FullEmissions",
    "OnlineChangePoints",
    "change_points",
    "greedy_cuts",
]
