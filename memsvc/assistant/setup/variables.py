"""The environment variables that a client must pass to memsvc, made portable and free of
secrets."""

import os
import re
from pathlib import Path

from memsvc.config import OFF, PREFIX, Settings
from memsvc.models.references import PINS, name_of
from memsvc.setting_sources import is_service_link
from memsvc.storage import location

PLACEHOLDER = "REPLACE_ME"

# Names are in lower case here, and those of settings have no prefix.
_PATHS = re.compile(
    r"config|socket_folder|tls_(ca|cert|key)|hf_home|(hf|huggingface)_hub_cache"
    r"|xdg_(cache|config|state)_home|(kf_rule|tiktoken)_cache_dir|pythonpath"
    r"|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|grpc_default_ssl_roots_file_path"
    r"|pg(passfile|servicefile|sysconfdir|ssl(cert|key|crl|crldir|rootcert))"
)
_URLS = re.compile(r"(https?|all|grpc)_proxy|hf_endpoint")
_SECRETS = re.compile(r"(extractor_)?api_key|hf_token|pg\w*(password|secret|_key)")
_OTHERS = re.compile(r"no_(grpc_)?proxy|hf_hub_(offline|disable_xet|\w+_timeout)|pg[a-z_]+")
_MODELS = ("embedder", "entailment")

# The password in `scheme://user:password@host` or `?password=...`. Each group is what precedes it.
_PASSWORD = re.compile(
    r"(^(?:[^/]*://)?[^:/]*:(?!//)).*(?=@)|([?&]\w*password=)[^&]*", re.IGNORECASE
)
# A credential without a password, as in `https://token@host`.
_LONE_TOKEN = re.compile(r"^([^/]*://)?[^:/]+(?=@)")


def setting_of(variable: str) -> str:
    return variable.removeprefix(PREFIX).lower()


def is_known(variable: str) -> bool:
    """Whether memsvc, or a library under it, reads the variable."""
    name = variable.lower()
    if variable.startswith(PREFIX) or name in Settings.model_fields or name == "config":
        return variable.startswith(PREFIX)
    return any(kind.fullmatch(name) for kind in (_PATHS, _URLS, _SECRETS, _OTHERS))


def carried(settings: Settings) -> dict[str, str]:
    """Return this shell's variables that memsvc needs, since a desktop application inherits
    none."""
    return {
        name: portable(setting_of(name), value)
        for name, value in sorted(os.environ.items())
        if value
        and is_known(name)
        and _is_needed(name, settings)
        and not is_service_link(name, value)
    }


def portable(setting: str, value: str) -> str:
    """Return a setting's value with its paths made absolute."""
    if setting == "store":
        if (path := location(value)) is None:
            return value
        return f"sqlite:///{path}" if "://" in value else os.path.abspath(path)
    if setting in ("ssl_cert_dir", "pythonpath"):
        return os.pathsep.join(map(_absolute, value.split(os.pathsep)))
    if (setting, value) == ("pgsslrootcert", "system"):
        return value
    if _PATHS.fullmatch(setting) or (setting in _MODELS and Path(value).is_dir()):
        return _absolute(value)
    return value


def masked(setting: str, value: str) -> str:
    """Return a setting's value with any secret in it replaced by `PLACEHOLDER`."""
    if _SECRETS.fullmatch(setting):
        return PLACEHOLDER
    if _URLS.fullmatch(setting):
        value = _LONE_TOKEN.sub(rf"\1{PLACEHOLDER}", value)
    elif setting != "store":
        return value
    return _PASSWORD.sub(lambda found: (found[1] or found[2]) + PLACEHOLDER, value)


def place(settings: Settings) -> str:
    """Return the server address or the store's location, in canonical form and without a
    password."""
    if settings.server:
        return settings.server
    path = location(settings.store)
    return os.path.realpath(path) if path else masked("store", settings.store.strip())


def _is_needed(variable: str, settings: Settings) -> bool:
    if variable.startswith("PG"):
        return not settings.server and settings.store.strip().lower().startswith("postgres")
    if variable == "HF_TOKEN":  # only other models than the tested ones may need a token
        models = (settings.embedder, settings.entailment)
        return any(name_of(each) not in (*PINS, OFF) and not os.path.isdir(each) for each in models)
    if variable == "PYTHONPATH":
        return bool(settings.function_name("extractor") or settings.summarizer)
    return variable.isupper() or variable.endswith("_proxy")


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
