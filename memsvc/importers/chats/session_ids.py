"""Session ids for conversations that bring none."""

import hashlib
from collections import Counter

from memsvc.importers.chats.conversation import Message
from memsvc.patterns.normal_forms import normalize


class SessionIds:
    """An id comes from the first message, so it stays the same when the conversation grows.

    Conversations of one file that start alike are numbered, unless one continues the other.
    """

    def __init__(self) -> None:
        self._openings: Counter[str] = Counter()
        self._by_content: dict[str, str] = {}

    def of(self, messages: list[Message]) -> str:
        running, prefixes = hashlib.blake2b(digest_size=8), []
        for message in messages:
            said = f"{message['role']}\0{message.get('name')}\0{message['occurred_at']}\0"
            words = " ".join(normalize("NFC", message["content"]).split())
            running.update(f"{said}{words}\0".encode(errors="replace"))
            prefixes.append(running.hexdigest())
        if earlier := next((each for each in prefixes[::-1] if each in self._by_content), None):
            session_id = self._by_content.pop(earlier)
        else:
            self._openings[prefixes[0]] += 1
            session_id = f"chat-{prefixes[0]}-{self._openings[prefixes[0]]}"
        self._by_content[prefixes[-1]] = session_id
        return session_id
