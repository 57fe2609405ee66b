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
# Replaced records kept behind a live one; fits all that one entry replaces.
HISTORY = SUPERSEDES + 1
IDS = 10_000
ALSO_READ = 32  # additional namespaces in a recall or a briefing
KEY_NAMESPACES = 1000  # of an API key that is made by RPC
BUDGET = 1_000_000
PAGE_SIZE = 1000
UNFADING = 500  # the most rules and user facts that a namespace exempts from decay
INT32_MAX = 2**31 - 1  # the most that a count can hold

# Limits of one stored record. A write that would exceed one of the first three becomes a new
# memory, so nothing is dropped. At the other limits, the oldest items are removed.
WORDINGS = 100
SIGHTINGS = 1000
RECORD_BYTES = 1024 * KIB
EDITS = 16
CONFLICTS = 8
ANSWERS = 4
STATEMENT_LINKS = 32  # statement ids in a turn, and turn ids in a sighting
SAME_LINKS = 64  # ids in each list of linked duplicates, and in `distinct_from`

DEFAULT_NAMESPACE = "default"
DEFAULT_BUDGET = 2000
DEFAULT_RECENCY_WEIGHT = 0.1
DEFAULT_PAGE_SIZE = 100


EMPTY_PERIOD = "after equals before, so the range is empty; for one day, give the next as before"
