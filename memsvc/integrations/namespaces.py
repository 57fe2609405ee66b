"""The memsvc namespace of a framework's user or tenant."""

from urllib.parse import quote

from memsvc.api import limits
from memsvc.errors import InvalidArgument


def namespace_of(root: str, *ids: str, field: str = "user_id") -> str:
    """`root/id/id`. Each id is percent-encoded, so none can pose as another, or as a wildcard."""
    if not all(isinstance(each, str) and each.strip() for each in ids):
        raise InvalidArgument(
            f"{field}: must be a string that is not empty; those without one would share a memory"
        )
    escaped = (quote(each, safe="@", errors="surrogatepass") for each in ids)
    name = "/".join([root or limits.DEFAULT_NAMESPACE, *escaped])
    if len(name.encode()) > limits.NAME_BYTES:
        raise InvalidArgument(
            f"{field}: makes a namespace of over {limits.NAME_BYTES} bytes; give a hash of it"
        )
    return name
