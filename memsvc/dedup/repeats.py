"""Chooses the entailment scores that two texts need to merge, or the veto that keeps them apart.

The closer two wordings are, the more likely their difference is deliberate, and the more often the
model overlooks it. So rules decide a small edit, and the model decides a free rewrite.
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

# The least entailment score for each kind of pair.
CERTAIN = 0.97  # a certain repeat, of which recall shows only one wording
EXPLAINED_EDIT = 0.8  # a small edit that the rules have found harmless
OTHER_WORD = 0.955  # one word in place of another; the model gives 0.9 to many wrong swaps
RECAST = 0.9  # nearly the same words in a differently built sentence
REWRITE = 0.55  # mostly different words
ANCHORED_REWRITE = 0.3  # a rewrite that shares a number, name or identifier
# A rewrite also needs this trace of entailment in the other direction. That tells a restatement
# from a mere inference, such as "is a politician" from "chairs a party".
REVERSE, ANCHORED_REVERSE = 0.02, 0.004
MOST_CONTRADICTION = 0.5  # a higher contradiction score in either direction prevents a merge


class Thresholds(NamedTuple):
    """The entailment scores that a new text and an old one need in order to merge."""

    one_way: float = math.inf  # enough in one direction alone
    both_ways: float = math.inf  # enough if both directions reach it
    forward: bool = True  # the rules allow the new text to stand for the old one
    backward: bool = True  # the rules allow the old text to stand for the new one
    least_reverse: float = 0  # the weaker direction must always reach this
    is_rewrite: bool = False
    is_doubtful: bool = False  # no score makes the merge certain

    def met(self, forward: Scores, backward: Scores) -> tuple[bool, bool]:
        """Compare a pair's entailment scores with these thresholds, and return two flags.

        The first says that the new text can stand for the old one, and the second the reverse.
        `forward` has the model's scores with the new text as premise, and `backward` with the old
        text as premise.
        """
        low = min(forward.entailment, backward.entailment)
        is_denied = max(forward.contradiction, backward.contradiction) > MOST_CONTRADICTION
        if is_denied or low < self.least_reverse:
            return False, False
        return (
            self.forward and (low >= self.both_ways or forward.entailment >= self.one_way),
            self.backward and (low >= self.both_ways or backward.entailment >= self.one_way),
        )

    def for_certainty(self) -> "Thresholds":
        """Return the stricter thresholds that make this pair a certain repeat.

        Entailment in one direction is enough only if one text merely adds words to the other. A
        bare `Thresholds()` can never be met.
        """
        if self.is_doubtful:
            return Thresholds()
        if self.forward and self.backward:
            return Thresholds(both_ways=CERTAIN)
        return Thresholds() if self.is_rewrite else self._replace(one_way=CERTAIN)


SAME_WORDS = Thresholds(0)  # the texts merge without the model


def thresholds_for(new: Parse, old: Parse, among_lookalikes: bool = False) -> Thresholds | Veto:
    """Return the scores that the two texts need to merge, or the veto that forbids a merge.

    `among_lookalikes` says that many stored memories follow the same template as the new text.
    """
    if new.speaker != old.speaker:
        return Veto.SPEAKER
    if new.verbatim or old.verbatim:
        return SAME_WORDS if _no_full_stop(new.text) == _no_full_stop(old.text) else Veto.VERBATIM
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
        return Veto.SPEAKER  # a dialogue's exact words matter, so rewrites stay apart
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
    """Whether the texts say the same after unrelated labels: "Ana: likes tea", "Bo: likes tea"."""
    (a, _, rest_a), (b, _, rest_b) = (each.body.partition(": ") for each in (new, old))
    if not (new.is_label and old.is_label and " " in rest_a):
        return False
    return terms(rest_a) == terms(rest_b) and set(terms(a)).isdisjoint(terms(b))


def _unhyphenated(text: Parse) -> str:
    """Return the text without its final full stop, or any hyphen or space between letters."""
    return re.sub(r"(?<=[A-Za-z])[- ](?=[A-Za-z])", "", _no_full_stop(text.body))


def _no_full_stop(text: str) -> str:
    """Return the text without its final full stop."""
    return text[:-1] if text.endswith((".", "。")) and text[-2:-1].isalnum() else text
