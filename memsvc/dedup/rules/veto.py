"""The names of the vetoes: the kinds of difference that keep two texts apart."""

from enum import Enum


class Veto(Enum):
    """A kind of difference that forbids a merge. A verdict's reason shows its value and name."""

    SPEAKER = "who is speaking"
    VERBATIM = "text that has to match exactly (code, another language or a long text)"
    NUMBER = "a number"
    UNIT = "a unit"
    IDENTIFIER = "an identifier, code or a symbol"
    NAME = "a name"
    CHANGE = "a value that one of them reports as changed"
    SUBJECT = "what it is about"
    SCOPE = "where it applies"
    NEGATION = "negation"
    MODALITY = "certainty or obligation"
    QUANTITY = "how many or how often"
    TIME = "time"
    CONDITION = "a condition"
    RELATION = "a direction or relation"
    PERSON = "who is meant"
    ROLES = "which word has which role"
    CASE = "letter case"
    OPPOSITES = "words that exclude each other"
    LOOK_ALIKES = "words that only look alike"
    PLURAL = "singular and plural"
    COMPARISON = "a comparison"
    DETAIL = "a detail that only one of them has"
    TEMPLATE = "a word, among many memories of one pattern"

    def __str__(self) -> str:
        return f"{self.value} (veto: {self.name.lower().replace('_', '-')})"
