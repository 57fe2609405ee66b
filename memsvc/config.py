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
    """Each description is the setting's entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    store: str = Field(
        default_factory=default_store,
        min_length=1,
        repr=False,
        description="A directory (LMDB), `memory://`, `sqlite:///FILE`, `redis://…` or "
        "`postgresql://…`. The default is the user's data directory.",
    )
    namespace: str = Field(default="", description="The namespace of the command line and MCP.")
    require_namespace: bool = Field(default=False, description="Refuse an empty namespace.")
    map_size_mb: int = Field(default=1 << 20, ge=1, description="The most that LMDB may hold.")
    log_entries: int = Field(
        default=10_000, ge=1, description="The most commits kept in a namespace's change log."
    )
    min_log_entries: int = Field(
        default=1000,
        ge=1,
        description="The commits kept even in a small namespace, unless `log_entries` is lower. "
        "A [watch](watch.md) can resume from so far back.",
    )
    database_connections: int = Field(
        default=10, ge=2, description="The size of the Postgres connection pool."
    )

    embedder: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        description="The embedding model: a hub name, `name@revision` or a folder.",
    )
    entailment: str = Field(
        default="MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
        description="The entailment model of dedup, named in the same way, or `off`.",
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
        description="More tokenizers for `Recall`: names, each with a hub name, "
        "`name@revision` or a file.",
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
        default=20_000, ge=256, description="The number of vectors from which search uses IVF."
    )
    snapshot_from: int = Field(
        default=2000, ge=1, description="The number of memories from which an index is saved."
    )
    index_memory_mb: int = Field(
        default=2048,
        ge=1,
        description="Past this, the least recently used indexes are dropped. "
        "On Postgres, pgvector serves what does not fit.",
    )
    cache_mb: int = Field(
        default=32,
        ge=0,
        description="The cache of query embeddings, and of rows read from Postgres or Redis.",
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
        default=3600, ge=0, description="The time between background passes; 0 runs none."
    )
    decay_threads: int = Field(default=2, ge=1, description="Namespaces that fade at one time.")
    summarizer: str = Field(
        default="",
        description="`module:function`, from text to shorter text. The default is extractive.",
    )
    allow_simulated_time: bool = Field(
        default=False, description="Let `Decay` take `now` without `dry_run`."
    )

    grpc: str = Field(default="127.0.0.1:50051", description="Where gRPC listens.")
    http: str = Field(
        default="127.0.0.1:8080",
        description="Where REST, MCP, metrics and the inspector listen, or `off`.",
    )
    tls_cert: str = Field(default="", description="A PEM certificate chain, for both ports.")
    tls_key: str = Field(default="", description="The PEM private key of `tls_cert`.")
    require_keys: bool = Field(
        default=False, description="Ask for an API key even while the store has none."
    )
    insecure: bool = Field(
        default=False, description="Without API keys, let in other users and other machines."
    )
    allowed_hosts: list[str] = Field(
        default=[], description="More host names under which the HTTP port may be called."
    )
    workers: int = Field(default=1, ge=1, description="The processes of `memsvc serve`.")
    max_calls: int = Field(
        default=64, ge=1, description="Calls at once in each worker; more are refused."
    )
    max_watchers: int = Field(
        default=256, ge=1, description="Open watches in each worker, besides `max_calls`."
    )
    connection_age_seconds: float = Field(
        default=300,
        ge=0,
        description="The age at which a gRPC client is asked to connect anew, "
        "so that new replicas get their share; 0 is never.",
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
        "`namespace` is set, and `personal`.",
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
        default="info", description="The least severe log records that are written."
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
