"""What the entailment model must give for two texts to be one memory, if no rule vetoes that.

The closer two wordings are, the more a difference is meant and the less the model sees it. So rules
decide a small edit, and the model decides a free rewrite.
"""

import math
import re
from typing import NamedTuple

from memsvc.dedup.english.parser import Parse
from memsvc.dedup.rules import rewrites, small_edits
from memsvc.dedup.rules.alignment import Alignment, pair
from memsvc.dedup.rules.containment import only_adds
from memsvc.dedup.rules.small_edits import Distance
from memsvc.dedup.rules.veto import Veto
from memsvc.text.analyzer import terms

CERTAIN = 0.97
CONFIRMS = 0.8  # the rules have explained the difference
VOUCHES = 0.955  # for a word in place of another. The model gives 0.9 to many near misses.
VOUCHES_FOR_RECAST = 0.9
VOUCHES_ONE_WAY = 0.97
ACCEPTS_REWRITE = 0.55
ACCEPTS_ANCHORED = 0.3  # two rewrites around the same number, name or identifier
# "Chairs a party" entails "is a politician". In a restatement, a little also holds in reverse.
NO_INFERENCE = 0.1


class Bar(NamedTuple):
    """The least entailment that merges, and which text may stand for the other."""

    one_way: float = math.inf
    both_ways: float = math.inf
    forward: bool = True  # the new text may stand for the old one
    backward: bool = True
    is_rewrite: bool = False
    least_reverse: tuple[float, float] = (0, 0)  # for each direction, in the other one

    def cleared_by(self, forward: float, backward: float) -> tuple[bool, bool]:
        """Whether the new text says all that the old one says, and the reverse."""
        is_mutual = min(forward, backward) >= self.both_ways
        return (
            self.forward
            and (is_mutual or forward >= self.one_way)
            and backward >= self.least_reverse[0],
            self.backward
            and (is_mutual or backward >= self.one_way)
            and forward >= self.least_reverse[1],
        )

    def certain_by(self, forward: float, backward: float) -> tuple[bool, bool]:
        """The same, for a certain repeat."""
        if self.forward != self.backward and not self.is_rewrite:  # one only adds to the other
            return self.forward and forward >= CERTAIN, self.backward and backward >= CERTAIN
        is_mutual = self.forward and self.backward and min(forward, backward) >= CERTAIN
        return is_mutual, is_mutual


SAME_WORDS = Bar(0)


def bar_for(new: Parse, old: Parse, among_lookalikes: bool = False) -> Bar | Veto:
    if new.speaker != old.speaker:
        return Veto.SPEAKER
    if new.verbatim or old.verbatim:
        return SAME_WORDS if _unstopped(new.text) == _unstopped(old.text) else Veto.VERBATIM
    if new.text == old.text:
        return SAME_WORDS
    if _is_said_of_another(new, old):
        return Veto.SUBJECT
    if _unhyphenated(new) == _unhyphenated(old) and new.body.count("-") != old.body.count("-"):
        return Bar(both_ways=VOUCHES)  # "e-mail" is "email", but "re-sign" is not "resign"
    alignment = pair(new, old)
    distance = small_edits.distance(new, old, alignment)
    if distance is Distance.EDIT:
        return _for_edit(alignment, among_lookalikes, is_speech=bool(new.speaker))
    if new.speaker:
        return Veto.SPEAKER  # a turn of a dialogue is a record of its words
    vetoes = rewrites.veto_premise(new, old), rewrites.veto_premise(old, new)
    if veto := (vetoes[0] and vetoes[1]) or rewrites.veto_subject(alignment):
        return veto
    is_anchored = rewrites.shares_values(new, old)
    if distance is Distance.REWRITE:
        least, mutual = ACCEPTS_ANCHORED if is_anchored else ACCEPTS_REWRITE, math.inf
    elif veto := small_edits.veto_recast(new, old, alignment):
        return veto
    else:
        least, mutual = VOUCHES_ONE_WAY if is_anchored else math.inf, VOUCHES_FOR_RECAST
    if rewrites.swaps_a_modifier(alignment):
        least, mutual = math.inf, VOUCHES
    reverse = (
        NO_INFERENCE * rewrites.may_be_inferred(old, new),
        NO_INFERENCE * rewrites.may_be_inferred(new, old),
    )
    return Bar(least, mutual, not vetoes[0], not vetoes[1], is_rewrite=True, least_reverse=reverse)


def _for_edit(alignment: Alignment, among_lookalikes: bool, is_speech: bool) -> Bar | Veto:
    if veto := small_edits.veto_edit(alignment):
        adds = only_adds(alignment.mirrored()), only_adds(alignment)
        if is_speech or not any(adds):
            return veto
        return Bar(CONFIRMS, forward=adds[0], backward=adds[1])
    if small_edits.telling_places(alignment):
        return Veto.TEMPLATE if among_lookalikes else Bar(both_ways=VOUCHES)
    return SAME_WORDS if small_edits.has_same_words(alignment) else Bar(CONFIRMS)


def _is_said_of_another(new: Parse, old: Parse) -> bool:
    """ "Ana Ruiz: likes tea" and "anna: likes tea" have the same words under unrelated titles."""
    (a, _, rest_a), (b, _, rest_b) = (each.body.partition(": ") for each in (new, old))
    if not (new.is_label and old.is_label and " " in rest_a):
        return False
    return terms(rest_a) == terms(rest_b) and set(terms(a)).isdisjoint(terms(b))


def _unhyphenated(text: Parse) -> str:
    return re.sub(r"(?<=[A-Za-z])[- ](?=[A-Za-z])", "", _unstopped(text.body))


def _unstopped(text: str) -> str:
    return text[:-1] if text.endswith((".", "。")) and text[-2:-1].isalnum() else text
