"""Rules that tell whether two texts contradict each other.

An entailment model sees a contradiction between any two sentences about different things, even
"invoice 1042 was paid" and "invoice 1043 was paid". So rules check that the texts have the same
subject and differ in one place. The model gets only the pairs that the rules cannot decide.
"""

import re
from collections.abc import Sequence
from enum import Enum

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.tokenizer import PAUSE
from memsvc.dedup.english.vocabulary import ARTICLES, LABELLED, Kind, words
from memsvc.dedup.english.word import Tense, Word, is_instruction
from memsvc.dedup.rules.alignment import Alignment, pair
from memsvc.dedup.rules.antonyms import are_opposites
from memsvc.dedup.rules.guards import veto_tense
from memsvc.dedup.rules.rewrites import reports_change, scopes
from memsvc.dedup.rules.small_edits import Distance, differ_in_two_places, distance
from memsvc.dedup.rules.word_order import keeps_roles
from memsvc.patterns.sentences import sentences
from memsvc.text import cues
from memsvc.text.analyzer import terms

# A changed value is a word or a short phrase; more than that is another statement.
LONGEST_VALUE = 3

# Verbs that can have many objects at once: liking tea does not deny liking coffee.
_OF_MANY = stems("""like love enjoy hate dislike know speak play own have need want support include
    contain visit eat drink read watch collect study learn teach allergic interested afraid attend
    meet call email buy sell import depend accept allow offer handle cover take keep avoid follow
    maintain review manage write send add check fix test plan grow wear cook make remember""")
# Verbs that allow only one value even in the past: a person is born in only one year.
_OF_ONE = stems("born cost die join marry graduate weigh win total start begin end expire cause")
# The number after one of these is a value. After another noun it names a thing: "ticket 7".
_SETTINGS = stems("port version number size level floor room gate seat platform pier age")
_DENIALS = frozenset({"not", "no longer", "without", "non", "nobody", "nothing", "none"})
_EMPHASIS = words("any still yet always all someone something some")
_UNASSERTED = words("? may could if")
_ONE_WAY = words("than before after prefer")
_OPPOSED = [words(pair) for pair in ("before after", "above below", "on off", "up down", "in out")]
_SUBJECTS = words("i you he she it we they")
_VALUES = (Kind.NUMBER, Kind.UNIT, Kind.LITERAL, Kind.NAME, Kind.TIME)
# Marks a one-time exception, which does not overrule the general fact.
_EXCEPTION = re.compile(
    r"(?i)\b(?:(?:this|last) (?:week|month|time) only|just this once|one-off)\b"
)
# Matches a note that omits its subject and so looks like a question: "Is vegetarian".
_SUBJECTLESS = re.compile(
    r"(?i)(?:is|are|does|did|can|could|should|would) (?!(?:the|this|there|it|i|we|you|my|our)\b)"
)
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.]{2,}) ?= ?([\w.\"'/:-]+)")


class Clash(Enum):
    """What the rules can tell about a contradiction between two texts."""

    NONE = "both can be true"
    CERTAIN = "one denies the other"
    POSSIBLE = "it takes the model to tell"


def clash(later: Parse, earlier: Parse) -> Clash:
    found = _clash(later, earlier)
    if found is Clash.NONE or _only_asks(later, earlier) or _only_asks(earlier, later):
        return Clash.NONE
    if found is Clash.CERTAIN:
        return found
    if _is_a_scene(later.words) or _is_a_scene(earlier.words) or _are_siblings(later, earlier):
        return Clash.NONE
    return found


def _only_asks(text: Parse, other: Parse) -> bool:
    """Whether `text` asks a question and asserts nothing that could contradict `other`.

    That is so if its other sentences report no change and share no term with `other`.
    """
    said = sentences(text.body)
    told = [each for each in said if not _asks(each)]
    rest = " ".join(told)
    is_on_it = cues.reports_change(rest) or not set(terms(rest)).isdisjoint(terms(other.body))
    return told != said and not is_on_it


def _asks(sentence: str) -> bool:
    is_unmarked = cues.is_unmarked_question(sentence) and not _SUBJECTLESS.match(sentence)
    return is_unmarked or cues.is_question(sentence)


def _are_siblings(a: Parse, b: Parse) -> bool:
    """Whether two texts have the same form but different subjects, so that both can be true.

    An example is "Logs of billing are kept for 10 days" and "Logs of pricing are kept for 24 days".
    A different verb does not count as a different subject.
    """
    if not differ_in_two_places(a, b):
        return False
    if own := [
        w for w in (*a.words, *b.words) if w.kind is Kind.WORD and w.key not in a.keys & b.keys
    ]:
        return not all(word.passive or (word.is_verb and not word.lead) for word in own)
    values = [at for at, word in enumerate(a.words) if word.key not in b.keys] or [0]
    # If a verb stands between the differences, the first difference is in the subject.
    return any(word.is_verb for word in a.words[values[0] : values[-1]])


def _is_a_scene(text: Sequence[Word]) -> bool:
    """Whether a text describes someone unnamed doing something, as "a man is sitting" does."""
    is_indefinite = text[0].is_indefinite or text[0].kind in (Kind.NUMBER, Kind.QUANTITY)
    return is_indefinite and any(word.follows_be and word.token.form == "ing" for word in text)


def _clash(later: Parse, earlier: Parse) -> Clash:
    if later.speaker != earlier.speaker:
        return Clash.NONE
    if later.verbatim or earlier.verbatim:
        x, y = _ASSIGNMENT.fullmatch(later.text), _ASSIGNMENT.fullmatch(earlier.text)
        return Clash.CERTAIN if x and y and x[1] == y[1] and x[2] != y[2] else Clash.NONE
    alignment = pair(later, earlier)
    if _differ_in_two_names(alignment) and not reports_change(later):
        return Clash.NONE
    if _EXCEPTION.search(later.body):
        return Clash.NONE
    ours, theirs = scopes(later), scopes(earlier)
    if ours and theirs and ours.isdisjoint(theirs) and not _differs_first_in_a_value(alignment):
        return Clash.NONE
    is_plain = not reports_change(earlier)
    if reports_change(later):
        is_plain = reports_change(earlier) and not _differs_first_in_a_value(alignment)
    if is_plain and distance(later, earlier, alignment) is Distance.EDIT:
        return _clash_of_edit(alignment)
    return Clash.POSSIBLE if reports_change(later) or not later.speaker else Clash.NONE


def _differ_in_two_names(alignment: Alignment) -> bool:
    """Whether the texts differ in at least two names: "Ana married Bo", "Cy married Di"."""

    def places(side: Alignment) -> int:
        names = [at for at in side.only_a if side.a[at].is_name]
        return sum(1 for at in names if at - 1 not in names or side.a[at].follows_auxiliary)

    return min(places(alignment), places(alignment.mirrored())) > 1


def _differs_first_in_a_value(alignment: Alignment) -> bool:
    """Whether the texts first differ in a value rather than in their subject.

    That is assumed if the first unmatched word of each follows "to" or "from", as in "moved to
    Oslo".
    """
    firsts = [side.a[at] for side in (alignment, alignment.mirrored()) for at in side.only_a[:1]]
    return all(word.link in ("to", "from") for word in firsts)


def _clash_of_edit(alignment: Alignment) -> Clash:
    """Classify two texts of which one is a small edit of the other."""
    a, b = alignment.a, alignment.b
    in_a = [i for i in alignment.only_a if a[i].key not in _EMPHASIS]
    in_b = [j for j in alignment.only_b if b[j].key not in _EMPHASIS]
    changed = [a[i] for i in in_a] + [b[j] for j in in_b]
    if max(len(in_a), len(in_b)) > LONGEST_VALUE or not alignment.partners:
        return Clash.POSSIBLE
    if any(word.key in _UNASSERTED for word in (*a, *b)):
        return Clash.NONE
    if veto_tense(alignment) or (in_a and not in_b and _DENIALS.isdisjoint(w.key for w in changed)):
        # "Has given up smoking" ends "smokes", but "lived in Tartu" leaves "lives in Narva" true.
        may_end = in_a and not any(word.kind in _VALUES for word in changed)
        return Clash.POSSIBLE if may_end else Clash.NONE
    if not changed:
        # A clause that moved to the front, with its "before", has not changed direction.
        is_one_way = any(
            a[i].key in _ONE_WAY and a[i].opens_clause == b[j].opens_clause
            for i, j in alignment.partners.items()
        )
        return Clash.CERTAIN if is_one_way and not keeps_roles(alignment) else Clash.NONE
    if not keeps_roles(alignment):
        return Clash.POSSIBLE
    if any(word.key in _DENIALS for word in changed):
        return Clash.CERTAIN if len(changed) == 1 else Clash.NONE
    if not (in_a and in_b) or _is_subject(a, in_a):
        return Clash.NONE
    if not (_is_one_phrase(in_a) and _is_one_phrase(in_b)):
        is_numbered = a[in_a[0]].kind is Kind.NUMBER and _is_subject(a, in_a[:1])  # "ticket 41 is"
        return Clash.NONE if is_numbered else Clash.POSSIBLE
    return _substitution(a, in_a, [b[j] for j in in_b])


def _is_one_phrase(places: list[int]) -> bool:
    return bool(places) and places[-1] - places[0] == len(places) - 1


def _substitution(text: Sequence[Word], places: list[int], theirs: list[Word]) -> Clash:
    """Tell whether two texts that differ in just one phrase contradict each other.

    In one text the phrase is the words of `text` at the indexes `places`. In the other it is
    `theirs`.
    """
    ours = [text[at] for at in places]
    x, y = ours[0], theirs[0]
    before = [word for word in text[: places[0]] if word.sentence == x.sentence]
    verbs = [word for n, word in enumerate(before) if n and _may_be_verb(word, before[n - 1])]
    if any(word.kind is Kind.NEGATION for word in before):
        return Clash.NONE
    if _is_a_scene(text):
        return Clash.NONE
    if {x.key, y.key} in _OPPOSED:
        return Clash.CERTAIN if x.tense is not Tense.PAST and not _is_event(before) else Clash.NONE
    is_definite = x.follows_be or (x.link == "of" and "the" in before[-1].lead)  # "the post of"
    allows_many = any(map(_holds_of_many, verbs)) or is_instruction([*before, x])
    is_of_many = allows_many and not is_definite
    if are_opposites(x, y) and x.is_verb and not is_of_many:
        is_deed = x.tense is Tense.PAST and not x.follows_be and places[-1] + 1 < len(text)
        return Clash.POSSIBLE if is_deed else Clash.CERTAIN
    if _is_event(before) and not is_definite:
        is_about_one_thing = any(word.passive for word in before) and x.is_name
        return Clash.POSSIBLE if is_about_one_thing else Clash.NONE

    if all(word.kind in (Kind.NUMBER, Kind.UNIT) for word in ours + theirs):
        return Clash.CERTAIN if _is_amount(text, places[0]) else Clash.NONE
    if is_of_many:
        return Clash.NONE
    if x.link != y.link or (x.is_indefinite and not x.follows_be):
        return Clash.POSSIBLE
    if x.link == "for" and x.kind is not Kind.TIME:
        return Clash.NONE
    if all(word.kind in _VALUES or word.is_name for word in ours + theirs):
        return Clash.CERTAIN if (x.kind is Kind.TIME) == (y.kind is Kind.TIME) else Clash.NONE
    if are_opposites(x, y) or (x.follows_be and before[-1].token.lower in LABELLED):
        return Clash.CERTAIN
    is_other_verb = len(before) == 1 and not x.lead
    return Clash.NONE if is_other_verb else Clash.POSSIBLE


def _may_be_verb(word: Word, previous: Word) -> bool:
    return ARTICLES.isdisjoint(word.lead) and not previous.token.owns


def _holds_of_many(verb: Word) -> bool:
    return verb.key in _OF_MANY and not verb.passive


def _is_event(before: Sequence[Word]) -> bool:
    """Whether the words report a past event, which could also have happened with another value.

    "Flew to Rome" does not contradict "flew to Oslo".
    """
    is_past = any(w.tense is Tense.PAST and (w.passive or not w.follows_be) for w in before)
    return is_past and not any(word.key in _OF_ONE for word in before)


def _is_subject(text: Sequence[Word], places: list[int]) -> bool:
    """Whether the words at `places` are in the subject of their sentence, before its verb."""
    first = text[places[0]]
    if first.opens_sentence or any(text[at].follows_auxiliary for at in places[1:]):
        return True
    before = [word for word in text[: places[0]] if word.sentence == first.sentence]
    after = [word for word in text[places[-1] + 1 :] if word.sentence == first.sentence]
    if not after or any(word.follows_auxiliary for word in (*before, first)):
        return False
    has_verb = any(word.is_verb or word.key == "have" for word in before[1:-1])
    for word in after:
        if word.follows_auxiliary or word.key == "have":
            return True
        if word.opens_clause:
            return not has_verb and PAUSE in word.lead
    if has_verb or before[0].token.lower in _SUBJECTS:
        return False
    if (first.kind is Kind.WORD and first.is_verb) or first.kind is Kind.TIME:
        return False
    is_before_verb = after[0].is_verb and not after[0].lead
    if is_before_verb and (first.kind is not Kind.NUMBER or after[0].token.form == "ed"):
        return True
    follows_verb = len(before) > 1 and before[-1].is_verb
    is_label = first.kind is Kind.NUMBER and not first.lead and len(before) == 1
    return is_label or not (follows_verb or before[0].is_command)


def _is_amount(text: Sequence[Word], at: int) -> bool:
    """Whether the number `text[at]` is a value ("7 days", "port 80") and no name ("ticket 7")."""
    word, before = text[at], text[at - 1]
    if word.lead or word.kind is Kind.UNIT or before.kind is not Kind.WORD:
        return True
    return before.key in _SETTINGS or (at + 1 < len(text) and not text[at + 1].lead)
