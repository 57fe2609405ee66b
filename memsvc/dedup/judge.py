"""The judge: whether a neighbour already says what a text says, and which ones it contradicts.

Rules go first and veto. What they let through, an entailment model decides and grades.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum

from memsvc.dedup import conflict_model, prefilter
from memsvc.dedup.english.numbers import on_the_12_hour_clock
from memsvc.dedup.english.parser import Parse, parse
from memsvc.dedup.repeats import SAME_WORDS, Thresholds, thresholds_for
from memsvc.dedup.rules.conflicts import Clash, clash
from memsvc.dedup.rules.origins import tells_origin
from memsvc.dedup.rules.veto import Veto
from memsvc.models.embedding import Embedding
from memsvc.models.entailment import Scores
from memsvc.patterns.sentences import sentences

NEIGHBOURS = 8  # how many the rules look at
ASKED = 4  # how many of them may go to the model, the nearest first
MIN_COSINE = 0.4  # a free rewrite or a changed value can move a short text far
OTHER_WORDINGS = 2  # how many of one memory may go to the model
WORTH_A_REASON = 0.55  # the cosine from which a caller may wonder why two texts stayed apart
LONGEST_ASKED = 1200  # characters of a pair: a call cannot be interrupted, so it must be short
# Many near-identical memories come from a template, where each changed word is meant.
CROWD = 4
CROWD_COSINE = 0.7

# The scores with the first text as the premise, then with the second; `None` if there is no time.
Entail = Callable[[str, str], tuple[Scores, Scores] | None]

NEUTRAL = Scores(0, 1, 0)


class Relation(Enum):
    """How a text relates to a memory. The value is the reason, with {} for the memory's id."""

    NEW = "close to memory {}, but the entailment model sees a difference"
    SAME = "memory {} says the same in other words"
    CONTAINED = "memory {} already says this, and more"
    RICHER = "it says all that memory {} said, and more"
    ORIGIN = "it tells how the value in memory {} came about"


@dataclass(frozen=True)
class Neighbour:
    id: str
    text: str
    cosine: float
    wordings: Sequence[str] = ()  # its other wordings
    may_merge: bool = True  # if not, it is checked for conflict only
    is_later: bool = False  # it occurred after the text
    is_statement: bool = False  # it is a person's statement, and so is the text
    stored_embedding: Callable[[], Embedding | None] = lambda: None  # of `text`, if one is kept


@dataclass
class Verdict:
    match: str | None = None
    relation: Relation = Relation.NEW
    reason: str = ""  # never quotes a text
    conflicts: list[str] = field(default_factory=list)
    is_certain: bool = False  # the match is a certain repeat, so one wording may leave sight
    is_final: bool = True  # if not, the model has more to weigh


class _Postponed(Exception):
    """The model is needed, and cannot be asked now."""


class Judge:
    """Serves one request, on one thread, and never asks the model the same thing twice."""

    def __init__(self, entail: Entail, embed: Callable[[str], Embedding]) -> None:
        self._entail, self.embed = entail, embed
        self._scores: dict[tuple[str, str], tuple[Scores, Scores]] = {}

    @property
    def is_spent(self) -> bool:
        """Whether it will get no more answers from the model."""
        return False

    def review(self, text: str, neighbours: Sequence[Neighbour], *, quick: bool = False) -> Verdict:
        """The verdict on a text. `quick` weighs only small edits, and leaves the rest for later."""
        nearest = sorted(neighbours, key=lambda each: -each.cosine)[:NEIGHBOURS]
        edits = [each for each in nearest if prefilter.is_small_edit(text, each.text)]
        is_crowded = sum(each.cosine >= CROWD_COSINE for each in edits) >= CROWD
        verdict, chances, asked = Verdict(is_final=not quick or edits == nearest), {}, 0
        statement = next((each for each in nearest if each.is_statement), None)
        for neighbour in nearest:
            if neighbour not in edits and (quick or asked >= ASKED):
                continue
            pair = _Pair(self, parse(text), neighbour, is_crowded, quick, may_ask=asked < ASKED)
            try:
                if neighbour.may_merge and not verdict.match:
                    pair.weigh_repeat(verdict)
                if verdict.match != neighbour.id:
                    chances[neighbour.id] = pair.chance_of_conflict(neighbour is statement)
            except _Postponed:
                verdict.is_final = False
            asked += pair.has_asked
        verdict.conflicts = conflict_model.likely(chances, is_repeat=bool(verdict.match))
        verdict.reason = verdict.reason or "no memory says this"
        return verdict

    def is_certain(self, text: str, shown: str) -> bool | None:
        """Whether `shown` certainly says all that `text` says; `None` if the model is needed."""
        try:
            return _Pair(self, parse(text), Neighbour("", shown, 1)).covers(certainly=True)[1]
        except _Postponed:
            return None

    def scores(self, a: Parse, b: Parse) -> tuple[Scores, Scores]:
        """The model's scores for the sentences that differ, with `a` and then `b` as premise."""
        x, y = map(on_the_12_hour_clock, _differing(a.body, b.body))
        if len(x) + len(y) > LONGEST_ASKED:
            return NEUTRAL, NEUTRAL
        if (x, y) not in self._scores:
            if (scores := self._entail(x, y)) is None:
                raise _Postponed
            self._scores[x, y], self._scores[y, x] = scores, scores[::-1]
        return self._scores[x, y]


class _Pair:
    """A text and one of its neighbours."""

    def __init__(
        self,
        judge: Judge,
        new: Parse,
        neighbour: Neighbour,
        is_crowded: bool = False,
        quick: bool = False,
        may_ask: bool = True,
    ) -> None:
        self._judge, self._neighbour, self._quick, self._may_ask = judge, neighbour, quick, may_ask
        self._new, self._old = new, parse(neighbour.text)
        self._needed = thresholds_for(new, self._old, is_crowded)
        self.has_asked = False

    def weigh_repeat(self, verdict: Verdict) -> None:
        """Give the verdict its match, or else the reason for the nearest miss."""
        relation, is_certain = self._relation()
        neighbour = self._neighbour
        reason = relation.value.format(neighbour.id)
        if relation is not Relation.NEW:
            verdict.match, verdict.relation, verdict.is_certain = neighbour.id, relation, is_certain
            verdict.reason = reason if is_certain else f"probably {reason}"
        elif neighbour.cosine >= WORTH_A_REASON and not verdict.reason:
            if isinstance(self._needed, Veto):
                reason = f"close to memory {neighbour.id}, but differs in {self._needed}"
            verdict.reason = reason

    def covers(self, *, certainly: bool = False) -> tuple[bool, bool]:
        """Whether the new text says all that the old one says, and the reverse."""
        return self._meets(self._needed, self._old, certainly=certainly)

    def chance_of_conflict(self, is_nearest_statement: bool) -> float:
        if self._needed is SAME_WORDS:
            return 0
        later, earlier = (
            (self._old, self._new) if self._neighbour.is_later else (self._new, self._old)
        )
        found = clash(later, earlier)
        if found is not Clash.POSSIBLE or not self._may_ask:
            return float(found is Clash.CERTAIN)
        if self._quick or self._judge.is_spent:  # spare the embeddings too
            raise _Postponed
        chance = self._chance_by_regression(later, earlier)
        if is_nearest_statement and conflict_model.may_announce_change(later, earlier):
            return max(chance, conflict_model.chance_of_announced(*self._scores(later, earlier)))
        return chance

    def _chance_by_regression(self, later: Parse, earlier: Parse) -> float:
        new = self._judge.embed(self._new.text)
        old = self._neighbour.stored_embedding() or self._judge.embed(self._old.text)
        vectors = (old, new) if self._neighbour.is_later else (new, old)
        features = conflict_model.text_features(later, earlier, *vectors)
        if conflict_model.chance(features) >= conflict_model.LIKELY:
            scores = self._scores(later, earlier)
            if conflict_model.is_unopposed(features, *scores):
                return 0
            features |= conflict_model.contradiction(features, *scores)
        return conflict_model.chance(features)

    def _relation(self) -> tuple[Relation, bool]:
        """The relation, and whether it is certain."""
        if tells_origin(self._new, self._old):
            return Relation.ORIGIN, False
        if tells_origin(self._old, self._new):
            return Relation.RICHER, False
        covers, is_covered = self.covers()
        if covers and not is_covered:
            return Relation.RICHER, self.covers(certainly=True)[0]
        if is_covered:
            return Relation.SAME if covers else Relation.CONTAINED, self.covers(certainly=True)[1]
        needed = self._needed
        if isinstance(needed, Thresholds) and needed.is_rewrite and needed.backward:
            for wording in map(parse, self._neighbour.wordings[:OTHER_WORDINGS]):
                if self._meets(thresholds_for(self._new, wording), wording)[1]:
                    return Relation.CONTAINED, False
        return Relation.NEW, False

    def _meets(
        self, needed: Thresholds | Veto, old: Parse, *, certainly: bool = False
    ) -> tuple[bool, bool]:
        if needed is SAME_WORDS:
            return True, True
        if isinstance(needed, Veto) or not self._may_ask:
            return False, False
        if needed.is_rewrite and self._quick:
            raise _Postponed
        return (needed.for_certainty() if certainly else needed).met(*self._scores(self._new, old))

    def _scores(self, a: Parse, b: Parse) -> tuple[Scores, Scores]:
        self.has_asked = True
        return self._judge.scores(a, b)


def _differing(one: str, other: str) -> tuple[str, str]:
    """Leave out the sentences that both texts start and end with, which drown a difference."""
    a, b = sentences(one), sentences(other)
    while min(len(a), len(b)) > 1 and a[0] == b[0]:
        del a[0], b[0]
    while min(len(a), len(b)) > 1 and a[-1] == b[-1]:
        del a[-1], b[-1]
    return " ".join(a), " ".join(b)
