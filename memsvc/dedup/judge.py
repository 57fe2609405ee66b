"""The judge: decides whether a new text repeats a stored memory, and which ones it contradicts.

Rules run first and can veto a merge. For the pairs that they let through, an entailment model
decides whether the text is a repeat, and whether that is certain or only probable.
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

NEIGHBOURS = 8  # the rules compare a text with this many of the nearest memories
ASKED = 4  # at most this many of those go to the entailment model, the nearest first
MIN_COSINE = 0.4  # for a neighbour; low, as a rewrite or a new value can move a short text far
OTHER_WORDINGS = 2  # this many of a memory's other wordings are tried if its text does not match
WORTH_A_REASON = 0.55  # from this cosine on, the verdict explains why two texts were not merged
# Characters in a pair; a model call cannot be interrupted, so it must be short.
LONGEST_ASKED = 1200
# If CROWD neighbours are small edits of the text, with at least this cosine, they probably come
# from a template. Every changed word is then deliberate.
CROWD = 4
CROWD_COSINE = 0.7

# Runs the entailment model on two texts. It returns the scores with the first text as premise, then
# with the second, or `None` if the model cannot be asked now.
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
    """A stored memory that is near the new text."""

    id: str
    text: str
    cosine: float
    wordings: Sequence[str] = ()  # its other wordings
    may_merge: bool = True  # if not, it is checked for conflict only
    may_conflict: bool = True  # if not, it is checked for a repeat only
    is_later: bool = False  # it occurred after the new text
    is_statement: bool = False  # both it and the new text are statements of a person
    stored_embedding: Callable[[], Embedding | None] = lambda: None  # of `text`, if one is kept


@dataclass
class Verdict:
    """The judge's decision on a new text."""

    match: str | None = None  # None | the id of the memory to merge it with
    relation: Relation = Relation.NEW
    reason: str = ""  # never quotes a text
    conflicts: list[str] = field(default_factory=list)
    is_certain: bool = False  # the match is a certain repeat, so recall need show only one wording
    is_final: bool = True  # false if the entailment model still has pairs to check


class _Postponed(Exception):
    """Raised when a pair needs the entailment model, and the model cannot be asked now."""


class Judge:
    """Judges texts against their neighbours, and caches the entailment model's scores.

    An instance serves one request on one thread.
    """

    def __init__(self, entail: Entail, embed: Callable[[str], Embedding]) -> None:
        self._entail, self.embed = entail, embed
        self._scores: dict[tuple[str, str], tuple[Scores, Scores]] = {}

    @property
    def is_spent(self) -> bool:
        """Whether the judge has used up its time for the entailment model.

        This class has no time limit, so it returns False. `TimedJudge` overrides it.
        """
        return False

    def review(self, text: str, neighbours: Sequence[Neighbour], *, quick: bool = False) -> Verdict:
        """Compare a text with its neighbours, and return the verdict.

        With `quick`, only neighbours that are small edits of the text are judged. If anything is
        left out, the verdict is not final.
        """
        nearest = sorted(neighbours, key=lambda each: -each.cosine)[:NEIGHBOURS]
        edits = [each for each in nearest if prefilter.is_small_edit(text, each.text)]
        is_crowded = sum(1 for each in edits if each.cosine >= CROWD_COSINE) >= CROWD
        verdict, chances, asked = Verdict(is_final=not quick or edits == nearest), {}, 0
        statement = next((each for each in nearest if each.is_statement), None)
        for neighbour in nearest:
            if neighbour not in edits and (quick or asked >= ASKED):
                continue
            pair = _Pair(self, parse(text), neighbour, is_crowded, quick, may_ask=asked < ASKED)
            try:
                if neighbour.may_merge and not verdict.match:
                    pair.weigh_repeat(verdict)
                if neighbour.may_conflict and verdict.match != neighbour.id:
                    chances[neighbour.id] = pair.chance_of_conflict(neighbour is statement)
            except _Postponed:
                verdict.is_final = False
            if pair.has_asked:
                asked += 1
        verdict.conflicts = conflict_model.likely(chances, is_repeat=bool(verdict.match))
        verdict.reason = verdict.reason or "no memory says this"
        return verdict

    def is_certain(self, text: str, shown: str) -> bool | None:
        """Whether `shown` certainly says all that `text` says, or `None` without the model."""
        try:
            return _Pair(self, parse(text), Neighbour("", shown, 1)).covers(certainly=True)[1]
        except _Postponed:
            return None

    def scores(self, a: Parse, b: Parse) -> tuple[Scores, Scores]:
        """Return the entailment scores with `a` as premise, then with `b`.

        Only the sentences that differ are scored, and a pair that is too long counts as neutral.
        Raises `_Postponed` if the model cannot be asked now.
        """
        x, y = map(on_the_12_hour_clock, _differing(a.body, b.body))
        if len(x) + len(y) > LONGEST_ASKED:
            return NEUTRAL, NEUTRAL
        if (x, y) not in self._scores:
            if (scores := self._entail(x, y)) is None:
                raise _Postponed
            self._scores[x, y], self._scores[y, x] = scores, scores[::-1]
        return self._scores[x, y]


class _Pair:
    """Compares a new text with one of its neighbours."""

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
        """If the text repeats this neighbour, make the neighbour the verdict's match.

        Otherwise record why not, if the neighbour is close and the verdict has no reason yet.
        """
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
        """Return two flags: the new text says all that the old one says, and the reverse."""
        return self._meets(self._needed, self._old, certainly=certainly)

    def chance_of_conflict(self, is_nearest_statement: bool) -> float:
        if self._needed is SAME_WORDS:
            return 0
        later, earlier = (
            (self._old, self._new) if self._neighbour.is_later else (self._new, self._old)
        )
        found = clash(later, earlier)
        if found is not Clash.POSSIBLE or not self._may_ask:
            return 1.0 if found is Clash.CERTAIN else 0.0
        if self._quick or self._judge.is_spent:  # before paying for the embeddings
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
        """Return how the new text relates to the neighbour, and whether that is certain."""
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
        """Return (the new text says all that `old` says, `old` says all that the new text says).

        `old` is any wording of the neighbour. `needed` is what the rules decided for the pair: a
        veto, or the entailment scores that it must reach. The model runs only if the rules leave
        the answer open.
        """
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
    """Return both texts without the sentences that they share at the start and at the end.

    Shared sentences would hide a small difference from the model.
    """
    a, b = sentences(one), sentences(other)
    while min(len(a), len(b)) > 1 and a[0] == b[0]:
        del a[0], b[0]
    while min(len(a), len(b)) > 1 and a[-1] == b[-1]:
        del a[-1], b[-1]
    return " ".join(a), " ".join(b)
