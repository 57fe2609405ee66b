"""Word alignment: matches each word of one text with its counterpart in the other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from memsvc.dedup.english.normalize import in_voice_of
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.word import Word

# Matching takes quadratic time in the words between the texts' common start and common end. If
# there are more of those than this, they stay unmatched.
WIDEST_DIFFERENCE = 80


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    """The content words of two texts, `a` and `b`, and which of them match."""

    a: Sequence[Word]
    b: Sequence[Word]
    # Index in `a` -> index of the matching word in `b`, in the order of `a`.
    partners: dict[int, int]
    only_a: list[int]  # the indexes of the unmatched words of `a`
    only_b: list[int]
    rephrased: bool  # a passive clause was made active to match the other text

    def mirrored(self) -> "Alignment":
        partners = dict(sorted((j, i) for i, j in self.partners.items()))
        return Alignment(self.b, self.a, partners, self.only_b, self.only_a, self.rephrased)

    @property
    def is_in_order(self) -> bool:
        places = list(self.partners.values())
        return places == sorted(places)

    def follows_on(self, i: int) -> bool:
        """Whether the matched word `a[i]` directly follows the same word in both texts."""
        return self.partners.get(i - 1) == self.partners[i] - 1


@lru_cache(maxsize=16)  # the rules for repeats and for conflicts align the same pair
def pair(first: Parse, second: Parse) -> Alignment:
    """Align the words of two texts, after putting their shared verbs in the same voice."""
    a, b = in_voice_of(first.words, second.words), in_voice_of(second.words, first.words)
    partners = dict(sorted(_match_keys([w.key for w in a], [w.key for w in b]).items()))
    only_a = [i for i in range(len(a)) if i not in partners]
    only_b = sorted(set(range(len(b))).difference(partners.values()))
    is_rephrased = a is not first.words or b is not second.words
    return Alignment(a, b, partners, only_a, only_b, is_rephrased)


def _match_keys(a: list[str], b: list[str]) -> dict[int, int]:
    """Return a map from indexes in `a` to the indexes of equal keys in `b`.

    The common start and end are matched first, then the longest common runs, wherever they lie.
    """
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and a[start] == b[start]:
        start += 1
    while end < shorter - start and a[-1 - end] == b[-1 - end]:
        end += 1
    has_moves = not set(a[start : len(a) - end]).isdisjoint(b[start : len(b) - end])
    if has_moves and max(len(a), len(b)) <= WIDEST_DIFFERENCE // 2:
        start = end = 0  # a word at the edge may belong to a run that moved
    partners = {i: i for i in range(start)}
    partners |= {len(a) - n: len(b) - n for n in range(1, end + 1)}
    if not has_moves or max(len(a), len(b)) - start - end > WIDEST_DIFFERENCE:
        return partners

    places = defaultdict(list)
    for j in range(start, len(b) - end):
        places[b[j]].append(j)
    lengths: dict[tuple[int, int], int] = {}
    for i in reversed(range(start, len(a) - end)):
        for j in places.get(a[i], ()):
            lengths[i, j] = lengths.get((i + 1, j + 1), 0) + 1
    taken: set[int] = set()
    for i, j in sorted(lengths, key=lambda run: (-lengths[run], abs(run[0] - run[1]), run)):
        while (i, j) in lengths and i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
            i, j = i + 1, j + 1
    return partners
