"""The memory systems of `bench.rivals`, each behind the same few methods.

Each runs in a worker, in its own environment, so each imports what it needs when it starts.
A space is what keeps one user's memories apart from another's.
"""

import asyncio
import json
import logging
import os
import pickle
import shutil
import tempfile
from contextlib import ExitStack
from functools import partialmethod
from pathlib import Path
from typing import Any, ClassVar

from bench.worker import Subject

TOP = 10
OFFLINE = {
    "MEM0_TELEMETRY": "False",
    "ANONYMIZED_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
    "MCP_MDNS_ENABLED": "false",
}

Entry = dict[str, Any]


class System(Subject):
    MODES: tuple[str, ...] = ("",)  # its ways to search

    def __init__(self, stack: ExitStack, folder: Path, weights: Path, tokenizer: Path) -> None:
        super().__init__(stack, folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._weights, self._tokenizer = weights, tokenizer
        self.start()

    def start(self) -> None:
        raise NotImplementedError

    def write(self, space: str, session: str, text: str) -> None:
        raise NotImplementedError

    def search(self, space: str, query: str, mode: str) -> list[str]:
        raise NotImplementedError

    def fill(self, space: str, session: str, entries: list[Entry]) -> None:
        for entry in entries:
            self.write(space, session, entry["text"])

    def review(self, space: str) -> None:
        """Finish what its writes have left for later."""


class Memsvc(System):
    SETTINGS: ClassVar[dict[str, Any]] = {}

    def start(self) -> None:
        import memsvc

        self._client = self.stack.enter_context(memsvc.open(self.folder, **self.SETTINGS))

    def write(self, space: str, session: str, text: str) -> None:
        self._client.store(text, session_id=session, namespace=space)

    def fill(self, space: str, session: str, entries: list[Entry]) -> None:
        self._client.store(entries, session_id=session, namespace=space)

    def review(self, space: str) -> None:
        list(self._client.consolidate(namespace=space))

    def search(self, space: str, query: str, mode: str) -> list[str]:
        found = self._client.recall(query, max_results=TOP, recency_weight=0, namespace=space)
        return [each.text for each in found]


class MemsvcQueued(Memsvc):
    """Its writes leave the entailment model's work in the review queue."""

    SETTINGS: ClassVar[dict[str, Any]] = {"entailment_seconds": 0}


class Cosine(System):
    """A matrix in memory, which is saved when it closes."""

    def start(self) -> None:
        import numpy

        from memsvc.config import Settings
        from memsvc.models.embedder import load_embedder

        self._numpy, self._embedder = numpy, load_embedder(Settings().embedder)
        self.stack.callback(self._embedder.close)
        file = self.folder / "spaces.pickle"
        self._spaces = pickle.loads(file.read_bytes()) if file.exists() else {}
        self.stack.callback(lambda: file.write_bytes(pickle.dumps(self._spaces)))

    def fill(self, space: str, session: str, entries: list[Entry]) -> None:
        texts, vectors = self._spaces.get(space, ([], None))
        new = [each["text"] for each in entries]
        rows = [each.vectors[:1] for each in self._embedder.embed(new)]
        self._spaces[space] = texts + new, self._numpy.vstack([vectors, *rows] if texts else rows)

    def search(self, space: str, query: str, mode: str) -> list[str]:
        texts, vectors = self._spaces[space]
        cosines = vectors @ self._embedder.embed_query(query).vectors[0]
        best = self._numpy.argpartition(-cosines, TOP)[:TOP]
        return [texts[at] for at in sorted(best, key=lambda at: -cosines[at])]


class Rival(System):
    def _move_home(self, model: str) -> Path:
        """Give it an empty home with memsvc's model in the folder `model`, which is returned."""
        home = self.stack.enter_context(tempfile.TemporaryDirectory())
        os.environ.update(OFFLINE, HOME=home)
        logging.disable(logging.INFO)  # one logs each write
        (folder := Path(home, model)).mkdir(parents=True)
        shutil.copy(self._weights, folder / "model.onnx")
        shutil.copy(self._tokenizer, folder / "tokenizer.json")
        settings = {"model_max_length": 256, "pad_token": "[PAD]"}
        (folder / "tokenizer_config.json").write_text(json.dumps(settings))
        for name in ("config.json", "special_tokens_map.json", "vocab.txt"):  # must only exist
            (folder / name).write_text("{}")
        return folder


class Mem0(Rival):
    """Hybrid search on local Qdrant. Its LLM client is made, and never called.

    Its BM25 gets spaCy's stop words, since fastembed would download its own.
    """

    def start(self) -> None:
        model = self._move_home("model")
        import fastembed
        import spacy
        from spacy.lang.en import STOP_WORDS

        spacy.load("en_core_web_sm")  # without which Mem0 would quietly search less well
        (model / "english.txt").write_text("\n".join(STOP_WORDS))
        for kind in (fastembed.TextEmbedding, fastembed.SparseTextEmbedding):
            # Mem0 passes on no folder, and fastembed would fetch other files.
            kind.__init__ = partialmethod(kind.__init__, specific_model_path=model)
        from mem0 import Memory

        qdrant = {"path": str(self.folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        embedder = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
        llm = {"api_key": "none", "openai_base_url": "http://127.0.0.1:0"}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "embedder": {"provider": "fastembed", "config": embedder},
                "llm": {"provider": "openai", "config": llm},
                "history_db_path": str(self.folder / "history.db"),
            }
        )
        self.stack.callback(self._memory.vector_store.client.close)
        if not self._memory.vector_store._get_bm25_encoder():
            raise RuntimeError("Mem0 would search without BM25")

    def write(self, space: str, session: str, text: str) -> None:
        self._memory.add(text, user_id=space, infer=False)

    def search(self, space: str, query: str, mode: str) -> list[str]:
        found = self._memory.search(query, top_k=TOP, filters={"user_id": space}, threshold=0)
        return [each["memory"] for each in found["results"]]


class McpMemoryService(Rival):
    """Its service on SQLite-vec, with a file for each space.

    It pads or cuts each text to 128 tokens, as the tokenizer's file says.
    """

    MODES = ("semantic", "hybrid")

    def start(self) -> None:
        self._move_home(".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
        os.environ["MCP_MEMORY_USE_ONNX"] = "1"
        self._await = self.stack.enter_context(asyncio.Runner()).run
        self._services: dict[str, Any] = {}

    def _service(self, space: str) -> Any:
        if space not in self._services:
            from mcp_memory_service.services.memory_service import MemoryService
            from mcp_memory_service.storage.sqlite_vec import SqliteVecMemoryStorage

            storage = SqliteVecMemoryStorage(str(self.folder / f"{space}.db"))
            self._await(storage.initialize())
            self.stack.callback(lambda: self._await(storage.close()))
            if type(storage.embedding_model).__name__ != "ONNXEmbeddingModel":
                raise RuntimeError("mcp-memory-service would use another model")
            self._services[space] = MemoryService(storage)
        return self._services[space]

    def write(self, space: str, session: str, text: str) -> None:
        """With a conversation's id, it refuses no text for being like an earlier one."""
        reply = self._await(self._service(space).store_memory(text, conversation_id=session or "0"))
        if not reply["success"] and "duplicate" not in reply["error"].lower():
            raise RuntimeError(reply)

    def search(self, space: str, query: str, mode: str) -> list[str]:
        searching = self._service(space).storage.search_memories(query, mode=mode, limit=TOP)
        return [each["content"] for each in self._await(searching)["memories"]]


class MemPalace(Rival):
    """The functions behind its MCP tools, with a wing for each space.

    It runs on Chroma, pads each text to 256 tokens, and splits a longer one.
    """

    MODES = ("vector", "union")

    def start(self) -> None:
        self._move_home(".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
        os.environ.update(
            MEMPALACE_PALACE_PATH=str(self.folder), MEMPALACE_EMBEDDING_MODEL="minilm"
        )
        from mempalace import mcp_server

        self._tools = mcp_server

    def write(self, space: str, session: str, text: str) -> None:
        if not (reply := self._tools.tool_add_drawer(space, "general", text)).get("success"):
            raise RuntimeError(reply)

    def search(self, space: str, query: str, mode: str) -> list[str]:
        reply = self._tools.tool_search(query, limit=TOP, wing=space, candidate_strategy=mode)
        return [each["text"] for each in reply["results"]]
