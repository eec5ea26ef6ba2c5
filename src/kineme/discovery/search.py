"""Search for the best labelling at each number of skills, and choose among the numbers.

Refinement alone stays near where it starts. So the search starts from several labellings, and
then tries to split and to remove each skill, always keeping the best labelling of each size.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from kineme.core.arrays import Ints
from kineme.core.progress import Progress
from kineme.discovery import chains as C
from kineme.discovery.corpus import Corpus, Fit

MOST_SKILLS = 64
SKILL_PRICE = 0.033
"""The score per frame that a further skill must add."""
EXAMPLE_PRICE = 2.0
_LOOK_AHEAD = 2
ROUNDS, CP, KEEP = 1, 0, 3


def search(corpus: Corpus, skills: int | None, progress: Progress) -> Fit:
    """Return the best labelling with `skills` skills, or with as many as earn their price."""
    best: dict[int, Fit] = {}
    fewest = max(corpus.known, 1)

    def attempt(candidates: Iterable[Ints]) -> None:
        """Refine every candidate a little, and the most promising ones fully."""
        fits = [corpus.refine(states, 1) for states in candidates]
        for rounds, kept in ((2, KEEP), (10, 1)):
            fits = sorted(fits, key=lambda fit: -fit.merit)
            sizes = sorted({fit.count for fit in fits})
            fits = [fit for n in sizes for fit in [f for f in fits if f.count == n][:kept]]
            fits = [corpus.refine(fit.states, rounds) for fit in fits]
        for fit in fits:
            if fit.count not in best or fit.merit > best[fit.count].merit + 1e-9:
                best[fit.count] = fit

    def chosen() -> Fit:
        if skills:
            return best[min(best, key=lambda count: (abs(count - skills), count))]
        price = SKILL_PRICE * (EXAMPLE_PRICE if corpus.known else 1)
        return max(best.values(), key=lambda fit: fit.score - price * fit.count)

    attempt([corpus.states(corpus.pins if corpus.known else np.zeros(len(corpus), np.int64))])
    count = fewest
    while count < (last := min((skills or chosen().count) + _LOOK_AHEAD, MOST_SKILLS)):
        progress("Finding skills", count, last + 1)
        count += 1
        attempt([corpus.states(_slices(corpus, count))])
        if CP: attempt([corpus.states(_clusters(corpus, count))])
        attempt(map(corpus.states, _splits(corpus, best[max(n for n in best if n < count)])))
    for r in range(ROUNDS):
      if r:
        for count in range(max(fewest, chosen().count - 2), last):
            if count in best: attempt(map(corpus.states, _splits(corpus, best[count])))
      for count in range(last, max(fewest, chosen().count - _LOOK_AHEAD), -1):
        if count in best:
            states = best[count].states
            labels = states // C.LINKS
            attempt(np.where(labels == gone, -1, states) for gone in range(corpus.known, count))
    progress("Finding skills", 1, 1)
    search.best = best
    return chosen()


def _clusters(corpus, count):
    from kineme.segmentation import change_points
    from scipy.cluster.hierarchy import linkage, fcluster
    if not hasattr(corpus, "cp"):
        m = corpus.track.moments; x = m[:, :len(corpus.weights)] / m[:, -1:] * np.sqrt(corpus.weights)
        st = np.concatenate([a + np.array([0, *change_points(x[a:b], penalty=CP, min_length=4)]) for a, b in zip(corpus.bounds, corpus.bounds[1:])]).astype(int)
        en = np.append(st[1:], len(x)); corpus.cp = st, en, linkage(corpus.means(st, en), "ward")
    st, en, Z = corpus.cp
    return _agree(corpus, np.repeat(fcluster(Z, count, "maxclust") - 1, en - st).astype(np.int64), count)


def _slices(corpus: Corpus, count: int) -> Ints:
    """Cut every demonstration into equal parts, as if all showed the same skills in order."""
    labels = np.concatenate([np.arange(n) * count // n for n in np.diff(corpus.bounds)])
    return _agree(corpus, labels, count)


def _agree(corpus: Corpus, labels: Ints, count: int) -> Ints:
    """Renumber labels so that each of the user's skills takes over the one it overlaps most."""
    overlap = np.zeros((count, corpus.known))
    marked = corpus.pins >= 0
    np.add.at(overlap, (labels[marked], corpus.pins[marked]), 1)
    numbers = corpus.known + np.arange(count)
    for _ in range(corpus.known):
        label, skill = np.unravel_index(overlap.argmax(), overlap.shape)
        numbers[label], overlap[label], overlap[:, skill] = skill, -1, -1
    return numbers[labels]


def _splits(corpus: Corpus, fit: Fit) -> Iterator[Ints]:
    """Yield labellings with one more skill."""
    labels = fit.states // C.LINKS
    starts, stops = corpus.spans(labels)

    def given(firsts: Iterable[int], ends: Iterable[int]) -> Ints:
        changed = labels.copy()
        for first, end in zip(firsts, ends, strict=True):
            changed[first:end] = fit.count
        return changed

    for skill in np.unique(labels):
        first, end = starts[labels[starts] == skill], stops[labels[starts] == skill]
        length = end - first
        # One skill may be two in a row: cut it early, late, or where a cut is cheapest.
        yield given(first, first + length // 3)
        yield given(end - length // 3, end)
        middles = zip(first + length // 5, end - length // 5, strict=True)
        yield given([a + int(corpus.track.cut_costs[a:b].argmin()) for a, b in middles], end)
        # Or it may be two kinds of segment.
        if len(first) > 1:
            means = corpus.means(first, end)
            means -= means.mean(axis=0)
            side = np.linalg.svd(means * np.sqrt(length)[:, None], full_matrices=False)[0][:, 0]
            far = side * side[np.abs(side).argmax()] > 0
            yield given(first[far], end[far])

    # The new skill may be the pauses, or the stretch that the model explains worst.
    speed = corpus.track.speed
    yield np.where(speed <= np.quantile(speed, 0.15), fit.count, labels)
    emissions = corpus.chains(fit.states).emissions.T[fit.states]
    scores = np.einsum("ij,ij->i", corpus.track.moments, emissions)
    scores = np.convolve(np.where(corpus.pins < 0, scores, 0), np.ones(15))[7:-7]
    for _ in range(2):
        worst = int(scores.argmin())
        yield given([max(worst - 7, 0)], [worst + 8])
        scores[max(worst - 30, 0) : worst + 30] = np.inf
