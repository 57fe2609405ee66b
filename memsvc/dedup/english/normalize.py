"""Put roundabout constructions into a plain form, so that two wordings of a fact line up."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from memsvc.dedup.english.lexicon import SENSES, stems
from memsvc.dedup.english.tokenizer import PAUSE, STOP
from memsvc.dedup.english.vocabulary import ARTICLES, BE, Kind
from memsvc.dedup.english.word import MEANS, Word

# Links whose object can be made the subject: "kept in Redis", and "Redis keeps".
_AGENT_LINKS = ("by", "with", "in", "on", MEANS)
_WITH_THE_VERB = (Kind.NEGATION, Kind.MODALITY, Kind.QUANTITY, Kind.TIME)
_ENDS_AN_AGENT = (*_WITH_THE_VERB, Kind.CONDITION, Kind.RELATION)
_RATHER = ("over", "instead of", "than")
_BETTER = ("better", "more")
# "Go is the language that we use": the noun only says what sort of thing Go is.
_SORTS_WITH_LINK = stems("year day place city town")
_SORTS = (
    _SORTS_WITH_LINK | stems("thing language tool framework library instrument") | {"something"}
)
_NEEDING = stems("need require")
_DOERS = stems("user we i team project")
_LONGEST = 12  # words; in a longer sentence the patterns below would mostly be accidents


def plainly(words: Sequence[Word]) -> Sequence[Word]:
    """Undo "Y is what X does", "Y is used to do X" and the like, in a text of one short clause."""
    if not _is_one_clause(words):
        return words
    words = _as_a_list(words)
    for at in range(1, len(words) - 1):
        before, word, after = words[:at], words[at], words[at + 1 :]
        if word.follows_be and ("what" in word.lead or "where" in word.lead):
            link = MEANS if "where" in word.lead else ""
            return [_opening(word), *after, *_linked(before, link)]
        if word.follows_be and word.key in _SORTS and after[0].key in _DOERS and not after[0].link:
            link = MEANS if word.key in _SORTS_WITH_LINK else ""
            return [_opening(after[0]), *after[1:], *_linked(before, link)]
        is_stack = word.key == "stack" and all(other.key == "tech" for other in before[1:])
        if is_stack and before[0].key in _DOERS and after[0].lead == ("is",):
            uses = replace(word, key="use", senses=SENSES["use"], lead=())
            return [*_owning(before[:1], owns=False), uses, *_linked(after, "")]
        if word.key == "use" and (purpose := _purpose(after)):
            tool, verb, thing = purpose
            if word.passive and not tool:
                verb = _as(verb, word, "ed")
                return [_opening(thing[0]), *thing[1:], verb, *_linked(before, MEANS)]
            if tool and not word.passive:
                verb = _as(verb, word, word.token.form)
                return [*before, verb, *_linked(thing, ""), *_linked(tool, MEANS)]
        if word.key in ("prefer", "favor") and not word.passive:
            first = replace(after[0], lead=(), link="") if "using" in after[0].lead else after[0]
            return [*before, word, first, *_with_to(after)]
        if word.key == "like" and sum(other.key in _BETTER for other in after[1:]) == 1:
            choices = [other for other in after if other.key not in _BETTER]
            prefers = replace(word, key="prefer", senses=SENSES["prefer"])
            return [*before, prefers, choices[0], *_with_to(choices)]
    return words


def _as_a_list(words: Sequence[Word]) -> Sequence[Word]:
    """What is used together has no order: "React with Redux", "React + Redux"."""
    is_of_use = any(word.key == "stack" or word.senses & SENSES["use"] for word in words)
    if not is_of_use or any(word.link == "to" for word in words):
        return words
    listed = [words[0]]
    for word in words[1:]:
        is_after_plus = len(listed) > 1 and listed[-1].key == "+" and listed[-2].is_name
        is_after_with = word.lead[-1:] == ("with",) and listed[-1].is_name
        if word.kind is Kind.NAME and (is_after_plus or is_after_with):
            del listed[len(listed) - is_after_plus :]
            word = replace(word, lead=("and",), link="")
        listed.append(word)
    return listed


def _is_one_clause(words: Sequence[Word]) -> bool:
    breaks = (word.opens_clause and word.lead != ("and",) for word in words[1:])
    return len(words) <= _LONGEST and not any(breaks)


def _purpose(words: Sequence[Word]) -> tuple[Sequence[Word], Word, Sequence[Word]] | None:
    """Split "Go to build it" or "Jira for bug tracking" into a tool, a verb and its object."""
    at = next((n for n, word in enumerate(words) if word.link), len(words))
    if len(words) - at < 2 or any(word.kind in _ENDS_AN_AGENT for word in words):
        return None
    first, last = words[at], words[-1]
    if first.lead == ("to",) or (first.lead == ("for",) and first.token.form == "ing"):
        return words[:at], first, words[at + 1 :]
    if first.link == "for" and last.token.form == "ing" and not last.lead:
        return words[:at], last, words[at:-1]
    return None


def _as(verb: Word, model: Word, form: str) -> Word:
    """The verb, in the place and the tense of another."""
    token = verb.token._replace(form=form)
    return replace(model, token=token, key=verb.key, senses=verb.senses, governs=verb.governs)


def _with_to(choices: Sequence[Word]) -> Iterator[Word]:
    """After "prefers": "tea over coffee" and "tea rather than coffee" become "tea to coffee"."""
    for before, word in pairwise(choices):
        if before.key in _RATHER:
            yield replace(word, lead=("to",), link="to")
        elif word.key not in _RATHER or word is choices[-1]:
            yield word


def turnings(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """The other ways round of "Ana is the team's lead": "the lead of the team is Ana" and so on."""
    yield from _as_a_role(words)
    yield from _by_its_means(words)
    copulas = [at for at, word in enumerate(words) if word.follows_be]
    if len(copulas) != 1 or not copulas[0] or not _is_one_clause(words):
        return
    left, right = words[: copulas[0]], words[copulas[0] :]
    if right[0].link or right[0].passive or any(word.kind in _ENDS_AN_AGENT for word in words):
        return
    be = tuple(joiner for joiner in right[0].lead if joiner in BE)

    def says(subject: Sequence[Word], predicate: Sequence[Word]) -> list[Word]:
        first = replace(predicate[0], lead=be, link="", tense=right[0].tense)
        return [
            replace(_opening(subject[0]), tense=left[0].tense),
            *subject[1:],
            first,
            *predicate[1:],
        ]

    for role, value in ((left, right), (right, left)):
        if parts := _owner_and_owned(role):
            owner, owned = parts
            if [word.key for word in owned] == ["name"]:
                yield says(_owning(owner, owns=False), value)
            yield says([*_owning(owner, owns=True), *_linked(owned, "")], value)
            yield says(value, [*owned, *_linked(_owning(owner, owns=False), "of")])


def _as_a_role(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """ "We use Go as the language" is "the language is Go"."""
    roles = [at for at in range(3, len(words)) if words[at].link == "as"]
    is_use = len(roles) == 1 and words[0].key in _DOERS and words[1].key == "use"
    if is_use and _is_one_clause(words):
        role = [word for word in words[roles[0] :] if word.kind is not Kind.PRONOUN] or words[-1:]
        value = replace(words[2], lead=("is",), tense=words[1].tense)
        owner = [] if words[0].key == "we" else _owning(words[:1], owns=True)
        subject = [*owner, *_linked(role, "")]
        yield [_opening(subject[0]), *subject[1:], value, *words[3 : roles[0]]]


def _by_its_means(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """ "We format code with Black" is "Black formats code"."""
    links = [at for at, word in enumerate(words) if word.link]
    if words[0].token.lower == "we" and len(links) == 1 and links[0] > 2 and _is_one_clause(words):
        tool = words[links[0] :]
        if tool[0].link in ("with", MEANS) and all(word.kind is Kind.NAME for word in tool):
            yield [_opening(tool[0]), *tool[1:], *words[1 : links[0]]]


def _owner_and_owned(phrase: Sequence[Word]) -> tuple[Sequence[Word], Sequence[Word]] | None:
    for at in range(1, len(phrase)):
        if phrase[at].link == "of":
            return phrase[at:], phrase[:at]
    for at in reversed(range(1, len(phrase))):
        if phrase[at - 1].token.owns:
            return phrase[:at], phrase[at:]
    return None


def _owning(owner: Sequence[Word], *, owns: bool) -> list[Word]:
    return [*owner[:-1], replace(owner[-1], token=owner[-1].token._replace(owns=owns))]


def _opening(word: Word) -> Word:
    return replace(word, lead=(STOP,), link="")


def _linked(phrase: Sequence[Word], link: str) -> list[Word]:
    return [replace(phrase[0], lead=(link,) if link else (), link=link), *phrase[1:]]


def in_voice_of(words: Sequence[Word], other: Sequence[Word]) -> Sequence[Word]:
    """Turn "B is paid by A" into "A pays B" wherever the other text has that verb active."""
    for at in range(len(words)):
        verb = words[at]
        if verb.passive:
            alike = [n for n, w in enumerate(other) if w.key == verb.key or w.senses & verb.senses]
            if alike and not any(other[n].passive for n in alike):
                words = _made_active(words, at, {word.key for word in other[: alike[-1]]})
    return words


def _made_active(words: Sequence[Word], verb: int, subjects: set[str]) -> Sequence[Word]:
    agent = _agent(words, verb, subjects)
    group = verb
    while group > 0 and words[group - 1].kind in _WITH_THE_VERB and not words[group].opens_clause:
        group -= 1
    if agent is None or words[group].opens_clause:
        return words
    end = agent + 1
    while end < len(words) and _extends_agent(words[end]):
        end += 1
    subject = group - 1
    while subject > 0 and not _starts_subject(words[subject]):
        subject -= 1

    if words[verb + 1].kind is Kind.RELATION and not words[verb + 1].lead:
        verb += 1  # taken over
    opening = tuple(
        joiner for joiner in words[subject].lead if joiner in (STOP, PAUSE, "and", "but")
    )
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


def _agent(words: Sequence[Word], verb: int, subjects: set[str]) -> int | None:
    for at in range(verb + 1, len(words)):
        word = words[at]
        if word.opens_clause:
            break
        if word.link == "by" and not words[verb].governs:
            return at
        is_needed_for = word.link == "for" and words[verb].key in _NEEDING
        if at == verb + 1 and (word.link in _AGENT_LINKS or is_needed_for) and word.key in subjects:
            is_company = word.link == "with" and words[verb - 1].is_someone  # met with Bo
            return None if is_company or word.kind in (Kind.TIME, Kind.NUMBER) else at
    return None


def _extends_agent(word: Word) -> bool:
    if word.kind is Kind.NAME and word.lead == ("and",):
        return True
    return word.link in ("", "of") and not word.opens_clause and word.kind not in _ENDS_AN_AGENT


def _starts_subject(word: Word) -> bool:
    if word.lead == ("and",):
        return False
    return word.opens_clause or (not word.link and not ARTICLES.isdisjoint(word.lead))
