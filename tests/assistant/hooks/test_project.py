import pytest

from memsvc.api import limits
from memsvc.assistant.hooks.project import namespace_of, project_folder
from tests.assistant.repositories import git, repository


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example/acme/shop",
        "https://ada:quokka@Git.Example/Acme/Shop.git/",
        "https://ada:a@quo#k;ka@git.example:8443/acme/shop.git",
        "https://git.example/acme/shop.git?token=quokka",
        "ssh://git@git.example:2222/acme/shop.git",
        "git@git.example:acme/shop.git",
    ],
)
def test_every_form_of_a_remote_gives_one_namespace(tmp_path, url):
    assert namespace_of(repository(tmp_path, url) / "src") == "git.example/acme/shop"


@pytest.mark.parametrize(
    "url",
    [
        "https://ada:quokka/x@git.example/shop",
        "https://quokka:12/x?y@git.example/shop",
        "ext::ssh -p quokka git.example",
    ],
)
def test_an_ambiguous_remote_is_only_hashed(tmp_path, url):
    assert namespace_of(repository(tmp_path, url)).startswith("remote-")


@pytest.mark.parametrize("url", ["", "git@git.example:acme/shop.git"])
def test_worktrees_clones_and_links_share_it(tmp_path, url):
    main = repository(tmp_path / "shop", url, "upstream")
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", tmp_path / "fix")
    git(tmp_path, "clone", main, "copy")
    (tmp_path / "link").symlink_to(main)
    assert len({namespace_of(tmp_path / n) for n in ("shop/src", "fix", "copy", "link")}) == 1


def test_projects_of_one_name_differ(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(tmp_path, "git@git.example:ada/dotfiles")))
    folders = [repository(tmp_path / each / "app") for each in "ab"]
    folders += [tmp_path / each / "app" for each in "cd"]
    names = set(map(namespace_of, folders))
    assert len(names) == 4
    assert all(name.startswith("app-") for name in names)


@pytest.mark.parametrize("name", ["é" * 127, "\udcff"])
def test_any_folder_gives_a_valid_name(tmp_path, name):
    assert len(namespace_of(tmp_path / name).encode()) <= limits.NAME_BYTES


def test_the_projects_folder_wins_over_the_working_directory(monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/srv/shop")
    assert project_folder("/srv/shop/src") == "/srv/shop"


@pytest.mark.parametrize(
    ("named", "folder"), [("~/shop", "/home/ada/shop"), ("${workspaceFolder}", "/srv")]
)
def test_the_workspace_that_cursor_fills_in_or_does_not(monkeypatch, named, folder):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("CURSOR_PROJECT_DIR", named)
    assert project_folder("/srv") == folder
