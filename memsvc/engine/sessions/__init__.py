"""SessionService, and what the rest of the engine needs of sessions."""

from memsvc.engine.sessions.handlers import HANDLERS
from memsvc.engine.sessions.removal import count_sessions, delete_session, purge_expired_sessions
from memsvc.engine.sessions.transfer import export_sessions, import_session_part

__all__ = [
    "HANDLERS",
    "count_sessions",
    "delete_session",
    "export_sessions",
    "import_session_part",
    "purge_expired_sessions",
]
