import json
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from memsvc.cli import cli, options


@pytest.fixture
def run_import(monkeypatch):
    """Runs `memsvc import --json` on a client, or on none for a dry run."""

    def run(client, *arguments, stdin=None, status=0):
        for opener in "open_client", "open_for_dry_run":
            monkeypatch.setattr(options, opener, lambda _: nullcontext(client))
        command = ["import", "--json", *map(str, arguments)]
        result = CliRunner().invoke(cli, command, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        return SimpleNamespace(lines=lines, last=lines[-1] if lines else None, said=result.stderr)

    return run


@pytest.fixture
def run_capped():
    """Runs a dry import in a child that may take this much more memory, and this much CPU time."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    from testkit.capped import dry_run

    def run(*arguments, status=0, megabytes=300, cpu_seconds=10):
        result = dry_run(*arguments, megabytes=megabytes, cpu_seconds=cpu_seconds)
        assert result.status == status, result.said
        return result

    return run


@pytest.fixture
def folder(tmp_path):
    """Writes files, given by their paths, and returns their folder. `None` deletes one."""

    def write(files, name="vault"):
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            (file := tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
