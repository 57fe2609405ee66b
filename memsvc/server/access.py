"""Authentication and authorisation: API keys, their rights and namespaces, and local users."""

from google.protobuf.message import Message

from memsvc.api import validation
from memsvc.api.keys import EVERY_NAMESPACE, Key, Rights
from memsvc.api.rpcs import Rpc
from memsvc.engine.api_keys.stored import Keys
from memsvc.engine.core import Core
from memsvc.errors import PermissionDenied, Unauthenticated
from memsvc.v1.memory_pb2 import ForgetRequest

ROOT = 0


class Access:
    """Decides whether a caller may make a call.

    An API key is needed if the server is `public`, if `require_keys` is set, or if the store has
    ever required keys. Only `keys disable` ends the last; emptying the store does not. Where no key
    is needed and `owner` is a user id, only that user and root may call.
    """

    def __init__(self, core: Core, *, public: bool, owner: int | None) -> None:
        self.owner = owner
        self._core = core
        self._keys = Keys(core.storage)
        self._always = public or core.settings.require_keys
        self._required = bool(self._keys.look_up("")[0])

    def assume_keys(self) -> None:
        """Require keys from the start. A worker calls this if the worker that it replaces did
        so."""
        self._required = True

    def authenticate(self, secret: str) -> Key | None:
        """Return the key for this secret, or `None` if no key is needed. Else raise
        `Unauthenticated`."""
        required, key = self._keys.look_up(secret)
        if required is not None:
            self._required = required
        if key or not (required or self._required or self._always):
            return key
        if secret:
            raise Unauthenticated("the API key is unknown or revoked; see `memsvc keys list`")
        raise Unauthenticated("this server needs an API key: send `authorization: Bearer KEY`")

    def check_user(self, uid: int | None) -> None:
        if uid not in (self.owner, ROOT):
            yours = "cannot tell who calls" if uid is None else f"is called by user {uid}"
            raise PermissionDenied(
                f"this server has no API keys, so it answers only its own user ({self.owner}) and "
                f"root, and it {yours}; have its owner make a key with `memsvc keys create`, "
                "or start it with --insecure to let every user of the machine in"
            )

    def check_rights(self, key: Key | None, rpc: Rpc) -> None:
        if key is None:
            if rpc.manages_keys:  # or any caller could make the first key, and lock the others out
                raise PermissionDenied(
                    f"{rpc.name} needs an admin key, and this server has no keys; make the first "
                    "with `memsvc keys create --store STORE --rights admin`"
                )
        elif key.rights < rpc.needs:
            raise PermissionDenied(
                f"{rpc.name} needs {rpc.needs.label} rights, "
                f"and this API key has {key.rights.label}"
            )

    def check_namespace(self, key: Key, rpc: Rpc, request: Message) -> None:
        if rpc.name == "Compact" or getattr(request, "all_namespaces", False):
            if key.rights < Rights.ADMIN or EVERY_NAMESPACE not in key.namespaces:
                what = rpc.name if rpc.name == "Compact" else "all_namespaces"
                raise PermissionDenied(f"{what} needs an admin key for the namespaces `*`")
        elif isinstance(request, ForgetRequest) and request.HasField("namespace_prefix"):
            prefix = request.namespace_prefix
            validation.namespace_prefix(prefix)
            if key.rights < Rights.ADMIN or not (
                key.covers(prefix) and key.covers_prefix(f"{prefix}/")
            ):
                raise PermissionDenied(
                    f"namespace_prefix needs an admin key for both {prefix!r} and {prefix + '/*'!r}"
                )
        elif not rpc.is_storewide:  # store-wide handlers check the key's namespaces themselves
            namespace = self._core.namespace(getattr(request, "namespace", ""))
            if not key.covers(namespace):
                raise PermissionDenied(
                    f"this API key is not for the namespace {namespace!r}, "
                    f"but for {', '.join(key.namespaces)}"
                )
