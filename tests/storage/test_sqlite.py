import shutil
import sqlite3
from contextlib import closing

import pytest

from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.locations import file_of
from memsvc.storage import sqlite
from tests.storage.stores import files_holding, get, opened, put


def test_commits_ask_for_the_full_sync_of_macos(tmp_path):
    with opened(f"sqlite:///{tmp_path}/a.db") as storage, storage._connection() as db:
        assert db.execute("PRAGMA fullfsync").fetchall() == [(1,)]


def test_both_readings_of_three_slashes(tmp_path, monkeypatch):
    here = tmp_path / "here"
    here.mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setenv("HOME", str(tmp_path))
    for rest, file in {
        "/a.db": here / "a.db",
        "a.db": here / "a.db",
        "/./a.db": here / "a.db",
        "/not-at-the-root/a.db": here / "not-at-the-root/a.db",
        "/~/a.db": tmp_path / "a.db",
        f"/{tmp_path}/a.db": tmp_path / "a.db",
        f"{tmp_path}/a.db": tmp_path / "a.db",
        f"{tmp_path}/new/a.db": tmp_path / "new/a.db",
    }.items():
        assert file_of(rest) == file, rest


def test_the_closed_file_is_the_whole_store(tmp_path):
    with opened(f"sqlite:///{tmp_path}/a.db") as storage:
        put(storage, "a", {b"k": b"v"})
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    with opened(f"sqlite:///{tmp_path}/b.db") as storage:
        assert get(storage, "a", b"k") == b"v"


def test_a_directory_or_a_foreign_database_is_refused(tmp_path):
    with pytest.raises(InvalidArgument, match="is a directory"):
        opened(f"sqlite:///{tmp_path}")
    with closing(sqlite3.connect(tmp_path / "other.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    with pytest.raises(FailedPrecondition, match="not made by memsvc"):
        opened(f"sqlite:///{tmp_path}/other.db")


def test_compaction_beside_an_old_reader_fails_until_that_has_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "PATIENCE_SECONDS", 0)
    with opened(f"sqlite:///{tmp_path}/a.db") as storage:
        put(storage, "a", {b"k": b"SECRET"})
        with closing(sqlite3.connect(tmp_path / "a.db")) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM rows").fetchall()
            put(storage, "a", {b"k": None})
            with pytest.raises(FailedPrecondition, match="open transaction"):
                storage.compact()
        storage.compact()
        assert files_holding(tmp_path, b"SECRET") == []
