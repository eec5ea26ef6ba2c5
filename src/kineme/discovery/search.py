"""Search for the best labelling at each number of skills, and choose among the numbers.

Refinement alone stays near where it starts. So the search starts from several labellings, and
then tries to split and to remove each skill, always keeping the best labelling of each size.
"""

from collections.abc import Callable, Iterable

from kineme.core.arrays import Ints
from kineme.core.progress import Progress
from kineme.discovery.corpus import Corpus, Fit
from kineme.discovery.proposals import Proposals

MOST_SKILLS = 64
SKILL_PRICE = 0.026
"""What one more skill must add to the worth of the average frame."""
_LOOK_AHEAD = 2
_ALWAYS_TRIED = 7


def search(corpus: Corpus, skills: int | None, progress: Progress) -> Fit:
    """Return the best labelling with `skills` skills, or with as many as earn their price."""
    propose, board = Proposals(corpus), _Board(corpus, skills)
    size = max(corpus.known, 1)
    for states in propose.from_examples() if corpus.known else [propose.slices(1)]:
        board.attempt([states])
    while size < (largest := board.largest_worth_trying()):
        progress("Finding skills", size, largest + 1)
        size += 1
        board.attempt([propose.slices(size)])
        board.attempt([propose.clusters(size)])
        board.vary(max(n for n in board.best if n < size), propose.splits)
    for _ in range(2):
        smallest = max(board.chosen().size - _LOOK_AHEAD, 1)
        for size in range(smallest, min(board.chosen().size + 1, largest)):
            board.vary(size, propose.splits)
        for size in range(largest, smallest, -1):
            board.vary(size, propose.removals)
    progress("Finding skills", 1, 1)
    return board.chosen()


class _Board:
    """The best labelling found so far at each number of skills."""

    def __init__(self, corpus: Corpus, wanted: int | None) -> None:
        self.best: dict[int, Fit] = {}
        self._corpus, self._wanted = corpus, wanted
        self._varied: set[tuple[object, int, float]] = set()

    def attempt(self, candidates: Iterable[Ints]) -> None:
        """Refine every candidate once, the most promising a little more, and the best fully."""
        fits = [self._corpus.refine(states, 1) for states in candidates]
        for kept, rounds in ((3, 2), (1, 10)):
            fits.sort(key=lambda fit: (-fit.size, -fit.merit))
            fits = [self._corpus.refine(fit.states, rounds) for fit in fits[:kept]]
        for fit in fits:
            if fit.size not in self.best or fit.merit > self.best[fit.size].merit + 1e-9:
                self.best[fit.size] = fit

    def vary(self, size: int, changes: Callable[[Fit], Iterable[Ints]]) -> None:
        """Attempt changes to the best labelling of a size, unless it has had them already."""
        fit = self.best.get(size)
        if fit and (key := (changes, size, round(fit.merit, 3))) not in self._varied:
            self._varied.add(key)
            self.attempt(changes(fit))

    def chosen(self) -> Fit:
        """Return the labelling nearest the wanted size, or the one worth most after its price."""
        if wanted := self._wanted:
            return self.best[min(self.best, key=lambda size: (abs(size - wanted), size))]
        # The user's examples set the granularity, so a skill beside theirs must be clearer still.
        price = SKILL_PRICE * (2 if self._corpus.known else 1)
        # Inconsistency counts half here: it should not talk a rare skill out of existence.
        return max(
            self.best.values(),
            key=lambda fit: (fit.score + fit.merit) / 2 - price * fit.size,
        )

    def largest_worth_trying(self) -> int:
        """Return a size a little past the chosen one, since removals improve the sizes below."""
        size = self._wanted or max(self.chosen().size, _ALWAYS_TRIED - _LOOK_AHEAD)
        return min(size + _LOOK_AHEAD, MOST_SKILLS)
