"""Reads settings without validating them, which spares a hook the import of pydantic."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from memsvc.errors import InvalidArgument

PREFIX = "MEMSVC_"

# What Kubernetes sets in every container for a Service named `memsvc` or `memsvc-…`. The values
# count too, so that a `MEMSVC_PORT=8080` that is meant as a setting is still refused.
_SERVICE_LINK = re.compile(
    r"""MEMSVC_(\w+_)?(
        SERVICE_HOST=[\da-f.:]+
      | SERVICE_PORT(_\w+)?=\d+
      | PORT=(tcp|udp|sctp)://.+
      | PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=.+
    )""",
    re.VERBOSE,
)


class Sources(NamedTuple):
    """Raw settings from each source: the file, `MEMSVC_*` variables and flags. Later ones win."""

    path: str  # the path of the settings file
    file: dict[str, Any]
    variables: dict[str, str]
    flags: dict[str, Any]

    @property
    def merged(self) -> dict[str, Any]:
        return self.file | self.variables | self.flags


def read_sources(config: str | os.PathLike[str] | None = None, **flags: object) -> Sources:
    """Read the settings file and the variables, and add the flags that are not `None`."""
    sources = sources_without_file(config, **flags)
    path = Path(sources.path)
    is_named = config or os.environ.get(PREFIX + "CONFIG")
    return sources._replace(file=_read_file(path)) if is_named or path.exists() else sources


def sources_without_file(config: str | os.PathLike[str] | None = None, **flags: object) -> Sources:
    """Like `read_sources`, but only locate the settings file."""
    variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value and not is_service_link(name, value)
    }
    in_variable = variables.pop("config", None)
    named = config or in_variable
    path = Path(named) if named else platformdirs.user_config_path("memsvc") / "config.toml"
    given = {name: value for name, value in flags.items() if value is not None}
    return Sources(os.path.abspath(path), {}, variables, given)


def is_service_link(variable: str, value: str) -> bool:
    return bool(_SERVICE_LINK.fullmatch(f"{variable}={value}"))


def default_store() -> str:
    return platformdirs.user_data_dir("memsvc")


def _read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidArgument(f"cannot read the settings file {path}: {error}") from None
