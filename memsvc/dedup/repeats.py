"""The entailment that two texts need to be one memory, or the veto that keeps them apart.

The closer two wordings are, the more a difference is meant and the less the model sees it. So rules
decide a small edit, and the model decides a free rewrite.
"""

import math
import re
from typing import NamedTuple

from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.rules import rewrites, small_edits
from memsvc.dedup.rules.alignment import Alignment, pair
from memsvc.dedup.rules.containment import only_adds
from memsvc.dedup.rules.small_edits import Distance
from memsvc.dedup.rules.veto import Veto
from memsvc.models.entailment import Scores
from memsvc.text.analyzer import terms

CERTAIN = 0.97  # for a wording to leave sight
EXPLAINED_EDIT = 0.8  # the rules have found the difference harmless
OTHER_WORD = 0.955  # a word in place of another. The model gives 0.9 to many near misses.
RECAST = 0.9
REWRITE = 0.55
ANCHORED_REWRITE = 0.3  # two rewrites around the same number, name or identifier
# "Chairs a party" entails "is a politician". In a restatement, a little also holds in reverse.
REVERSE, ANCHORED_REVERSE = 0.02, 0.004
MOST_CONTRADICTION = 0.5  # in either direction


class Thresholds(NamedTuple):
    """The least entailment that merges a new text and an old one, and which may stand for which."""

    one_way: float = math.inf
    both_ways: float = math.inf
    forward: bool = True  # the new text may stand for the old one
    backward: bool = True
    least_reverse: float = 0  # in the other direction, where `one_way` is met
    is_rewrite: bool = False
    is_doubtful: bool = False  # no score makes the merge certain

    def met(self, forward: Scores, backward: Scores) -> tuple[bool, bool]:
        """Whether the new text probably says all that the old one says, and the reverse."""
        low = min(forward.entailment, backward.entailment)
        is_denied = max(forward.contradiction, backward.contradiction) > MOST_CONTRADICTION
        if is_denied or low < self.least_reverse:
            return False, False
        return (
            self.forward and (low >= self.both_ways or forward.entailment >= self.one_way),
            self.backward and (low >= self.both_ways or backward.entailment >= self.one_way),
        )

    def for_certainty(self) -> "Thresholds":
        """The thresholds of a certain repeat. One way is enough only if a text just adds words."""
        if self.is_doubtful:
            return Thresholds()
        if self.forward and self.backward:
            return Thresholds(both_ways=CERTAIN)
        return Thresholds() if self.is_rewrite else self._replace(one_way=CERTAIN)


SAME_WORDS = Thresholds(0)


def thresholds_for(new: Parse, old: Parse, among_lookalikes: bool = False) -> Thresholds | Veto:
    if new.speaker != old.speaker:
        return Veto.SPEAKER
    if new.verbatim or old.verbatim:
        return SAME_WORDS if _unstopped(new.text) == _unstopped(old.text) else Veto.VERBATIM
    if new.text == old.text:
        return SAME_WORDS
    if _unhyphenated(new) == _unhyphenated(old) and new.body.count("-") != old.body.count("-"):
        return Thresholds(both_ways=OTHER_WORD)  # "e-mail" is "email"; "re-sign" is not "resign"
    alignment = pair(new, old)
    swapped = rewrites.swapped_modifiers(alignment)
    if _has_another_title(new, old) or any("the" in x.lead and "the" in y.lead for x, y in swapped):
        return Veto.SUBJECT  # "the mailer service", "the shipping service"
    distance = small_edits.distance(new, old, alignment)
    if distance is Distance.EDIT:
        return _for_edit(alignment, among_lookalikes, is_speech=bool(new.speaker))
    if new.speaker:
        return Veto.SPEAKER  # a turn of a dialogue is a record of its words
    vetoes = rewrites.veto_premise(new, old), rewrites.veto_premise(old, new)
    if vetoes[0] and vetoes[1]:
        return vetoes[0]
    if distance is Distance.RECAST and (veto := small_edits.veto_recast(new, old, alignment)):
        return veto
    is_anchored = rewrites.shares_values(new, old)
    if swapped:
        needed = Thresholds(both_ways=OTHER_WORD)
    elif distance is Distance.RECAST:
        needed = Thresholds(CERTAIN if is_anchored else math.inf, RECAST)
    elif new.keys <= old.keys or old.keys <= new.keys or (is_anchored and numbers_in(new.body)):
        needed = Thresholds(ANCHORED_REWRITE if is_anchored else REWRITE)
    elif is_anchored:
        needed = Thresholds(ANCHORED_REWRITE, least_reverse=ANCHORED_REVERSE)
    else:
        needed = Thresholds(REWRITE, least_reverse=REVERSE)
    # The model overlooks words that change roles, and takes "client" for "user".
    is_reworded = not (new.keys <= old.keys or old.keys <= new.keys)
    is_doubtful = is_reworded or not alignment.is_in_order
    return needed._replace(
        forward=not vetoes[0], backward=not vetoes[1], is_rewrite=True, is_doubtful=is_doubtful
    )


def _for_edit(alignment: Alignment, among_lookalikes: bool, is_speech: bool) -> Thresholds | Veto:
    if veto := small_edits.veto_edit(alignment):
        adds = only_adds(alignment.mirrored()), only_adds(alignment)
        if is_speech or not any(adds):
            return veto
        return Thresholds(EXPLAINED_EDIT, forward=adds[0], backward=adds[1])
    if alignment.only_a and among_lookalikes:
        return Veto.TEMPLATE
    if alignment.only_a:  # the model takes "billing" and "pricing" for synonyms
        return Thresholds(both_ways=OTHER_WORD, is_doubtful=True)
    return SAME_WORDS if small_edits.has_same_words(alignment) else Thresholds(EXPLAINED_EDIT)


def _has_another_title(new: Parse, old: Parse) -> bool:
    """True for the same words under unrelated titles: "Ana Ruiz: likes tea", "anna: likes tea"."""
    (a, _, rest_a), (b, _, rest_b) = (each.body.partition(": ") for each in (new, old))
    if not (new.is_label and old.is_label and " " in rest_a):
        return False
    return terms(rest_a) == terms(rest_b) and set(terms(a)).isdisjoint(terms(b))


def _unhyphenated(text: Parse) -> str:
    return re.sub(r"(?<=[A-Za-z])[- ](?=[A-Za-z])", "", _unstopped(text.body))


def _unstopped(text: str) -> str:
    return text[:-1] if text.endswith((".", "。")) and text[-2:-1].isalnum() else text
