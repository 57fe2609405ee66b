"""Finds the secrets of a conversation, in which one turn may give away those of the next."""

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
SHORTEST, LONGEST = 4, 255  # characters of a value that is followed

_PACKED = struct.Struct(">BBH16s")  # an outline and its seal
_DEFAULTS = ("postgres", "mysql", "redis", "guest", "root", "minio", "docker", "localhost")
_NUMBERED_WORD = re.compile(r"[\w,.-]*[0-9][\w,.-]*(?<![,.-])")


class Conversation:
    """What the turns so far say of secrets. `state` is that of an earlier one, to go on from."""

    def __init__(self, state: bytes = b"") -> None:
        self.asked = Asked(state[0] if state else 0)  # by the last turn
        self._earlier = {Outline(*each): seal for *each, seal in _PACKED.iter_unpack(state[1:])}
        self._values: dict[str, None] = {}  # never saved

    @property
    def state(self) -> bytes:
        """What may be saved: what was asked for, and fingerprints. Empty if there is neither."""
        seals = dict(self._earlier)
        for value in self._values:
            outline, seal = fingerprints.outline_of(value), fingerprints.seal_of(value)
            # Two values may share an outline, which must then stand for both.
            seals[outline] = seal if seals.get(outline, seal) == seal else NO_SEAL
        last = list(seals.items())[-MOST_FINGERPRINTS:]
        packed = b"".join(_PACKED.pack(*outline, seal) for outline, seal in last)
        return bytes([self.asked]) + packed if self.asked or packed else b""

    def find_in_turn(self, text: str, check: secrets.Check = lambda: None) -> list[Secret]:
        """The secrets of the next turn, which answers the last one."""
        given = list(replies.find(text, self.asked))
        found = self.with_repeats(text, secrets.joined(text, secrets.find(text, check), given))
        is_put_off = self.asked and not found and replies.is_short(text)  # as by "one moment"
        self.asked = replies.asked_in(secrets.marked(text, found, "…"))
        if is_put_off:
            self.asked |= Asked.MENTIONED
        return found

    def learn(self, text: str, found: list[Secret]) -> None:
        """Follow the secrets that were found in a text."""
        for secret in found:
            self._values |= dict.fromkeys(_values_to_follow(text, secret))

    def with_repeats(self, text: str, found: list[Secret]) -> list[Secret]:
        """What was found in a text, and each place where it has a secret that was seen before."""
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
    """Of a private span: what it holds, and its numbers. Never a word that has other uses."""
    values = [text[secret.start : secret.end]]
    if secret.kind == blocks.PRIVATE:
        inner = blocks.without_tags(values[0]).strip()
        values = [inner, *_NUMBERED_WORD.findall(inner[:LONGEST])]
    for value in values:
        word = value.lower()
        is_ordinary = word.isalpha() and (word in _DEFAULTS or word in EVERYDAY)
        if SHORTEST <= len(value) <= LONGEST and not is_ordinary:
            yield value
