"""Mem0's `Memory`: its methods, arguments and replies."""

import uuid
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice
from operator import itemgetter
from typing import Any, Self

from memsvc.api import limits
from memsvc.api.messages import batches, build, listed
from memsvc.client import Client, open_as_set
from memsvc.config import load_settings
from memsvc.errors import Aborted, InvalidArgument, NotFound
from memsvc.integrations.mem0 import config as configs
from memsvc.integrations.mem0 import ids, items
from memsvc.integrations.mem0.filters import Filter
from memsvc.integrations.mem0.reading import Reader
from memsvc.v1 import memory_pb2 as pb

Reply = dict[str, Any]
UNSET: Any = object()


@contextmanager
def _value_errors() -> Iterator[None]:
    """Re-raise `InvalidArgument` as the `ValueError` that a Mem0 program expects."""
    try:
        yield
    except InvalidArgument as error:
        raise ValueError(str(error)) from error


class Memory:
    """Mem0's `Memory`, on the server or store that memsvc's settings name.

    `config["memsvc"]` gives other settings. A `client` can be given instead, and stays the caller's
    to close.

    - Each user has a namespace, named by a hash, under `NAMESPACE/mem0:COLLECTION/`. So has an
      agent or a run without a user. As in Mem0, a call without a `user_id` reaches every user's
      memories that have the other ids; it asks each namespace in turn. `reset` clears only this
      collection.
    - With `infer=True`, the items are turns and their statements. Repeats merge if their ids and
      metadata are equal. Deleting a turn deletes its statements, and deleting a statement cuts it
      from its turn. Updating a turn removes the statements that it no longer says. `update` also
      pins the item.
    - A `score` is memsvc's relevance, capped at the score of the item before. `threshold` applies
      to it, and by default there is none. With `infer=True`, `search` leaves out an item that
      another result probably outdates, and gives a turn without its outdated or updated statements.
      `get_all` still has those words.
    - Filters work as on Qdrant, and apply before `top_k`. The index answers the ids, and equality
      with a string, an integer or a boolean. Other conditions read until enough items pass.
    - `history` has the last 16 changes of text, and as many of metadata. `delete` erases it, after
      which `history` raises.
    - memsvc takes the place of `vector_store`, `embedder`, `llm` and `history_db_path`, with a
      warning. Two `vector_store` configurations share no memories if they differ in provider or in
      any setting but credentials, dimensions and booleans. A `path` is made absolute first.
    - A `ValueError` names what is not supported: `prompt`, `memory_type`, `explain`,
      `custom_instructions`, a `reranker`, a `graph_store`, a client object in `vector_store`,
      metadata over 16 KiB, and `*` for a user.
    """

    def __init__(
        self, config: Mapping[str, Any] | None = None, *, client: Client | None = None
    ) -> None:
        collection, settings = configs.read(config)
        if not isinstance(client, Client | None):
            raise ValueError("client: must come from memsvc.open or memsvc.connect")
        if client and settings:
            raise ValueError("config: has settings for memsvc, but client has its own")
        self._client = client or open_as_set(load_settings(**settings))
        self._owns_client = client is None
        self._collection = ids.Collection(self._client, collection)
        # Memories that were deleted along with another, as statements with their turn. Deleting one
        # again, as a loop over `get_all` does, is then no error.
        self._gone_along: deque[ids.Address] = deque(maxlen=limits.IDS)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        return cls(config_dict)

    @_value_errors()
    def add(
        self,
        messages: str | dict[str, Any] | list[dict[str, Any]],
        *,
        user_id: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        timestamp: object = None,
        expiration_date: object = None,
        infer: bool = True,
        memory_type: str | None = None,
        prompt: str | None = None,
    ) -> Reply:
        """Remember a conversation, or without `infer` store each message as one memory."""
        _refuse(timestamp=timestamp, memory_type=memory_type, prompt=prompt if infer else None)
        given = ids.checked({"user_id": user_id, "agent_id": agent_id, "run_id": run_id})
        fields = items.fields_of(metadata) | given
        if day := items.day_of(expiration_date):
            fields["expiration_date"] = day
        pairs, said = items.encoded(fields) | ids.marks_of(given), _spoken(messages)
        write = self._remember if infer else self._store
        return {"results": list(write(ids.owner_of(given), said, pairs)) if said else []}

    @_value_errors()
    def search(
        self,
        /,
        query: str,
        *,
        top_k: int = 20,
        filters: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        rerank: bool = False,
        explain: bool = False,
        reference_date: object = None,
        show_expired: bool = False,
        **others: object,
    ) -> Reply:
        """Return the best `top_k` items that pass the filters. `rerank` is ignored: recall always
        does."""
        _refuse(reference_date=reference_date, explain=explain or None)
        _check_read(top_k, others)
        if not isinstance(query, str) or not query.strip():
            raise ValueError("query: must be a text that is not empty")
        if not isinstance(threshold, int | float | None) or not 0 <= (threshold or 0) <= 1:
            raise ValueError("threshold: must be a number from 0 to 1")
        wanted = Filter.of(filters, show_expired)
        readers = self._readers(wanted) if top_k else []
        found = (each.ranked(query, wanted, top_k, threshold or 0) for each in readers)
        best = sorted(chain.from_iterable(found), key=itemgetter("score"), reverse=True)
        return {"results": best[:top_k]}

    @_value_errors()
    def get_all(
        self,
        /,
        *,
        filters: Mapping[str, Any] | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        **others: object,
    ) -> Reply:
        """Return the first `top_k` items that pass the filters, oldest first for each owner."""
        _check_read(top_k, others)
        wanted = Filter.of(filters, show_expired)
        found = (each.listed(wanted, top_k) for each in self._readers(wanted))
        return {"results": list(islice(chain.from_iterable(found), top_k))}

    def get(self, memory_id: str) -> Reply | None:
        if memory := self._find(ids.address_of(memory_id)):
            return items.item_of(str(memory_id), items.payload_of(memory)) | {"score": None}
        return None

    @_value_errors()
    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        expiration_date: object = UNSET,
        data: str | None = None,
    ) -> Reply:
        """Change an item's text (`data` is an alias), and the fields that `metadata` names.

        If the item is a turn, statements taken from it that the new text lacks are replaced.
        """
        text = data if text is None else text
        if text is None and metadata is None and expiration_date is UNSET:
            raise ValueError("give at least one of text, metadata and expiration_date")
        fields = items.fields_of(metadata)
        if expiration_date is not UNSET:
            fields["expiration_date"] = items.day_of(expiration_date)
        address = ids.address_of(memory_id)
        while address and (memory := self._find(address)):
            with suppress(Aborted, NotFound):  # changed by another writer: read it again
                self._client.update(
                    address.id,
                    text=text,
                    source=memory.source or None,
                    metadata=items.updated(memory, text, fields),
                    supersedes=self._reader(address.owner).unsaid(memory, text) or None,
                    pinned=True,
                    etag=memory.etag,
                    namespace=self._collection.namespace(address.owner),
                )
                return {"message": "Memory updated successfully!"}
        raise _not_found(memory_id)

    def delete(self, memory_id: str) -> Reply:
        address = ids.address_of(memory_id)
        if address is None:
            raise _not_found(memory_id)
        namespace = self._collection.namespace(address.owner)
        if reached := self._client.forget(address.id, dry_run=True, namespace=namespace).matches:
            self._client.forget(address.id, namespace=namespace)
            others = (each.id for each in reached if each.id != address.id)
            self._gone_along.extend(ids.Address(address.owner, each) for each in others)
        elif address not in self._gone_along:
            raise _not_found(memory_id)
        return {"message": "Memory deleted successfully!"}

    def delete_all(
        self, user_id: str | None = None, agent_id: str | None = None, run_id: str | None = None
    ) -> Reply:
        """Delete the memories that have all the given ids."""
        self._forget(ids.checked({"user_id": user_id, "agent_id": agent_id, "run_id": run_id}))
        return {"message": "Memories deleted successfully!"}

    def history(self, memory_id: str) -> list[Reply]:
        address = ids.address_of(memory_id)
        if memory := self._find(address):
            return items.history_of(str(memory_id), memory)
        if address:
            raise ValueError(
                "history: the memory is deleted, and memsvc erases its history with it"
            )
        return []

    def reset(self) -> None:
        """Delete every memory of this collection, and nothing else in the store."""
        self._forget({})

    def close(self) -> None:
        if self._owns_client:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _store(self, owner: str, said: list[Reply], pairs: dict[str, str]) -> Iterator[Reply]:
        """Store each message as one memory that never merges or fades, like Mem0 without
        `infer`."""
        entries, speakers = [], []
        for message in said:
            speaker = {"role": message["role"], "actor_id": message["name"]}
            known = {name: value for name, value in speaker.items() if value}
            fields = {"text": message["content"], "metadata": pairs | items.encoded(known)}
            entries.append(build(pb.Entry, fields | {"keep_separate": True, "pinned": True}))
            speakers.append(speaker)
        namespace = self._collection.namespace(owner)
        replies = (self._client.store(batch, namespace=namespace) for batch in batches(entries))
        results = (result for reply in replies for result in reply.results)
        for result, entry, speaker in zip(results, entries, speakers, strict=True):
            stored = self._client.get(result.id, namespace=namespace) if result.redacted else entry
            yield _added(ids.Address(owner, result.id), stored.text) | speaker

    def _remember(self, owner: str, said: list[Reply], pairs: dict[str, str]) -> Iterator[Reply]:
        """Send the messages to `Remember`, and yield the new memories.

        Each call uses a new session id, or a message that was deleted would be skipped as already
        seen.
        """
        session, namespace = uuid.uuid4().hex, self._collection.namespace(owner)
        self._client.remember(said, session_id=session, metadata=pairs, namespace=namespace)
        for memory in self._client.list(session_id=session, namespace=namespace):
            if memory.session_id == session:  # skip older memories that it merged into
                yield _added(ids.Address(owner, memory.id), memory.text)

    def _forget(self, given: dict[str, str]) -> None:
        is_whole = given.keys() <= {"user_id"}
        for owner in self._collection.owners(given):
            self._client.forget(
                all=is_whole,
                metadata=None if is_whole else ids.marks_of(given),
                namespace=self._collection.namespace(owner),
            )

    def _readers(self, wanted: Filter) -> list[Reader]:
        return list(map(self._reader, self._collection.owners(wanted.ids)))

    def _reader(self, owner: str) -> Reader:
        return Reader(self._client, self._collection, owner)

    def _find(self, address: ids.Address | None) -> pb.Memory | None:
        return self._reader(address.owner).get(address.id) if address else None


def _spoken(messages: object) -> list[Reply]:
    """Normalise messages to dicts of role, name and content, without system or textless ones."""
    if isinstance(messages, str):
        messages = {"role": "user", "content": messages}
    if isinstance(messages, dict):
        messages = [messages]
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        raise ValueError("messages: must be a text, a dict, or a list of dicts")
    said = []
    for message in messages:
        role, content = message.get("role"), message.get("content")
        if isinstance(content, list | dict):
            parts = (part for part in listed(content) if isinstance(part, dict))
            content = " ".join(part["text"] for part in parts if part.get("type") == "text") or None
        if role not in (None, "system") and content is not None:
            said.append({"role": role, "name": message.get("name") or None, "content": content})
    return said


def _added(address: ids.Address, text: str) -> Reply:
    return {"id": address.memory_id, "memory": text, "event": "ADD"}


def _not_found(memory_id: object) -> ValueError:
    return ValueError(f"Memory with id {memory_id} not found")


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise ValueError(f"{name}: memsvc cannot honour it; leave it out")


def _check_read(top_k: object, others: Mapping[str, object]) -> None:
    if isinstance(top_k, bool) or not isinstance(top_k, int) or top_k < 0:
        raise ValueError("top_k: must be a whole number, from 0")
    for name in others:
        if name in ids.NAMES:
            raise ValueError(f"{name}: belongs in filters, as in filters={{{name!r}: ...}}")
        warnings.warn(f"{name}: is no argument, and is ignored as Mem0 ignores it", stacklevel=4)
