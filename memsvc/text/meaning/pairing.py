"""Match each word of one text with the word that does its job in the other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from memsvc.text.meaning.reading import Reading, Word
from memsvc.text.meaning.tokens import PAUSE, STOP
from memsvc.text.meaning.vocabulary import ARTICLES, Kind

# Matching is quadratic in the words between the texts' common start and common end.
WIDEST_DIFFERENCE = 80

_WITH_THE_VERB = (Kind.NEGATION, Kind.MODALITY, Kind.QUANTITY, Kind.TIME)
_ENDS_AN_AGENT = (Kind.QUANTITY, Kind.TIME, Kind.CONDITION, Kind.RELATION, Kind.NEGATION)


@dataclass(frozen=True, slots=True)
class Pairing:
    a: Sequence[Word]
    b: Sequence[Word]
    partners: dict[int, int]  # places in `b` by places in `a`, in the order of `a`
    only_a: list[int]
    only_b: list[int]
    revoiced: bool  # a passive was turned round to meet the other text

    def mirrored(self) -> "Pairing":
        partners = dict(sorted((j, i) for i, j in self.partners.items()))
        return Pairing(self.b, self.a, partners, self.only_b, self.only_a, self.revoiced)

    def unmatched(self) -> list[Word]:
        return [self.a[i] for i in self.only_a] + [self.b[j] for j in self.only_b]

    def follows_on(self, i: int) -> bool:
        """Whether a matched word comes straight after the same word in both texts."""
        return self.partners.get(i - 1) == self.partners[i] - 1


def pair(first: Reading, second: Reading) -> Pairing:
    a, b = _in_voice_of(first.words, second.words), _in_voice_of(second.words, first.words)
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
    revoiced = a is not first.words or b is not second.words
    return Pairing(a, b, dict(sorted(partners.items())), only_a, only_b, revoiced)


def _are_synonyms(x: Word, y: Word) -> bool:
    if x.senses.isdisjoint(y.senses) or x.token.exact or y.token.exact:
        return False
    if Kind.NAME not in (x.kind, y.kind):
        return True
    # "PostgreSQL" and "PR" have other spellings; "Mill Road" is not "Mill Street".
    return any(not (w.token.text.istitle() or w.token.text.islower()) for w in (x, y))


def _match_keys(a: list[str], b: list[str]) -> dict[int, int]:
    """Match the common start and end, then the longest common runs first, wherever they lie."""
    start, end, shorter = 0, 0, min(len(a), len(b))
    while start < shorter and a[start] == b[start]:
        start += 1
    while end < shorter - start and a[-1 - end] == b[-1 - end]:
        end += 1
    if shorter - start - end > 0 and max(len(a), len(b)) <= WIDEST_DIFFERENCE // 2:
        start = end = 0  # a word at the edge may belong to a run that moved
    partners = {i: i for i in range(start)}
    partners |= {len(a) - n: len(b) - n for n in range(1, end + 1)}
    if max(len(a), len(b)) - start - end > WIDEST_DIFFERENCE:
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


def _in_voice_of(words: Sequence[Word], other: Sequence[Word]) -> Sequence[Word]:
    """Turn "B is paid by A" into "A pays B" wherever the other text has that verb active."""
    for at in range(len(words)):
        verb = words[at]
        if verb.passive and not verb.governs:
            alike = [w for w in other if w.key == verb.key or w.senses & verb.senses]
            if alike and not any(w.passive for w in alike):
                words = _made_active(words, at)
    return words


def _made_active(words: Sequence[Word], verb: int) -> Sequence[Word]:
    agent = verb + 1
    while agent < len(words) and words[agent].link != "by" and not words[agent].opens_clause:
        agent += 1
    if agent == len(words) or words[agent].link != "by":
        return words
    end = agent + 1
    while end < len(words) and _extends_agent(words[end]):
        end += 1

    group = verb
    while group > 0 and words[group - 1].kind in _WITH_THE_VERB and not words[group].opens_clause:
        group -= 1
    if group == 0 or words[group].opens_clause:
        return words
    subject = group - 1
    while subject > 0 and not _starts_subject(words[subject]):
        subject -= 1

    opening = tuple(joiner for joiner in words[subject].lead if joiner in (STOP, PAUSE, "and"))
    return [
        *words[:subject],
        replace(words[agent], lead=opening, link=""),
        *words[agent + 1 : end],
        *[replace(word, lead=(), passive=False) for word in words[group : verb + 1]],
        replace(words[subject], lead=()),
        *words[subject + 1 : group],
        *words[verb + 1 : agent],
        *words[end:],
    ]


def _extends_agent(word: Word) -> bool:
    if word.kind is Kind.NAME and word.lead == ("and",):
        return True
    return word.link in ("", "of") and not word.opens_clause and word.kind not in _ENDS_AN_AGENT


def _starts_subject(word: Word) -> bool:
    if word.lead == ("and",):
        return False
    return word.opens_clause or (not word.link and not ARTICLES.isdisjoint(word.lead))
