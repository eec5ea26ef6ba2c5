"""First guesses at each row's state, from which EM starts. None is random."""

from itertools import pairwise

import numpy as np

from kineme.core.arrays import Floats, Ints

_ROWS_CLUSTERED = 600
_WINDOW = 15


def first_guesses(rows: Floats, bounds: Ints, states: int) -> list[Ints]:
    """Label rows by equal slices of time, by their values, and by how they move nearby."""
    phase = np.concatenate([np.arange(length) / length for length in np.diff(bounds)])
    guesses = [(phase * states).astype(np.int64)]
    if len(rows) <= states:
        return guesses
    values = _standardised(rows)
    motion = np.vstack([_local_motion(values[first:stop]) for first, stop in pairwise(bounds)])
    for features in (values, _standardised(motion)):
        labels = _clusters(features, states)
        # Number the states in the order in which they tend to come.
        when = np.bincount(labels, phase, states) / np.maximum(np.bincount(labels, None, states), 1)
        guesses.append(np.argsort(np.argsort(when))[labels])
    return guesses


def _standardised(values: Floats) -> Floats:
    moves = np.ptp(values, axis=0) > 0
    return (values - values.mean(axis=0)) / np.where(moves, values.std(axis=0), np.inf)


def _local_motion(values: Floats) -> Floats:
    """Return the mean value, step and size of step in a window about each row."""
    from scipy.ndimage import uniform_filter1d

    steps = np.diff(values, axis=0, prepend=values[:1])
    return uniform_filter1d(np.hstack([values, steps, np.abs(steps)]), _WINDOW, axis=0)


def _clusters(features: Floats, count: int) -> Ints:
    """Cluster evenly spread rows by Ward's method, and give every row its nearest cluster."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.cluster.vq import vq

    taken = min(len(features), max(_ROWS_CLUSTERED, 10 * count))
    sample = features[np.linspace(0, len(features) - 1, taken).astype(np.int64)]
    labels = fcluster(ward(sample), count, "maxclust")
    centres = np.array([sample[labels == label].mean(axis=0) for label in np.unique(labels)])
    return vq(features, centres)[0].astype(np.int64)
