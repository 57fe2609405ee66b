"""One connection to Postgres: its settings, and whether it can still be used."""

import select
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

Connection = psycopg.Connection[Any]

IS_WRITABLE = "current_setting('transaction_read_only') = 'off'"
# Hosted databases keep pgvector in a schema of its own. As the last on the path, it gets no table.
FIND_PGVECTOR = """
SELECT set_config(
    'search_path', current_setting('search_path') || ', ' || extnamespace::regnamespace, false
) FROM pg_extension WHERE extname = 'vector' AND current_schema() IS NOT NULL
"""
SETTINGS = f"""
SET default_transaction_isolation = 'read committed';  -- a writer must see past its wait for a lock
SET idle_in_transaction_session_timeout = '2min';  -- a frozen replica gives up its namespace
SET lock_timeout = '150s';  -- long enough to wait that replica out
SET plan_cache_mode = force_custom_plan;  -- tenants differ too much in size to share a plan
SET random_page_cost = 1.1;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SELECT set_config('idle_session_timeout', '0', false)
WHERE current_setting('idle_session_timeout', true) <> '0';  -- Postgres 13 has no such setting
{FIND_PGVECTOR}
"""


def is_usable(db: Connection) -> bool:
    if db.closed or db.info.transaction_status != TransactionStatus.IDLE:
        return False
    # An idle connection has nothing to read, unless the server has said goodbye.
    readable = select.poll()
    readable.register(db.fileno(), select.POLLIN)
    return not readable.poll(0)
