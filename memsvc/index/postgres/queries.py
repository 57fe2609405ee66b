"""The SQL statements of the search in Postgres.

The table memsvc_cards has one row, a card, for each memory, with all that filters need. The column
`space` is the number of its namespace.

The planner has no statistics on a new namespace, so each query is written to fit only one index.
"""

from collections.abc import Sequence
from typing import Any

from memsvc.api.records import NEVER
from memsvc.index.postgres.tables import Space, array
from memsvc.index.search import Scope

# Each term's matches, packed as (id, count, length). The namespace is tested in FILTER and not in
# WHERE, so that the planner must use the GIN index.
POSTINGS = """
SELECT (
    SELECT string_agg(int8send(id) || int4send(count) || int4send(length), '')
           FILTER (WHERE space = %(space)s)
    FROM memsvc_words WHERE words @@ term
) FROM unnest(%(terms)s::tsquery[]) WITH ORDINALITY AS t (term, place) ORDER BY place
"""

HOLDERS = f"""
SELECT (
    SELECT array_agg(id ORDER BY id)
           FILTER (WHERE space = %(space)s AND replaced = {NEVER} AND expires > %(now)s)
    FROM memsvc_cards WHERE facets @> ARRAY[facet]
) FROM unnest(%(facets)s::bigint[]) WITH ORDINALITY AS f (facet, place) ORDER BY place
"""

LIVE_COUNT = f"""
SELECT unreplaced - (
    SELECT count(*) FROM memsvc_cards
    WHERE space = %(space)s AND expires < {NEVER} AND expires <= %(now)s AND replaced = {NEVER}
) FROM memsvc_spaces WHERE namespace = %(name)s
"""

_HAMMING = """
CASE WHEN more_signs IS NULL THEN signs <~> {signs}
ELSE least(signs <~> {signs}, (SELECT min(more <~> {signs}) FROM unnest(more_signs) AS more)) END
"""
_DISTANCE = "(levels <#> %(vector)s::halfvec) * scale"


def conditions(space: Space, scope: Scope) -> str:
    """Return the scope as an SQL condition on memsvc_cards.

    Only numbers are interpolated, so it is safe from injection.
    """
    found = [f"space = {space.number:d}"]
    if not scope.history:
        found.append(f"expires > {scope.now:d}")
        if scope.as_of is None:
            found.append(f"replaced = {NEVER}")
        else:
            found.append(f"first <= {scope.as_of:d} AND replaced > {scope.as_of:d}")
    limits: dict[str, Any] = {
        "last >=": scope.after,
        "first <": scope.before,
        "last <": scope.older_than,
        "level =": scope.level or None,
    }
    found += (f"{test} {value:d}" for test, value in limits.items() if value is not None)
    found += (f"facets && '{array(space.salted(group))}'" for group in scope.facets)
    if scope.without:
        found.append(f"NOT facets && '{array(space.salted(scope.without))}'")
    found += (
        f"numbers[array_position(number_names, {name:d}::bigint)]"
        f" BETWEEN '{float(low)!r}' AND '{float(high)!r}'"
        for name, low, high in scope.ranges
    )
    if scope.only_ids:
        found.append(f"id = ANY('{array(map(int, scope.only_ids))}')")
    if scope.exclude_ids:
        found.append(f"id <> ALL('{array(map(int, scope.exclude_ids))}')")
    return " AND ".join(found)


def without(where: str, facets: Sequence[int]) -> str:
    """Extend the SQL condition `where` to exclude the memories that have any of these facets.

    If there is no such memory to exclude, the new condition matches nothing. The caller has already
    searched with `where` alone, and would only get the same rows again.
    """
    has_one = f"facets && '{array(facets)}'"
    return f"{where} AND NOT {has_one} AND (SELECT count(*) FROM memsvc_cards WHERE {has_one}) > 0"


def together(statements: Sequence[str]) -> str:
    """Combine one-column queries into one, to save round trips. Each result becomes an array."""
    return f"SELECT {', '.join(f'ARRAY({each})' for each in statements)}"


def shortlist(where: str, signs: str) -> str:
    """Return SQL for the memories nearest by the Hamming distance of their sign bits.

    Sign bits are a sixteenth the size of a halfvec, and so much quicker to scan.
    """
    distance = _HAMMING.format(signs=signs)
    return f"SELECT id FROM memsvc_cards WHERE {where} ORDER BY {distance} LIMIT %(shortlist)s"


def by_vector(where: str, count: int) -> str:
    return f"""
    SELECT id FROM memsvc_vectors
    WHERE space = %(space)s AND id = ANY(ARRAY({shortlist(where, "%(signs)s::varbit")}))
    GROUP BY id ORDER BY min({_DISTANCE}), id LIMIT {count:d}
    """


def shortlists(where: str) -> str:
    return f"""
    SELECT ARRAY({shortlist(where, "wanted")})
    FROM unnest(%(signs)s::varbit[]) WITH ORDINALITY AS w (wanted, place) ORDER BY place
    """


def all_signs(where: str) -> str:
    """Return SQL that packs the sign bits of all the matching memories' vectors in one string.

    For each vector the byte string has the memory's id, the number of bits, and the bits.
    """
    return f"""
    SELECT string_agg(int8send(id) || varbit_send(signs), '')
           || coalesce(string_agg(CASE WHEN more_signs IS NOT NULL THEN (
                  SELECT string_agg(int8send(id) || varbit_send(more), '')
                  FROM unnest(more_signs) AS more
              ) END, ''), '')
    FROM memsvc_cards WHERE {where}
    """


def newest(where: str, *, most_used: bool = False) -> str:
    used = "AND usage > 0 ORDER BY usage DESC," if most_used else "ORDER BY"
    return f"SELECT id FROM memsvc_cards WHERE {where} {used} last DESC, id DESC LIMIT %(limit)s"


def among(where: str) -> str:
    return f"SELECT id FROM memsvc_cards WHERE {where} AND id = ANY(%(ids)s::bigint[])"


def _beside(comparison: str, order: str) -> str:
    """Return SQL for the ids of the two writes before or after the row `c` in its session."""
    return f"""
    CASE WHEN c.session = 0 THEN '{{}}' ELSE ARRAY(
        SELECT id FROM (
            SELECT space, session, id FROM memsvc_cards
            WHERE session <> 0 AND (space, session, id) {comparison} (c.space, c.session, c.id)
            ORDER BY space {order}, session {order}, id {order} LIMIT 2
        ) AS near WHERE (space, session) = (c.space, c.session)
    ) END
    """


def candidates(where: str) -> str:
    """Return SQL that selects a row for each candidate of a recall.

    It takes two lists of ids as parameters. The candidates are the `seeds` (the direct hits), and
    the memories written just before and after the `leaders` (the best hits) in their sessions.
    """
    before, after = _beside("<", "DESC"), _beside(">", "ASC")
    return f"""
    SELECT id, stamp, session, first, last, tokens, length, place, {before} AS before,
           {after} AS after, facets, halfvec_send(levels) AS levels
    FROM memsvc_cards AS c, LATERAL (
        SELECT place, levels FROM memsvc_vectors WHERE space = c.space AND id = c.id
        ORDER BY {_DISTANCE}, place LIMIT 1
    ) AS best
    WHERE {where} AND id = ANY(%(seeds)s::bigint[] || ARRAY(
        SELECT unnest({before} || {after}) FROM memsvc_cards AS c
        WHERE space = %(space)s AND id = ANY(%(leaders)s::bigint[])
    ))
    ORDER BY id
    """


def totals(where: str) -> str:
    """Return SQL that counts the memories by level, by source and by tag, for `Stats`.

    A row is ("level", "source" or "tag", its value, the count, tokens, size, folded). The last
    three are sums, and are 0 except in a row for a level.
    """
    return f"""
    WITH live AS (SELECT level, tokens, size, folded, sources, tags FROM memsvc_cards WHERE {where})
    SELECT 'level', int4send(level), count(*), sum(tokens), sum(size), sum(folded)
    FROM live GROUP BY level
    UNION ALL SELECT 'source', unnest(sources), count(*), 0, 0, 0 FROM live GROUP BY 2
    UNION ALL SELECT 'tag', unnest(tags), count(*), 0, 0, 0 FROM live GROUP BY 2
    """
