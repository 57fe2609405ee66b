"""The tables in Postgres, as numbered migrations. Append to the list; never edit an entry."""

import psycopg

from memsvc.errors import FailedPrecondition, NotFound
from memsvc.storage.postgres.session import FIND_PGVECTOR, Connection

# Names and labels are bytea, because text rejects NUL and does not sort as bytes. Columns that hold
# users' words have no statistics, which would keep samples of them after they are forgotten.
MIGRATIONS = (
    """
    CREATE TABLE memsvc_heads (
        namespace bytea PRIMARY KEY, revision bigint NOT NULL, stamp bigint NOT NULL
    );
    CREATE TABLE memsvc_log (
        namespace bytea, revision bigint, entry bytea NOT NULL, PRIMARY KEY (namespace, revision)
    );
    CREATE TABLE memsvc_rows (
        namespace bytea, kind text COLLATE "C", key bytea, value bytea NOT NULL,
        PRIMARY KEY (namespace, kind, key)
    );
    ALTER TABLE memsvc_rows ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;
    """,
    # The search index, derived from the records. `space` is a namespace's number in memsvc_spaces.
    """
    CREATE TABLE memsvc_spaces (
        namespace bytea PRIMARY KEY, space bigint GENERATED ALWAYS AS IDENTITY,
        stamp bigint NOT NULL, version int NOT NULL, dimension int NOT NULL,
        memories bigint NOT NULL DEFAULT 0, unreplaced bigint NOT NULL DEFAULT 0,
        length bigint NOT NULL DEFAULT 0
    );
    CREATE TABLE memsvc_cards (
        space bigint NOT NULL, id bigint NOT NULL,
        expires bigint NOT NULL, replaced bigint NOT NULL, signs varbit NOT NULL,
        more_signs varbit[], stamp bigint NOT NULL, session bigint NOT NULL,
        first bigint NOT NULL, last bigint NOT NULL, level int NOT NULL, length int NOT NULL,
        tokens int NOT NULL, size int NOT NULL, folded int NOT NULL,
        facets bigint[] NOT NULL, sources bytea[] NOT NULL, tags bytea[] NOT NULL,
        PRIMARY KEY (space, id)
    ) WITH (fillfactor = 90);
    ALTER TABLE memsvc_cards ALTER sources SET STATISTICS 0, ALTER tags SET STATISTICS 0;
    CREATE INDEX ON memsvc_cards (space, session, id) WHERE session <> 0;
    CREATE INDEX ON memsvc_cards (space, expires) WHERE expires < 9223372036854775807;
    CREATE INDEX ON memsvc_cards USING gin (facets) WITH (fastupdate = off);
    CREATE TABLE memsvc_vectors (
        space bigint, id bigint, place int, scale real NOT NULL, levels halfvec NOT NULL,
        PRIMARY KEY (space, id, place)
    );
    ALTER TABLE memsvc_vectors ALTER levels SET STORAGE MAIN;
    CREATE TABLE memsvc_words (
        space bigint NOT NULL, id bigint NOT NULL, count int NOT NULL, length int NOT NULL,
        words tsvector NOT NULL
    );
    CREATE INDEX ON memsvc_words (space, id);
    CREATE INDEX ON memsvc_words USING gin (words) WITH (fastupdate = off);
    """,
    """
    ALTER TABLE memsvc_cards ADD usage int NOT NULL DEFAULT 0,
        ADD number_names bigint[], ADD numbers float8[];
    ALTER TABLE memsvc_cards ALTER numbers SET STATISTICS 0;
    CREATE INDEX ON memsvc_cards (space, last, id);
    CREATE INDEX ON memsvc_cards (space, usage, last, id) WHERE usage > 0;
    """,
)
BY_NAMESPACE = ("memsvc_spaces", "memsvc_rows", "memsvc_log", "memsvc_heads")
BY_SPACE = ("memsvc_cards", "memsvc_vectors", "memsvc_words")

_OLDEST_PGVECTOR = (0, 7)  # the first with halfvec and Hamming distance


def migrate(db: Connection) -> None:
    """Bring the tables up to date. Replicas that start together take turns."""
    with db.transaction():
        db.execute("SELECT pg_advisory_xact_lock(hashtext('memsvc_migrations'), 0)")
        done = _version(db)
        if done > len(MIGRATIONS):
            raise FailedPrecondition(
                "a newer memsvc made this database's tables; run pip install --upgrade memsvc"
            )
        if done < len(MIGRATIONS):
            _install_pgvector(db)
        _check_pgvector_is_usable(db)
        for number, statements in enumerate(MIGRATIONS[done:], done + 1):
            db.execute(statements, prepare=False)
            db.execute("INSERT INTO memsvc_migrations VALUES (%s)", [number])


def rehearse(db: Connection) -> None:
    """Check that migrating and writing would succeed, in a transaction that is rolled back.

    Raises `NotFound` if the database has no memsvc tables yet.
    """
    with db.transaction(force_rollback=True):
        migrate(db)
        db.execute("DELETE FROM memsvc_heads WHERE false")
    if not _has_tables(db):
        raise NotFound("the database has no store")


def _has_tables(db: Connection) -> bool:
    [(exists,)] = db.execute(
        "SELECT count(*) FROM pg_tables"
        " WHERE schemaname = current_schema() AND tablename = 'memsvc_migrations'"
    )
    return bool(exists)


def _version(db: Connection) -> int:
    # Asked first, because IF NOT EXISTS needs the right to create even where the table exists.
    if not _has_tables(db):
        db.execute("CREATE TABLE memsvc_migrations (number int PRIMARY KEY)")
    [(done,)] = db.execute("SELECT coalesce(max(number), 0) FROM memsvc_migrations")
    return int(done)


def _install_pgvector(db: Connection) -> None:
    found = db.execute(
        "SELECT coalesce(installed_version, default_version) FROM pg_available_extensions"
        " WHERE name = 'vector'"
    ).fetchone()
    if not found or tuple(map(int, found[0].split(".")[:2])) < _OLDEST_PGVECTOR:
        raise FailedPrecondition(
            "this Postgres server lacks pgvector 0.7 or later; install it there "
            "(https://github.com/pgvector/pgvector)"
        )
    try:
        db.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except psycopg.errors.InsufficientPrivilege:
        raise FailedPrecondition(
            "pgvector is not enabled in this database; have a superuser run CREATE EXTENSION vector"
        ) from None
    db.execute(FIND_PGVECTOR)  # another store may have enabled it since this session began


def _check_pgvector_is_usable(db: Connection) -> None:
    for schema, role in db.execute(
        "SELECT extnamespace::regnamespace::text, quote_ident(current_user) FROM pg_extension"
        " WHERE extname = 'vector' AND NOT has_schema_privilege(extnamespace, 'USAGE')"
    ):
        raise FailedPrecondition(
            "this role may not use the schema of pgvector; "
            f"have its owner run GRANT USAGE ON SCHEMA {schema} TO {role}"
        )
