"""Finds secrets across turns: an answer to a request for one, and a repeat of an earlier one."""

import re
import struct
from collections.abc import Iterator

from memsvc.text import secrets
from memsvc.text.common_words import EVERYDAY
from memsvc.text.secrets import blocks, fingerprints, replies
from memsvc.text.secrets.fingerprints import NO_SEAL, Outline
from memsvc.text.secrets.replies import Asked
from memsvc.text.secrets.values import Secret

REPEATED = "repeated secret"
MOST_FINGERPRINTS = 64
SHORTEST, LONGEST = 4, 255  # characters of a secret whose repeats are looked for

_PACKED = struct.Struct(">BBH16s")  # an outline and its seal
_DEFAULTS = ("postgres", "mysql", "redis", "guest", "root", "minio", "docker", "localhost")
_NUMBERED_WORD = re.compile(r"[\w,.-]*[0-9][\w,.-]*(?<![,.-])")


class Conversation:
    """Tracks the secrets seen so far in a conversation, and what the last turn asked for.

    Pass the `state` of an earlier instance to continue its conversation.
    """

    def __init__(self, state: bytes = b"") -> None:
        self.asked = Asked(state[0] if state else 0)  # by the last turn
        self._earlier = {Outline(*each): seal for *each, seal in _PACKED.iter_unpack(state[1:])}
        self._values: dict[str, None] = {}  # never saved

    @property
    def state(self) -> bytes:
        """The bytes to save between requests: what was asked for, and the secrets' fingerprints.

        It holds no secret itself, and is empty if there is nothing to save.
        """
        seals = dict(self._earlier)
        for value in self._values:
            outline, seal = fingerprints.outline_of(value), fingerprints.seal_of(value)
            # Two values may share an outline, which must then stand for both.
            seals[outline] = seal if seals.get(outline, seal) == seal else NO_SEAL
        last = list(seals.items())[-MOST_FINGERPRINTS:]
        packed = b"".join(_PACKED.pack(*outline, seal) for outline, seal in last)
        return bytes([self.asked]) + packed if self.asked or packed else b""

    def find_in_turn(self, text: str, check: secrets.Check = lambda: None) -> list[Secret]:
        """Return the secrets in the next turn, and note what that turn asks for."""
        given = list(replies.find(text, self.asked))
        found = self.with_repeats(text, secrets.joined(text, secrets.find(text, check), given))
        is_put_off = self.asked and not found and replies.is_short(text)  # e.g. "one moment"
        self.asked = replies.asked_in(secrets.marked(text, found, "…"))
        if is_put_off:
            self.asked |= Asked.MENTIONED
        return found

    def learn(self, text: str, found: list[Secret]) -> None:
        """Remember the secrets `found` in a text, so that their repeats are recognized."""
        for secret in found:
            self._values |= dict.fromkeys(_values_to_follow(text, secret))

    def with_repeats(self, text: str, found: list[Secret]) -> list[Secret]:
        """Learn the secrets in `found`, and return them with every repeat of a known secret."""
        self.learn(text, found)
        repeats = [
            Secret(REPEATED, start, end)
            for start, end in self._repeats(text)
            if text[start:end].lower() not in EVERYDAY
        ]
        return secrets.joined(text, found, repeats)

    def _repeats(self, text: str) -> Iterator[tuple[int, int]]:
        lowered = text.lower()
        for value in list(self._values)[-MOST_FINGERPRINTS:]:
            if value.lower() in lowered:
                yield from fingerprints.places(text, value)
        yield from fingerprints.matches(text, self._earlier)


def _values_to_follow(text: str, secret: Secret) -> Iterator[str]:
    """Yield the strings of a secret whose repeats should be redacted too.

    A private span gives its content, and each of its words that has a digit. Ordinary words, such
    as a password "postgres", are left out because they have other uses.
    """
    values = [text[secret.start : secret.end]]
    if secret.kind == blocks.PRIVATE:
        inner = blocks.without_tags(values[0]).strip()
        values = [inner, *_NUMBERED_WORD.findall(inner[:LONGEST])]
    for value in values:
        word = value.lower()
        is_ordinary = word.isalpha() and (word in _DEFAULTS or word in EVERYDAY)
        if SHORTEST <= len(value) <= LONGEST and not is_ordinary:
            yield value
