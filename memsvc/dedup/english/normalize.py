"""Rewrites parsed words so that two wordings align: passive to active, and "with" to "and"."""

from collections.abc import Sequence
from dataclasses import replace

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.tokenizer import PAUSE, STOP
from memsvc.dedup.english.vocabulary import ARTICLES, Kind
from memsvc.dedup.english.word import Word

# Prepositions whose object can become the subject: "kept in Redis" becomes "Redis keeps".
_AGENT_LINKS = ("by", "with", "in", "on")
_WITH_THE_VERB = (Kind.NEGATION, Kind.MODALITY, Kind.QUANTITY, Kind.TIME)
_ENDS_AN_AGENT = (*_WITH_THE_VERB, Kind.CONDITION, Kind.RELATION)
_USING = stems("use stack built")
_NEEDING = stems("need require")


def as_a_list(words: Sequence[Word]) -> Sequence[Word]:
    """Return the words with "uses React with Redux" read as "uses React and Redux"."""
    is_of_use = any(word.key in _USING for word in words)
    if not is_of_use or any(word.link == "to" for word in words):
        return words
    listed = [words[0]]
    for word in words[1:]:
        is_after_plus = len(listed) > 1 and listed[-1].key == "+" and listed[-2].is_name
        is_after_with = word.lead[-1:] == ("with",) and listed[-1].is_name
        if word.kind is Kind.NAME and (is_after_plus or is_after_with):
            if is_after_plus:
                listed.pop()
            word = replace(word, lead=("and",), link="")
        listed.append(word)
    return listed


def in_voice_of(words: Sequence[Word], other: Sequence[Word]) -> Sequence[Word]:
    """Turn "B is paid by A" into "A pays B", for each verb that is active in the other text."""
    for at in range(len(words)):
        verb = words[at]
        if verb.passive:
            alike = [n for n, w in enumerate(other) if w.key == verb.key]
            if alike and not any(other[n].passive for n in alike):
                words = _made_active(words, at, {word.key for word in other[: alike[-1]]})
    return words


def _made_active(words: Sequence[Word], verb: int, subjects: set[str]) -> Sequence[Word]:
    """Return the words with the passive clause around index `verb` made active, if possible."""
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
        verb += 1  # keep a particle with its verb: "taken over"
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
    """Return the index of a passive verb's agent, such as "A" in "paid by A", or `None`.

    After a preposition other than "by", the word must be one of `subjects`: the words that precede
    the verb in the other text.
    """
    for at in range(verb + 1, len(words)):
        word = words[at]
        if word.opens_clause:
            break
        if word.link == "by":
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
