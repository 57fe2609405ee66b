"""A content word of a parsed text, with the function words that come before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from memsvc.dedup.english.lexicon import is_listed
from memsvc.dedup.english.tokenizer import PAUSE, STOP, Token
from memsvc.dedup.english.vocabulary import AUXILIARIES, BE, Kind


class Tense(Enum):
    PRESENT = "present"
    PAST = "past"
    ONGOING = "ongoing"  # has lived there for years
    FUTURE = "future"
    ANY = "any"  # put, cut, quit

    def agrees(self, other: "Tense") -> bool:
        return self is other or (Tense.ANY in (self, other) and Tense.FUTURE not in (self, other))


@dataclass(slots=True)
class Word:
    """A content word, such as a noun or a verb, with the small words that come before it.

    Those words are its lead, and the prepositions among them are its link. In "lives in the city",
    "city" has the lead ("in", "the") and the link "in". Words are compared by their key, which is
    usually the stem.
    """

    token: Token
    key: str  # the form by which words are compared, usually the stem
    kind: Kind
    sentence: int  # the index of its sentence
    lead: tuple[str, ...] = ()  # the punctuation and function words since the last content word
    link: str = ""  # the prepositions in `lead`, normalized: "into" is "to"
    tense: Tense = Tense.PRESENT
    passive: bool = False

    @property
    def opens_sentence(self) -> bool:
        return STOP in self.lead

    @property
    def opens_clause(self) -> bool:
        return STOP in self.lead or PAUSE in self.lead or "and" in self.lead

    @property
    def follows_be(self) -> bool:
        return not BE.isdisjoint(self.lead)

    @property
    def follows_auxiliary(self) -> bool:
        return not AUXILIARIES.isdisjoint(self.lead)

    @property
    def is_indefinite(self) -> bool:
        return "a" in self.lead or "an" in self.lead

    @property
    def is_verb(self) -> bool:
        """Whether the word's ending or auxiliary suggests a verb.

        Plural nouns pass this test too.
        """
        return bool(self.token.form) or self.follows_auxiliary

    @property
    def is_command(self) -> bool:
        """Whether the word may be an imperative: known, uninflected, and first in its sentence."""
        is_bare = self.kind is Kind.WORD and not self.token.form and not self.token.owns
        return is_bare and self.lead == (STOP,) and is_listed(self.key) and self.key != "user"

    @property
    def is_name(self) -> bool:
        """Whether the word is a name, or is capitalized and not a known English word."""
        if self.kind is Kind.WORD and self.token.text[0].isupper():
            return not is_listed(self.key) and self.key != "user"
        return self.kind is Kind.NAME

    @property
    def is_someone(self) -> bool:
        is_singular_name = self.is_name and not self.token.form
        return is_singular_name or self.kind is Kind.PERSON or self.key == "user"


def is_past(words: Sequence[Word]) -> bool:
    """Whether any word is an active verb in the past tense.

    Passives do not count, because they may only describe a state: "the door was locked".
    """
    return any(word.tense is Tense.PAST and not word.passive for word in words)


def is_instruction(sentence: Sequence[Word]) -> bool:
    """Whether a sentence is an imperative: "delete the logs", but not "dark mode is on"."""
    has_subject = any(word.follows_auxiliary for word in sentence) or (
        len(sentence) > 2 and bool(sentence[1].token.form) and not sentence[1].lead
    )
    if not sentence or has_subject:
        return False
    first = sentence[0]
    takes_object = len(sentence) > 1 and sentence[1].lead == ("the",)
    is_bare = first.kind is Kind.WORD and first.lead == (STOP,) and not first.token.form
    return first.is_command or (is_bare and takes_object)
