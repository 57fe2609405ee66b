"""Whether two texts are wordings of one fact, judged without a model."""

from memsvc.text.sameness import canonical


def says_the_same(a: str, b: str) -> bool:
    return canonical(a) == canonical(b)
