"""Readers of chat exports and transcripts. Each yields one conversation at a time."""

from memsvc.importers.chats.chat import Chat, check_user
from memsvc.importers.chats.conversation import Conversation, Report
from memsvc.importers.chats.finding import (
    Finder,
    chat_of,
    is_history,
    is_packed_chat,
    leads_to_history,
)
from memsvc.importers.chats.source import Source

__all__ = [
    "Chat",
    "Conversation",
    "Finder",
    "Report",
    "Source",
    "chat_of",
    "check_user",
    "is_history",
    "is_packed_chat",
    "leads_to_history",
]
