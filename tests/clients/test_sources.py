"""Each language's own checks, and the generated code."""

import pytest

from tests.backends import require
from tests.clients.projects import GO, PROGRAMS, ROOT, TYPESCRIPT, install_node_modules, run

pytestmark = pytest.mark.clients


def test_typescript_passes_tsc_and_eslint():
    install_node_modules()
    run("npm", "run", "lint", cwd=TYPESCRIPT)


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (TYPESCRIPT / "package-lock.json").read_text()


def test_go_passes_gofmt_and_vet_and_is_tidy():
    require("go", "gofmt")
    assert run("gofmt", "-l", GO, PROGRAMS) == ""
    run("go", "vet", "./...", cwd=GO)
    run("go", "mod", "tidy", "-diff", cwd=GO)


def test_go_passes_staticcheck():
    require("go")
    run("go", "run", "honnef.co/go/tools/cmd/staticcheck@v0.8.2", "./...", cwd=GO)


def test_the_generated_code_is_fresh(tmp_path):
    require("buf", "go", "npm")
    run(ROOT / "scripts/generate-clients", tmp_path)
    for folder in ("go/pb", "typescript/src/generated"):
        run("diff", "--recursive", "--unified", ROOT / "clients" / folder, tmp_path / folder)
