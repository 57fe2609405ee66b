"""What the rules return."""

from typing import NamedTuple


class Secret(NamedTuple):
    """`text[start:end]` is a secret. `kind` is for people, such as "GitHub token"."""

    kind: str
    start: int
    end: int
