"""Word alignment: matches each word of one text with its counterpart in the other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from memsvc.dedup.english.normalize import in_voice_of, turnings
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word

# Matching is quadratic in the words between the texts' common start and common end.
WIDEST_DIFFERENCE = 80


@dataclass(frozen=True, slots=True)
class Alignment:
    a: Sequence[Word]
    b: Sequence[Word]
    partners: dict[int, int]  # places in `b` by places in `a`, in the order of `a`
    only_a: list[int]
    only_b: list[int]
    rephrased: bool  # one text was turned round to meet the other

    def mirrored(self) -> "Alignment":
        partners = dict(sorted((j, i) for i, j in self.partners.items()))
        return Alignment(self.b, self.a, partners, self.only_b, self.only_a, self.rephrased)

    @property
    def is_in_order(self) -> bool:
        places = list(self.partners.values())
        return places == sorted(places)

    def follows_on(self, i: int) -> bool:
        """Whether a matched word comes straight after the same word in both texts."""
        return self.partners.get(i - 1) == self.partners[i] - 1


def pair(first: Parse, second: Parse) -> Alignment:
    a, b = in_voice_of(first.words, second.words), in_voice_of(second.words, first.words)
    alignment = _paired(a, b, rephrased=a is not first.words or b is not second.words)
    if alignment.is_in_order:
        return alignment
    turned = chain(
        (_paired(words, second.words, rephrased=True) for words in turnings(first.words)),
        (_paired(first.words, words, rephrased=True) for words in turnings(second.words)),
    )
    return next((other for other in turned if other.is_in_order), alignment)


def _paired(a: Sequence[Word], b: Sequence[Word], *, rephrased: bool) -> Alignment:
    partners = _match_keys([word.key for word in a], [word.key for word in b])
    taken = set(partners.values())
    only_b = [j for j in range(len(b)) if j not in taken]
    only_a = []
    for i, word in enumerate(a):
        if i in partners:
            continue
        synonyms = [j for j in only_b if _are_synonyms(word, b[j])] if word.senses else []
        if synonyms:
            expected = partners.get(i - 1, i - 1) + 1
            partners[i] = min(synonyms, key=lambda j: abs(j - expected))
            only_b.remove(partners[i])
        else:
            only_a.append(i)
    return Alignment(a, b, dict(sorted(partners.items())), only_a, only_b, rephrased)


def _are_synonyms(x: Word, y: Word) -> bool:
    if x.senses.isdisjoint(y.senses) or x.token.exact or y.token.exact:
        return False
    if Kind.NAME not in (x.kind, y.kind):
        return True
    if x.token.text.isupper() and y.token.text.isupper():
        return False
    # "PostgreSQL" and "PR" have other spellings; "Mill Road" is not "Mill Street".
    return any(not (w.token.text.istitle() or w.token.text.islower()) for w in (x, y))


def _match_keys(a: list[str], b: list[str]) -> dict[int, int]:
    """Match the common start and end, then the longest common runs first, wherever they lie."""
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
