"""Memories follow a project from one remote to the next, and no other project takes them."""

import shutil

import pytest
from click.testing import CliRunner

from memsvc.assistant.hooks.project import namespace_of
from memsvc.assistant.paths import Place, save
from memsvc.assistant.resident import following, problems
from memsvc.cli import cli
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.errors import PermissionDenied, Unavailable
from tests.assistant.repositories import git, repository
from tests.support import texts

SHOP, MILL, FORK = (f"git.example/{name}" for name in ("acme/shop", "acme/mill", "ada/shop"))
KILN, CLAY, GLAZE = "Kiln 4 is gas-fired", "Clay comes from Devon", "The glaze is mixed on Mondays"


def url(name):
    return f"https://{name}.git"


class Store:
    def __init__(self, engine, settings):
        self.engine, self.settings = engine, settings
        self.place = Place.of(settings.model_dump())

    def at(self, folder, send=None):
        """A client of the folder's namespace, as after a hook."""
        following.follow(self.settings, str(folder), send or self.engine.call)
        return self.named(namespace_of(folder))

    def named(self, namespace):
        return Client.over(self.engine, namespace)

    def seen_at(self, folder):
        return sorted(texts(self.at(folder).list()))


@pytest.fixture
def store(make_engine, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with make_engine(store="memory://", entailment="off") as engine:
        yield Store(engine, Settings(store=str(tmp_path / "store")))


@pytest.fixture
def shop(store, tmp_path):
    """A repository with a remote, a commit and a memory."""
    folder = repository(tmp_path / "shop", url(SHOP))
    git(folder, "commit", "--allow-empty", "-m", "Start")
    store.at(folder).store(KILN)
    return folder


def set_url(folder, name):
    git(folder, "remote", "set-url", "origin", url(name))


def test_from_a_plain_folder_to_a_repository_with_a_remote(store, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    old = store.at(folder)
    old.store("The port is 80", key="port")
    old.store("The port is 8080", key="port", pinned=True, tags=["web"])
    before = old.get(key="port")
    repository(folder, url(SHOP))
    assert store.at(folder).get(key="port") == before
    assert before.versions
    assert list(old.list_namespaces()) == [SHOP]


def test_a_forgotten_turn_stays_forgotten_under_the_new_name(store, shop):
    said = {"role": "user", "content": CLAY}
    store.at(shop).forget(store.at(shop).remember(said, session_id="s").ids)
    set_url(shop, MILL)
    store.at(shop).remember(said, session_id="s")
    assert store.seen_at(shop) == [KILN]


def test_to_a_name_that_was_written_to_since_the_change_and_back(store, shop):
    store.at(shop).store("The port is 80", key="port")
    set_url(shop, MILL)
    following.follow(store.settings, str(shop), None)
    store.named(MILL).store(CLAY)
    store.named(MILL).store("The port is 8080", key="port")
    for name in (MILL, SHOP):
        set_url(shop, name)
        assert store.seen_at(shop) == [CLAY, KILN, "The port is 8080"]
        assert texts(store.at(shop).get(key="port").versions) == ["The port is 80"]
        assert list(store.named("").list_namespaces()) == [name]


@pytest.mark.parametrize("is_checked", [True, False])
@pytest.mark.parametrize("then", [SHOP, FORK])
def test_the_remote_of_another_project_mixes_nothing(store, shop, then, is_checked):
    store.named(MILL).store(CLAY)
    set_url(shop, MILL)
    following.follow(store.settings, str(shop), store.engine.call if is_checked else None)
    set_url(shop, then)
    seen = store.seen_at(shop)
    assert texts(store.named(MILL).list()) == [CLAY]
    if is_checked and then == FORK:
        assert (seen, texts(store.named(SHOP).list())) == ([], [KILN])
        assert f"export -n {SHOP} | memsvc import -n {MILL}" in problems.last(store.place)["cause"]
    else:
        assert seen == [KILN]


def test_a_first_remote_that_is_another_projects_mixes_nothing(store, shop, tmp_path):
    store.at(folder := repository(tmp_path / "mill")).store(CLAY)
    git(folder, "remote", "add", "origin", url(SHOP))
    assert store.seen_at(folder) == [KILN]
    git(folder, "remote", "remove", "origin")
    assert store.seen_at(folder) == [CLAY]


@pytest.mark.parametrize(("start", "seen"), [("--orphan", []), ("-b", [KILN])])
def test_they_follow_only_a_repository_that_kept_its_history(store, shop, start, seen):
    set_url(shop, MILL)
    git(shop, "checkout", start, "next")
    git(shop, "commit", "--allow-empty", "-m", "Go on")
    assert store.seen_at(shop) == seen
    assert texts(store.named(SHOP).list()) + seen == [KILN]


def test_a_remote_that_was_removed_and_added_again_is_still_its_own(store, shop):
    git(shop, "remote", "remove", "origin")
    store.at(shop).store(CLAY)
    git(shop, "remote", "add", "origin", url(SHOP))
    assert store.seen_at(shop) == [CLAY, KILN]


def test_they_join_the_copy_that_another_machine_made(store, shop):
    following._transfer(store.engine.call, SHOP, MILL, keep=True)
    store.at(shop).store(CLAY)
    set_url(shop, MILL)
    assert store.seen_at(shop) == [CLAY, KILN]


def test_from_one_bare_repository_on_this_machine_to_another(store, tmp_path):
    folder = repository(tmp_path / "shop")
    store.at(folder).store(KILN)
    for verb, name in ("add", "one.git"), ("set-url", "two.git"):
        git(tmp_path, "init", "--bare", name)
        git(folder, "remote", verb, "origin", tmp_path / name)
        assert store.seen_at(folder) == [KILN]


def test_without_a_remote_they_wait_for_the_next(store, shop):
    git(shop, "remote", "remove", "origin")
    store.at(shop).store(CLAY)
    assert texts(store.named(SHOP).list()) == [KILN]
    git(shop, "remote", "add", "origin", url(MILL))
    assert store.seen_at(shop) == [CLAY, KILN]


def test_a_fork_takes_nothing_even_when_it_drops_its_upstream(store, shop):
    git(shop, "remote", "rename", "origin", "upstream")
    git(shop, "remote", "add", "origin", url(FORK))
    assert store.seen_at(shop) == []
    git(shop, "remote", "remove", "upstream")
    assert store.seen_at(shop) == []
    assert texts(store.named(SHOP).list()) == [KILN]


def test_they_stay_with_another_clone_until_that_changes_too(store, shop, tmp_path):
    other = repository(tmp_path / "other", url(SHOP))
    assert store.seen_at(other) == [KILN]
    set_url(other, MILL)
    assert (store.seen_at(other), store.seen_at(shop)) == ([], [KILN])
    store.at(other).store(CLAY)
    set_url(shop, MILL)
    assert store.seen_at(shop) == store.seen_at(other) == [CLAY, KILN]


def test_a_local_clone_takes_nothing_from_a_repository_that_was_never_seen(store, tmp_path):
    main = repository(tmp_path / "shop")
    git(tmp_path, "clone", main, "copy")
    store.at(tmp_path / "copy").store(KILN)
    set_url(tmp_path / "copy", FORK)
    assert (store.seen_at(tmp_path / "copy"), store.seen_at(main)) == ([], [KILN])


@pytest.mark.parametrize("first", ["", url(SHOP)])
@pytest.mark.parametrize("second", ["", url(MILL)])
def test_another_repository_in_the_same_folder_starts_empty(store, tmp_path, first, second):
    old = store.at(folder := repository(tmp_path / "shop", first))
    old.store(KILN)
    shutil.rmtree(folder)
    assert store.seen_at(repository(folder, second)) == []
    git(folder, "config", "remote.origin.url", url(FORK))
    assert store.seen_at(folder) == []
    assert texts(old.list()) == [KILN]


def test_a_clone_into_a_folder_that_was_used_takes_nothing(store, shop, tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    store.at(folder).store(CLAY)
    git(folder, "clone", shop, ".")
    assert store.seen_at(folder) == [KILN]


def test_a_shared_store_keeps_them_for_the_clones_of_others(store, shop, monkeypatch):
    monkeypatch.setattr(following, "location", lambda _: None)
    set_url(shop, MILL)
    assert store.seen_at(shop) == texts(store.named(SHOP).list()) == [KILN]
    store.at(shop).forget(all=True)
    assert store.seen_at(shop) == []


def test_what_arrives_late_follows_until_nothing_waits(store, shop, monkeypatch):
    set_url(shop, MILL)
    store.at(shop)
    store.named(SHOP).store(CLAY)
    monkeypatch.setattr(following, "SETTLE_SECONDS", -1)
    save(waiting := store.place.outbox / "1.json", "[]")
    assert store.seen_at(shop) == [CLAY, KILN]
    store.named(SHOP).store(GLAZE)
    waiting.unlink()
    assert store.seen_at(shop) == [CLAY, KILN, GLAZE]
    store.named(SHOP).store("A new project has this name")
    assert store.seen_at(shop) == [CLAY, KILN, GLAZE]


@pytest.mark.parametrize("failing", ["Export", "Import", "Forget"])
def test_a_move_that_fails_loses_nothing_and_is_tried_again(store, shop, failing, monkeypatch):
    def send(rpc, request):
        if rpc == failing:
            raise Unavailable("the server is down")
        return store.engine.call(rpc, request)

    monkeypatch.setattr(following, "SETTLE_SECONDS", -1)
    set_url(shop, MILL)
    store.at(shop, send)
    assert "the server is down" in problems.last(store.place)["cause"]
    assert texts(store.named(SHOP).list()) == [KILN]
    assert (store.seen_at(shop), texts(store.named(SHOP).list())) == ([KILN], [])


def test_a_key_for_the_projects_namespace_alone_is_no_problem(store, tmp_path):
    def send(rpc, request):
        raise PermissionDenied("the key does not cover this namespace")

    store.at(repository(tmp_path / "shop", url(SHOP)), send)
    assert problems.last(store.place) is None


def test_commands_take_project_and_an_empty_answer_names_it(tmp_path, monkeypatch, embedder):
    def run(*args, status=0):
        result = CliRunner().invoke(cli, args, env=env)
        assert result.exit_code == status, result.output
        return result

    env = {"MEMSVC_STORE": str(tmp_path / "store"), "MEMSVC_ENTAILMENT": "off"}
    env |= {"XDG_STATE_HOME": str(tmp_path / "state"), "CLAUDE_PROJECT_DIR": ""}
    monkeypatch.chdir(folder := repository(tmp_path / "shop"))
    run("store", KILN, "--project")
    git(folder, "remote", "add", "origin", url(SHOP))
    run("forget", "--all", "--dry-run", "--project")
    assert SHOP not in run("namespaces").stdout
    for command in ["list"], ["brief"], ["recall", "Which kiln is gas-fired?"]:
        assert KILN in run(*command, "--project").stdout
        assert f"namespace is {SHOP}; say --project" in run(*command).stderr
        assert SHOP not in run(*command, "--json").output
    assert f"namespace is {SHOP}." in run("list", "--tag", "none", "--project").stderr
    assert SHOP in run("get", "--key", "port", status=3).stderr
    for command in ["stats"], ["forget", "--key", "port"]:
        assert SHOP in run(*command).stderr
    for many in ["forget", "--all", "--namespace-prefix", "a"], ["policy", "--all-namespaces"]:
        assert "not both" in run(*many, "--project", status=2).stderr
    monkeypatch.chdir(tmp_path)
    assert "project" not in run("list").stderr


def test_every_command_that_takes_a_namespace_takes_project():
    for name in cli.list_commands(None):
        options = {each.name for each in cli.get_command(None, name).params}
        assert ("namespace" in options) == ("project" in options), name
