import pytest

from memsvc.config import load_settings
from memsvc.errors import InvalidArgument


def test_flags_win_over_variables_and_variables_over_the_file(tmp_path, monkeypatch):
    file = tmp_path / "memsvc.toml"
    file.write_text('max_calls = 1\ncache_mb = 1\nlog_entries = 1\n[tokenizers]\nmine = "a/b"\n')
    monkeypatch.setenv("MEMSVC_CACHE_MB", "2")
    monkeypatch.setenv("MEMSVC_LOG_ENTRIES", "2")
    monkeypatch.setenv("MEMSVC_ALSO_READ", "me, team")
    settings = load_settings(file, log_entries=3, cache_mb=None)
    assert (settings.max_calls, settings.cache_mb, settings.log_entries) == (1, 2, 3)
    assert (settings.also_read, settings.tokenizers) == (["me", "team"], {"mine": "a/b"})


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("MEMSVC_STOR", "x", "unknown setting MEMSVC_STOR; did you mean store"),
        ("MEMSVC_MAX_CALLS", "many", "MEMSVC_MAX_CALLS: .*integer"),
        ("MEMSVC_EVICT_AFTER_DAYS", "nan", "MEMSVC_EVICT_AFTER_DAYS"),
        ("MEMSVC_TOKENIZERS", "{", "MEMSVC_TOKENIZERS"),
        ("MEMSVC_CONFIG", "absent.toml", "cannot read the settings file .*absent.toml"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidArgument, match=message):
        load_settings()


def test_secrets_stay_out_of_the_repr():
    settings = load_settings(store="redis://:hunter2@localhost", api_key="hunter2")
    assert "hunter2" not in repr(settings)
