"""The filters of Recall, Brief, List and Forget, read from the descriptors of their requests."""

from typing import Any

from memsvc.v1.memory_pb2 import BriefRequest, ForgetRequest, ListRequest, RecallRequest

# The fields of a Forget that are not filters. Any other field counts as a filter, so a new one is
# applied or refused, and never ignored.
_FORGET_OPTIONS = (
    "namespace",
    "namespace_prefix",
    "all",
    "query",
    "dry_run",
    "request_id",
    "etag",
    "only_secrets",
)

FORGET_FILTERS: dict[str, Any] = {
    field.name: field
    for field in ForgetRequest.DESCRIPTOR.fields
    if field.name not in _FORGET_OPTIONS
}

# The filters that Recall, Brief, List and Watch all have.
READ_FILTERS: dict[str, Any] = {
    field.name: field
    for field in RecallRequest.DESCRIPTOR.fields
    if field.name != "namespace"
    and all(field.name in kind.DESCRIPTOR.fields_by_name for kind in (BriefRequest, ListRequest))
}


def forget_filters(request: ForgetRequest) -> dict[str, Any]:
    """Return the filters that a Forget request sets, by name."""
    given = {field.name: value for field, value in request.ListFields()}
    return {name: value for name, value in given.items() if name not in _FORGET_OPTIONS}


def forgets_waiting(request: ForgetRequest) -> bool:
    """True if a Forget also applies to messages that wait in an outbox and are not yet stored.

    It does if it has no query, and no filters but `source`, `session_id` or `captured=true`.
    """
    others = forget_filters(request).keys() - {"source", "session_id"}
    is_whole = not others or (others == {"captured"} and request.captured)
    return is_whole and not request.HasField("query")
