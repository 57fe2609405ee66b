"""The handlers of ApiKeyService."""

import copy
import hashlib
import logging
import re
from collections.abc import Callable

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.api.keys import Key, Rights
from memsvc.api.messages import batches
from memsvc.engine.api_keys.stored import ID_BYTES, Keys, Rows, new_key
from memsvc.engine.core import Core
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import AlreadyExists, InvalidArgument, PermissionDenied
from memsvc.storage.base import SYSTEM, Table
from memsvc.v1 import api_key_pb2 as pb

log = logging.getLogger(__name__)

_PAGE_TOKEN = re.compile(f"([0-9a-f]{{{2 * ID_BYTES}}})?")


def create(
    core: Core, request: pb.CreateApiKeyRequest, call: CallContext
) -> pb.CreateApiKeyResponse:
    if request.rights not in map(int, Rights):
        raise InvalidArgument(f"rights: give one of {', '.join(each.label for each in Rights)}")
    validation.count("namespaces", request.namespaces, limits.KEY_NAMESPACES)
    key, secret, rows = new_key(
        request.name, Rights(request.rights), request.namespaces, call.api_key()
    )

    def decide(admin: Key | None) -> tuple[pb.ApiKey, Rows]:
        if admin and not admin.includes(key):
            raise PermissionDenied(
                f"this API key makes keys only within its namespaces: {', '.join(admin.namespaces)}"
            )
        return key.to_proto(), rows

    made = _commit(core, request, decide, call, "API key made")
    if made.id != key.id:
        raise AlreadyExists(
            f"this request has already made the key {made.id}, and a secret is shown only once; "
            "if it was lost, revoke that key and make another"
        )
    return pb.CreateApiKeyResponse(api_key=made, secret=secret)


def list_(core: Core, request: pb.ListApiKeysRequest, call: CallContext) -> pb.ListApiKeysResponse:
    size = validation.page_size(request.page_size)
    if not _PAGE_TOKEN.fullmatch(request.page_token):
        raise InvalidArgument("page_token: give the next_page_token of the page before")
    found = Keys(core.storage).within(call.api_key(), request.page_token)
    pages = batches((key.to_proto() for _, key in found), size)
    page = next(pages, [])
    token = page[-1].id if next(pages, None) else ""
    return pb.ListApiKeysResponse(api_keys=page, next_page_token=token)


def revoke(
    core: Core, request: pb.RevokeApiKeyRequest, call: CallContext
) -> pb.RevokeApiKeyResponse:
    if not request.key:
        raise InvalidArgument("key: is empty; give the id, the name or the secret of an API key")

    def decide(admin: Key | None) -> tuple[pb.ApiKey, Rows]:
        key, descendants, rows = Keys(core.storage).revocation(
            request.key, admin, keep_descendants=request.keep_descendants
        )
        revoked = key.to_proto()
        revoked.revoked_descendants.extend(descendants)
        return revoked, rows

    return pb.RevokeApiKeyResponse(api_key=_commit(core, request, decide, call, "API key revoked"))


def _commit(
    core: Core,
    request: pb.CreateApiKeyRequest | pb.RevokeApiKeyRequest,
    decide: Callable[[Key | None], tuple[pb.ApiKey, Rows]],
    call: CallContext,
    event: str,
) -> pb.ApiKey:
    """Commit the rows that `decide` returns for the caller's key, and log `event`.

    The receipt for retries holds only the `ApiKey`, never a secret.
    """

    def write(txn: WriteTxn) -> pb.ApiKey:
        # Look up the caller's key inside the transaction, so that a key which is revoked meanwhile
        # can change nothing.
        key, rows = decide(call.api_key())
        for at, row in rows.items():
            txn.write(Table.API_KEYS, at, row)
        return key

    caller_id = admin.id if (admin := call.api_key()) else None
    validation.name("request_id", request.request_id)
    if request.request_id:  # all callers share one table of receipts, so qualify the id
        request = copy.copy(request)
        request.request_id = hashlib.sha256(
            f"{caller_id}/{request.request_id}".encode()
        ).hexdigest()
    key = core.mutate(SYSTEM, request, pb.ApiKey, write, call)
    for key_id in (key.id, *key.revoked_descendants):
        log.info(event, extra={"fields": {"id": key_id, "key_id": caller_id}})
    return key
