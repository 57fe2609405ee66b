"""The limits and defaults of the API, as the proto files state them."""

KIB = 1024
MESSAGE_BYTES = 4 * KIB * KIB
TEXT_BYTES = 256 * KIB
QUERY_BYTES = 16 * KIB
METADATA_BYTES = 16 * KIB
NAME_BYTES = 256  # a namespace, tag, source, session, key or request id
ENTRIES = 1000
MESSAGES = 10_000  # of a conversation to remember
TAGS = 64
SUPERSEDES = 64
HISTORY = SUPERSEDES + 1  # replaced records behind a live one: all that an entry can replace
IDS = 10_000
ALSO_READ = 32  # further namespaces of a recall or a briefing
KEY_NAMESPACES = 1000  # of an API key that is made by RPC
BUDGET = 1_000_000
PAGE_SIZE = 1000
UNFADING = 500  # rules and facts about the user, in one namespace
INT32_MAX = 2**31 - 1  # the most that a count can hold

# Of one stored record. Past the first three a write becomes a memory of its own, so that nothing
# is dropped; past the others the oldest go.
WORDINGS = 100
SIGHTINGS = 1000
RECORD_BYTES = 1024 * KIB
EDITS = 16
CONFLICTS = 8
ANSWERS = 4
STATEMENT_LINKS = 32  # statements of a turn, and turns of a sighting
SAME_LINKS = 64  # and as many memories that it is kept apart from

DEFAULT_NAMESPACE = "default"
DEFAULT_BUDGET = 2000
DEFAULT_RECENCY_WEIGHT = 0.1
DEFAULT_PAGE_SIZE = 100


EMPTY_PERIOD = "after equals before, so the range is empty; for one day, give the next as before"
