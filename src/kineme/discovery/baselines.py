"""The simpler methods: cut first and cluster afterwards, or a plain hidden Markov model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kineme.core.archive import stored
from kineme.core.arrays import Floats, Ints
from kineme.discovery.features import Track
from kineme.segmentation import HMM, HSMM, change_points, greedy_cuts

_PHASES = 4
_MOST_CLUSTERS = 16
_SHORTEST = 4
_PENALTY = 6.0
_THRESHOLD = 0.3
_VARIANCE_FLOOR = 0.1


@stored("baseline")
@dataclass(frozen=True, eq=False)
class Baseline:
    """Assigns a skill to each frame by one of the simpler methods.

    Attributes:
        method: changepoints, mixture, greedy, hmm or hsmm.
        axes: (F, A) the principal axes of the weighted features.
        centres: (K, phases * A) the mean shape of each cluster of segments.
        variances: (K, phases * A) their spread. All ones for k-means.
        priors: (K,) their log-weights. All zeros for k-means.
        markov: The model that decodes, for hmm and hsmm.
        numbers: (K,) the skill of each cluster or state.
    """

    method: str
    axes: Floats
    centres: Floats
    variances: Floats
    priors: Floats
    markov: HMM | HSMM | None
    numbers: Ints

    @classmethod
    def fit(
        cls, method: str, tracks: Sequence[Track], weights: Floats, skills: int | None
    ) -> "Baseline":
        """Cluster the segments of all tracks by shape, and start a Markov model from them."""
        root = np.sqrt(weights)
        spread = np.cov(np.vstack([track.features for track in tracks]) * root, rowvar=False)
        axes = root[:, None] * np.linalg.eigh(spread)[1][:, -8:]
        signals = [track.features @ axes for track in tracks]
        shapes = np.vstack([_shapes(signal, method)[1] for signal in signals])
        centres, variances, priors = _cluster(shapes, skills, soft=method == "mixture")
        fitted = cls(method, axes, centres, variances, priors, None, np.arange(len(centres)))
        if method not in ("hmm", "hsmm"):
            return fitted
        markov = (HMM if method == "hmm" else HSMM).fit(
            signals,
            n_states=len(centres),
            labels=[fitted.labels(track) for track in tracks],
            variance_floor=_VARIANCE_FLOOR,
        )
        return replace(fitted, markov=markov)

    def labels(self, track: Track) -> Ints:
        """Return the skill of each frame."""
        signal = track.features @ self.axes
        if self.markov:
            return self.numbers[self.markov.decode(signal)]
        lengths, shapes = _shapes(signal, self.method)
        misfit = (shapes[:, None] - self.centres) ** 2 / self.variances + np.log(self.variances)
        return np.repeat(
            self.numbers[(misfit.sum(axis=2) / 2 - self.priors).argmin(axis=1)], lengths
        )


def _shapes(signal: Floats, method: str) -> tuple[Ints, Floats]:
    """Cut the signal, and return each segment's length and its means over a few phases."""
    if method == "greedy":
        cuts = greedy_cuts(signal, threshold=_THRESHOLD, min_length=_SHORTEST)
    else:
        cuts = change_points(signal, penalty=_PENALTY, min_length=_SHORTEST)
    edges = [0, *cuts, len(signal)]
    shapes = [
        np.concatenate([phase.mean(axis=0) for phase in np.array_split(signal[a:b], _PHASES)])
        for a, b in pairwise(edges)
    ]
    return np.diff(edges), np.array(shapes)


def _cluster(shapes: Floats, skills: int | None, soft: bool) -> tuple[Floats, Floats, Floats]:
    """Return centres, variances and log-weights. Without `skills`, the BIC chooses their count."""
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    distinct = len(np.unique(shapes, axis=0))
    if distinct == 1:
        return shapes[:1], np.ones_like(shapes[:1]), np.zeros(1)
    floor = _VARIANCE_FLOOR * shapes.var(axis=0).mean()
    counts = [min(skills, distinct)] if skills else range(1, min(_MOST_CLUSTERS, distinct) + 1)
    mixtures = [
        GaussianMixture(count, covariance_type="diag", reg_covar=floor, n_init=3, random_state=0)
        for count in counts
    ]
    best = min(mixtures, key=lambda mixture: mixture.fit(shapes).bic(shapes))
    if soft:
        return best.means_, best.covariances_, np.log(best.weights_)
    centres = KMeans(best.n_components, n_init=10, random_state=0).fit(shapes).cluster_centers_
    return centres, np.ones_like(centres), np.zeros(len(centres))
