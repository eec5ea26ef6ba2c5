"""What likelihood alone gets wrong about how people divide a task, as prices on a labelling."""

import numpy as np

from kineme.core.arrays import Floats, Ints

SEGMENT_PRICE = 1.0
SWING_PRICE = 10.0
PRESENCE_PRICE = 0.05
RIVALRY_PRICE = 0.4


def restlessness(skills: Ints, demos: Ints) -> float:
    """Price the segments, given each one's skill and demonstration, in order.

    A, B, A, B costs extra: two skills that keep swapping are the strokes of one rhythm.
    """
    again = (skills[2:] == skills[:-2]) & (demos[2:] == demos[:-2])
    return SEGMENT_PRICE * len(skills) + SWING_PRICE * int(np.sum(again[1:] & again[:-1]))


def inconsistency(follows: Floats, present: Floats) -> float:
    """Price, per frame, the signs that one skill was split by where or by whom it was done.

    Such variants each occur in only some demonstrations, exclude each other, and fill the same
    slot: they follow, or lead to, the same skills. Where skills come in any order this is no
    evidence, so the price falls with the share of transitions that are the usual ones.

    Args:
        follows: (K + 1, K + 1) how often one skill follows another, or the start or the end.
        present: (demonstrations, K) whether each skill occurs.
    """
    share = np.clip(present.mean(axis=0), 1e-12, 1 - 1e-12)
    entropy = -share @ np.log(share) - (1 - share) @ np.log1p(-share)
    exclusion = np.maximum(np.outer(share, share) - present.T @ present / len(present), 0)
    rivalry = exclusion * np.maximum(_same_next(follows), _same_next(follows.T))
    orderly = max(follows.max(axis=0).sum(), follows.max(axis=1).sum()) / follows.sum()
    return orderly**2 * (PRESENCE_PRICE * entropy + RIVALRY_PRICE * rivalry.max(axis=1).sum())


def _same_next(follows: Floats) -> Floats:
    """Return the (K, K) probability that two skills lead to the same one."""
    chances = follows[:-1] / (follows[:-1].sum(axis=1, keepdims=True) + 1e-9)
    return chances @ chances.T
