"""Settings: from flags, then `MEMSVC_*` variables, then a TOML file."""

import json
import os
import pkgutil
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from memsvc.errors import InvalidArgument, did_you_mean
from memsvc.setting_sources import PREFIX as PREFIX
from memsvc.setting_sources import Sources, default_store, read_sources

OFF = "off"
STRICTNESS = ("warn", "redact", "refuse")  # the policies on secrets, the mildest first


class Settings(BaseModel):
    """The settings as attributes. Each field's description is its entry in settings.md."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    store: str = Field(
        default_factory=default_store,
        min_length=1,
        repr=False,
        description="Where the data is kept: a directory (LMDB), `memory://`, `sqlite:///FILE`, "
        "`redis://…` or `postgresql://…`; see [Backends](backends.md). The default is in the "
        "user's data directory. With three slashes, FILE may start with `~`, and is otherwise "
        "read as the relative or the absolute path, whichever has more existing folders; a tie "
        "makes it relative.",
    )
    namespace: str = Field(
        default="",
        description="The namespace that commands and MCP tools use. Empty means `default`.",
    )
    require_namespace: bool = Field(
        default=False,
        description="Refuse a request that names no namespace, instead of using `default`.",
    )
    map_size_mb: int = Field(
        default=1 << 20,
        ge=1,
        description="The largest size of an LMDB store. It reserves only address space, not disk.",
    )
    log_entries: int = Field(
        default=10_000,
        ge=1,
        description="The most commits kept in a namespace's change log. A process that is further "
        "behind reloads its index, and a [watch](watch.md) gets `OUT_OF_RANGE`.",
    )
    min_log_entries: int = Field(
        default=1000,
        ge=1,
        description="The commits kept even in a small namespace, unless `log_entries` is lower. "
        "A [watch](watch.md) can resume from so far back.",
    )
    database_connections: int = Field(
        default=10,
        ge=2,
        description="The size of each process's Postgres connection pool. A process opens one "
        "more connection to mark the store as open, which keeps out an offline `compact` or "
        "`reindex`. It turns off `idle_session_timeout` for its own sessions. If that session is "
        "ended anyway, it marks the store again within 2 seconds; should one of those commands "
        "start first, the process's calls fail until it ends. "
        "Compaction takes another, and so does a brief check of the server during a slow call.",
    )

    embedder: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="The embedding model: a [Hugging Face name or a folder](models.md#revisions). "
        "It needs `config.json`, `tokenizer.json` and weights. Those are the first that exists of "
        "`model_quantized.onnx` or `model.onnx`, in `onnx/` or at the top, and the "
        "`model.safetensors` of a BERT, RoBERTa or XLM-R model, which is converted once to "
        "quantized ONNX. Its sentence-transformers files give the pooling (mean, CLS, max or last "
        "token) and the window (256 tokens unless stated, at most 512). A longer memory is "
        "embedded in overlapping windows, and a longer query is cut. A dense layer after pooling "
        "is refused, and prefixes such as E5's `query: ` are not added.",
    )
    entailment: str = Field(
        default="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        description="The entailment model of dedup, or `off`. It is named like `embedder` and "
        "needs the same files, but may also be a DeBERTa-v3 classifier. Its labels must be "
        "`entailment`, `neutral` and `contradiction`. Two texts that do not fit its window "
        "together (510 tokens for the default), or whose differing sentences have over 1,200 "
        "characters, are not compared by it.",
    )
    entailment_wait_seconds: float = Field(
        default=20, ge=0, description="How long a write waits for the entailment model to load."
    )
    entailment_seconds: float = Field(
        default=2,
        ge=0,
        description="The most time that a write spends in the entailment model. "
        "What is left goes to the review queue.",
    )
    review_queue_limit: int = Field(
        default=10_000,
        ge=0,
        description="The most memories in a namespace's review queue. "
        "Past that, they wait for `Consolidate`.",
    )
    tokenizers: dict[str, str] = Field(
        default={},
        description="More [tokenizers](models.md#token-counts) that a request can name. Each name "
        "maps to a Hugging Face name, a folder or a `tokenizer.json`.",
    )

    secrets: Literal["warn", "redact", "refuse"] = Field(
        default="redact",
        description="What a write does about a [secret](secrets.md): `warn`, `redact` or `refuse`.",
    )
    capture_secrets: Literal["warn", "redact", "refuse"] = Field(
        default="redact", description="The same for `Remember`, unless `secrets` is stricter."
    )
    extractor: str = Field(
        default="",
        description="The URL of an OpenAI-compatible endpoint that picks statements, such as "
        "`http://localhost:11434/v1`. Or `module:function`, from messages to the entries that "
        "`Remember` stores. The default keeps the words that were said, and asks no LLM.",
    )
    extractor_model: str = Field(
        default="", validate_default=True, description="The model to ask at that endpoint."
    )
    extractor_api_key: str = Field(
        default="", repr=False, description="The API key of that endpoint, if it needs one."
    )
    extractor_seconds: float = Field(
        default=120, gt=0, description="How long the endpoint may take over one turn."
    )

    ivf_from: int = Field(
        default=20_000,
        ge=256,
        description="The number of vectors in a namespace from which search uses an approximate "
        "(IVF) index instead of an exact one.",
    )
    snapshot_from: int = Field(
        default=2000,
        ge=1,
        description="The number of memories from which a namespace's index is saved, for a quick "
        "restart. LMDB saves it in the store's `saved-indexes/`, SQLite and Redis under "
        "`memsvc/indexes/` in the user's cache directory, and Postgres not at all. A saved index "
        "holds vectors, hashes of terms, tags and sources, but no text, and is safe to delete.",
    )
    index_memory_mb: int = Field(
        default=2048,
        ge=1,
        description="The memory for the indexes of each process. Beyond it, the least recently "
        "used are dropped. On Postgres, an index is dropped only after 5 minutes without a "
        "search, and pgvector serves what does not fit.",
    )
    cache_mb: int = Field(
        default=32,
        ge=0,
        description="The size of each process's cache of query embeddings, and of rows read from "
        "Postgres or Redis.",
    )

    summary_after_days: float = Field(
        default=30, ge=0, description="Unused days until a memory becomes a summary; 0 is never."
    )
    keywords_after_days: float = Field(
        default=90, ge=0, description="Unused days until it becomes keywords; 0 is never."
    )
    evict_after_days: float = Field(
        default=365, ge=0, description="Unused days until it is evicted; 0 is never."
    )
    history_days: float = Field(
        default=365, gt=0, description="How long a replaced memory stays in history."
    )
    keep_originals: bool = Field(
        default=True, description="Keep the words of a faded memory until it is evicted."
    )
    decay_interval_seconds: float = Field(
        default=3600,
        ge=0,
        description="The time between fading passes in the background; 0 runs none.",
    )
    decay_threads: int = Field(
        default=2,
        ge=1,
        description="How many namespaces a background pass fades at once.",
    )
    summarizer: str = Field(
        default="",
        description="Your own `module:function` that shortens the text of a fading memory. The "
        "default picks sentences from the text.",
    )
    allow_simulated_time: bool = Field(
        default=False, description="Let `Decay` take `now` without `dry_run`."
    )

    grpc: str = Field(
        default="127.0.0.1:50051",
        description="The `HOST:PORT` of gRPC. Port 0 picks a free one.",
    )
    http: str = Field(
        default="127.0.0.1:8080",
        description="The `HOST:PORT` of REST, MCP, metrics and the inspector, or `off`.",
    )
    tls_cert: str = Field(
        default="",
        description="A PEM file with a certificate chain. It turns on TLS for both ports, and is "
        "read at the start.",
    )
    tls_key: str = Field(default="", description="The PEM private key of `tls_cert`.")
    require_keys: bool = Field(
        default=False,
        description="Always ask for an API key: also before the first is made, after `memsvc keys "
        "disable`, and with `insecure`. The server may then start beyond loopback before it has a "
        "key.",
    )
    insecure: bool = Field(
        default=False,
        description="While the store asks for no API key, admit every user, and allow addresses "
        "beyond loopback.",
    )
    allowed_hosts: list[str] = Field(
        default=[],
        description="More names that the HTTP port accepts as `Host` and `Origin`, such as a "
        "reverse proxy's. On loopback it otherwise accepts `localhost` and loopback addresses. "
        "Elsewhere it accepts IP addresses and names without a dot, or any `Host` if it asks for "
        "keys and this list is empty.",
    )
    workers: int = Field(
        default=1,
        ge=1,
        description="The number of [processes](operations.md#workers) of `memsvc serve`; Linux "
        "only. `max_calls`, `max_watchers`, `index_memory_mb`, `cache_mb` and "
        "`database_connections` apply to each.",
    )
    max_calls: int = Field(
        default=64,
        ge=1,
        description="The most calls at once in each worker, over all protocols; health checks and "
        "metrics do not count. On a [full server](guarantees.md#busy-servers), a call that has "
        "waited 2 seconds for its own client to send or read is cancelled to make room.",
    )
    max_watchers: int = Field(
        default=256, ge=1, description="Open watches in each worker, besides `max_calls`."
    )
    connection_age_seconds: float = Field(
        default=300,
        ge=0,
        description="The age, give or take a tenth, at which a gRPC client is asked to connect "
        "anew, so that new replicas get their share; 0 is never. Calls in progress finish on the "
        "old connection. Clients may send a keepalive ping as often as every 5 seconds, with or "
        "without calls.",
    )
    allow_bulk_forget: bool = Field(
        default=False, description="Let the MCP tool `memory_forget` take filters."
    )
    also_read: list[str] = Field(default=[], description="More namespaces for MCP recall.")
    also_write: list[str] = Field(
        default=[], description="More namespaces that MCP tools may read and also write to."
    )
    project: bool = Field(
        default=False,
        description="Give `memsvc mcp` the namespaces of `memsvc hook`: the project's, unless "
        "`namespace` is set, and `personal`. The tools may write to both.",
    )
    personal: str = Field(
        default="personal", description="The namespace that every project reads; empty is none."
    )
    briefing_tokens: int = Field(
        default=1500,
        ge=0,
        le=2400,
        description="The most that a hook adds when a session or a subagent starts; 0 is nothing.",
    )
    prompt_tokens: int = Field(
        default=600,
        ge=0,
        le=2400,
        description="The most that a hook adds to a prompt or to a tool's error; 0 is nothing.",
    )
    resident: bool = Field(
        default=False, description="Let `memsvc mcp` use the resident process, as hooks do."
    )
    idle_exit_seconds: float = Field(
        default=1800,
        ge=0,
        description="The time without a call after which the resident process exits; 0 is never.",
    )
    socket_folder: str = Field(
        default="",
        description="The private folder of the resident process's socket. "
        "The default is `/tmp/memsvc-UID`.",
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info",
        description="The least severe log lines that are written. `info` has failed calls and the "
        "keys that a server makes or revokes, and `debug` has every call. An internal error is "
        "logged with its type and stack, but not its text. If nothing reads stderr, lines beyond "
        "a backlog of 10,000 are dropped.",
    )

    server: str = Field(default="", description="Use the service at this address, not a store.")
    api_key: str = Field(default="", repr=False, description="The API key to send to `server`.")
    tls: bool = Field(default=False, description="Connect to `server` with TLS.")
    tls_ca: str = Field(default="", description="PEM roots to trust for `server`; implies `tls`.")

    @property
    def has_endpoint(self) -> bool:
        """Whether `extractor` is a URL."""
        return _is_url(self.extractor)

    def function_name(self, setting: str) -> str:
        """The `module:function` that a setting holds, if any."""
        return "" if setting == "extractor" and self.has_endpoint else str(getattr(self, setting))

    def function(self, setting: str) -> Callable[..., Any] | None:
        """The user's function that a setting names, if it is set."""
        if not (name := self.function_name(setting)):
            return None
        try:
            found: object = pkgutil.resolve_name(name)
        except Exception as error:  # importing runs the user's code
            raise InvalidArgument(
                f"setting {setting}: cannot load {name!r} ({error}); give it as module:function"
            ) from None
        if not callable(found):
            raise InvalidArgument(
                f"setting {setting}: {name!r} is no function; use module:function"
            )
        return found

    @field_validator("extractor")
    @classmethod
    def _plain_url(cls, value: str) -> str:
        if _is_url(value):
            url = urlsplit(value)
            if url.scheme not in ("http", "https") or not url.hostname:
                raise ValueError("give a URL that starts with http:// or https:// and has a host")
            if "@" in url.netloc:
                raise ValueError("give the URL without a user or password; use extractor_api_key")
        return value

    @field_validator("extractor_model")
    @classmethod
    def _named_for_url(cls, value: str, info: ValidationInfo) -> str:
        if _is_url(info.data.get("extractor", "")) and not value.strip():
            raise ValueError("name the model that the extractor's endpoint is to use")
        return value

    @field_validator("allowed_hosts", "also_read", "also_write", "tokenizers", mode="before")
    @classmethod
    def _from_variable(cls, value: object) -> object:
        """A variable gives a collection as JSON, or a list with commas."""
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith(("[", "{")):
            return json.loads(value)
        return [part.strip() for part in value.split(",") if part.strip()]


def _is_url(value: str) -> bool:
    return "://" in value


def load_settings(config: str | os.PathLike[str] | None = None, **flags: object) -> Settings:
    """Merge the three sources. A flag that is `None` was not given."""
    return validated(read_sources(config, **flags))


def validated(sources: Sources) -> Settings:
    try:
        return Settings.model_validate(sources.merged)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        is_variable = name in sources.variables and name not in sources.flags
        label = PREFIX + name.upper() if is_variable else name
        if fault["type"] != "extra_forbidden":
            raise InvalidArgument(f"setting {label}: {fault['msg']}") from None
        remedy = did_you_mean(name, Settings.model_fields, "remove it")
        raise InvalidArgument(f"unknown setting {label}; {remedy}") from None
