"""Erasure of deleted rows from Postgres's files: from the tables, and from the write-ahead log.

VACUUM reports success when it has skipped a table, and when it has kept deleted rows for an older
transaction. So each step checks its own outcome.
"""

import time
from collections.abc import Callable

from psycopg import errors

from memsvc.errors import FailedPrecondition
from memsvc.storage.postgres.migrations import BY_NAMESPACE, BY_SPACE
from memsvc.storage.postgres.session import Connection

PATIENCE_SECONDS = 10.0  # how long to wait for whatever still needs the deleted rows
# How long to wait for a table lock. Readers queue behind the wait, so it is short, but longer than
# the second after which autovacuum gives way.
LOCK_SECONDS = 2.0
_POLL_SECONDS = 0.1
_TABLES = (*BY_SPACE, *BY_NAMESPACE)

# Lists what keeps VACUUM from removing rows that were deleted before a given transaction. A writer
# in any database does. A reader does so only in its own database, unless it has none, like the
# sender to a standby. A plain vacuum does not.
_OLDER = """
SELECT who FROM (
    SELECT format('the open transaction of process %%s', pid), age(backend_xid)
    FROM pg_stat_activity
    UNION ALL
    SELECT format('the open transaction of process %%s', pid), age(backend_xmin)
    FROM pg_stat_activity WHERE datname = current_database()
        AND pid <> pg_backend_pid() AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
    UNION ALL
    SELECT format('the standby that process %%s feeds', pid), age(backend_xmin)
    FROM pg_stat_activity WHERE datname IS NULL
    UNION ALL
    SELECT format('the prepared transaction %%L', gid), age(transaction) FROM pg_prepared_xacts
    UNION ALL
    SELECT format('the replication slot %%L', slot_name), age(xmin) FROM pg_replication_slots
) AS holders (who, age) WHERE age >= age(%s::xid) GROUP BY who ORDER BY who
"""
_LOCKERS = """
SELECT DISTINCT coalesce('process ' || pid, 'a prepared transaction') FROM pg_locks
WHERE relation = %s::regclass AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
# Lists the positions of the WAL segments. A file name is 8 digits of timeline, then the position.
_SEGMENTS = r"""
SELECT substr(name, 9, 16) FROM pg_ls_waldir() WHERE name ~ '^[0-9A-F]{24}(\.partial)?$'
"""
_LOG_KEEPERS = """
SELECT format('the replication slot %%L', slot_name) FROM pg_replication_slots
WHERE substr(pg_walfile_name(restart_lsn), 9) <= %s
UNION ALL SELECT 'the setting wal_keep_size' WHERE current_setting('wal_keep_size') <> '0'
UNION ALL SELECT 'the archiver' WHERE current_setting('archive_mode') <> 'off'
"""
_LOG_REMAINS = "the tables are compacted, but Postgres's write-ahead log still holds forgotten text"


def rewrite_tables(db: Connection) -> tuple[int, int]:
    """Rewrite each table without the rows deleted so far. Returns the bytes before and after.

    The connection is the caller's alone, and is closed afterwards.
    """
    # Compact one at a time, and poll for the lock. A second compaction that waited inside a
    # statement would hold a snapshot, and so keep the first from removing rows.
    while not _column(db, "SELECT 1 WHERE pg_try_advisory_lock(hashtext('memsvc_compaction'), 0)"):
        time.sleep(_POLL_SECONDS)
    db.execute(f"SET lock_timeout = {int(LOCK_SECONDS * 1000)}")
    before, now = _size(db), _commit(db)
    if older := _outwait(lambda: _column(db, _OLDER, now)):
        raise _kept_for(older)
    for table in _TABLES:
        _rewrite(db, table, now)
    return before, _size(db)


def overwrite_log(db: Connection) -> None:
    """Overwrite the write-ahead log, so that nothing written so far remains in its files."""

    def left_by_checkpoint() -> list[str]:
        db.execute("CHECKPOINT")
        return [segment for segment in _column(db, _SEGMENTS) if segment <= last]

    try:
        last = _end_segment(db)
        if _outwait(left_by_checkpoint):
            keepers = " or ".join(_column(db, _LOG_KEEPERS, last)) or "a backup or a standby"
            raise FailedPrecondition(
                f"{_LOG_REMAINS}, which is kept for {keepers}; release it, then try again"
            )
        # A checkpoint only renames old segments for reuse. Ending one fills it with zeros.
        furthest = max(_column(db, _SEGMENTS))
        while last < furthest:
            last = _end_segment(db)
    except errors.InsufficientPrivilege:
        role = _one(db, "SELECT quote_ident(current_user)")
        raise FailedPrecondition(
            f"{_LOG_REMAINS}, and the role {role} may not overwrite it; have a superuser run "
            f"GRANT pg_checkpoint, pg_monitor TO {role}; "
            f"GRANT EXECUTE ON FUNCTION pg_switch_wal TO {role}"
        ) from None


def _rewrite(db: Connection, table: str, now: str) -> None:
    file = "SELECT pg_relation_filenode(%s::regclass)"
    old = _column(db, file, table)
    try:
        db.execute(f"VACUUM (FULL, ANALYZE) {table}")
    except errors.LockNotAvailable:
        lockers = " and ".join(_column(db, _LOCKERS, table)) or "another process"
        raise FailedPrecondition(
            f"an open transaction of {lockers} keeps the table {table} locked; "
            "let it finish or end it, then try again"
        ) from None
    if _column(db, file, table) == old:
        raise FailedPrecondition(
            f"the role {_one(db, 'SELECT quote_ident(current_user)')} may not vacuum {table}; "
            "connect as its owner, or GRANT MAINTAIN on the tables (Postgres 17 or later)"
        )
    # The new file has no row that was deleted before its `relfrozenxid`.
    behind = "SELECT 1 FROM pg_class WHERE oid = %s::regclass AND age(relfrozenxid) >= age(%s::xid)"
    if _column(db, behind, table, now):
        raise _kept_for(_column(db, _OLDER, now) or ["a standby or vacuum_defer_cleanup_age"])


def _kept_for(holders: list[str]) -> FailedPrecondition:
    return FailedPrecondition(
        f"Postgres keeps forgotten rows for {' and '.join(holders)}; "
        "let that finish or end it, then try again"
    )


def _outwait(obstacles: Callable[[], list[str]]) -> list[str]:
    """Poll `obstacles` until there are none or `PATIENCE_SECONDS` pass. Returns those that
    remain."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, _POLL_SECONDS
    while (found := obstacles()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 1)
    return found


def _commit(db: Connection) -> str:
    """Commit an empty transaction. Returns its id."""
    return _one(db, "SELECT pg_current_xact_id()::xid")


def _end_segment(db: Connection) -> str:
    """Switch to a new WAL segment, and return the position of the one that ended."""
    _commit(db)  # an empty segment cannot be ended
    return _one(db, "SELECT substr(pg_walfile_name(pg_switch_wal()), 9)")


def _size(db: Connection) -> int:
    sizes = "SELECT pg_total_relation_size(name) FROM unnest(%s::text[]) AS name"
    return sum(map(int, _column(db, sizes, list(_TABLES))))


def _column(db: Connection, query: str, *parameters: object) -> list[str]:
    return [str(value) for (value,) in db.execute(query, parameters)]


def _one(db: Connection, query: str) -> str:
    return _column(db, query)[0]
