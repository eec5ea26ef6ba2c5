"""Score found segments against reference labels."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from kineme.core.arrays import Floats
from kineme.core.errors import KinemeError
from kineme.core.records import Segment
from kineme.formats import SegmentsLike, as_segments


def evaluate(truth: SegmentsLike, found: SegmentsLike) -> dict[str, float]:
    """Return the rows' accuracy, NMI and ARI, and the segments' F1.

    Found skills are matched one to one with the reference skills over the whole set, so their
    names do not matter. A segment is right if it has the matched skill and an intersection over
    union of at least one half. Rows without a reference label are ignored.
    Each side may be segments, labels or the path of a labels file.
    """
    from scipy.optimize import linear_sum_assignment

    truth, found = as_segments(truth), as_segments(found)
    references = defaultdict(list)
    for reference in truth:
        references[reference.demo].append(reference)
    if not any(segment.demo in references for segment in found):
        raise KinemeError("The reference labels and the segments share no demonstration.")
    rows, columns = _numbers(truth), _numbers(found)
    table = np.zeros((len(rows), len(columns) + 1))
    overlaps = []
    for segment in found:
        shared = [
            (reference, both)
            for reference in references.get(segment.demo, ())
            if (both := min(segment.stop, reference.stop) - max(segment.start, reference.start)) > 0
        ]
        overlaps.append(shared)
        for reference, both in shared:
            table[rows[reference.skill], columns[segment.skill]] += both
    # The last column holds the labelled rows that no found segment covers.
    table[:, -1] = -table.sum(axis=1)
    for reference in truth:
        table[rows[reference.skill], -1] += reference.stop - reference.start
    seen = np.flatnonzero(table[:, :-1].any(axis=0))
    matched, among = linear_sum_assignment(table[:, seen], maximize=True)
    meaning = dict(zip(seen[among].tolist(), matched.tolist(), strict=True))

    hit: set[int] = set()
    claimed = 0
    for segment, shared in zip(found, overlaps, strict=True):
        size = sum(both for _, both in shared)
        right = [
            id(reference)
            for reference, both in shared
            if meaning.get(columns[segment.skill]) == rows[reference.skill]
            and 3 * both >= size + reference.stop - reference.start
            and id(reference) not in hit
        ]
        hit.update(right[:1])
        # A miss that lies mostly in unlabelled rows cannot be judged.
        claimed += bool(right) or 2 * size >= segment.stop - segment.start
    return {
        "accuracy": float(table[matched, seen[among]].sum() / table.sum()),
        "nmi": _mutual_information(table),
        "ari": _rand_index(table),
        "f1": 2 * len(hit) / (claimed + len(truth)),
    }


def _numbers(segments: Iterable[Segment]) -> dict[str, int]:
    return {name: i for i, name in enumerate(sorted({segment.skill for segment in segments}))}


def _mutual_information(table: Floats) -> float:
    """Return the mutual information of a contingency table, over the mean of its entropies."""
    shares = [part[part > 0] / table.sum() for part in (table.sum(1), table.sum(0), table)]
    first, second, joint = (-float(share @ np.log(share)) for share in shares)
    return 2 * (first + second - joint) / (first + second) if first + second else 1.0


def _rand_index(table: Floats) -> float:
    """Return the adjusted Rand index of a contingency table."""
    parts = table.sum(1), table.sum(0), table, table.sum()
    first, second, both, total = (float(np.sum(part * (part - 1))) for part in parts)
    chance = first * second / max(total, 1)
    room = (first + second) / 2 - chance
    return (both - chance) / room if room else 1.0
