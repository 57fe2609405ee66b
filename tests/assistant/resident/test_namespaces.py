"""The hooks read the project's namespace and the personal one together."""

from memsvc.assistant.hooks.context import Context
from memsvc.assistant.hooks.seen import Seen
from memsvc.mcp.connection import Connection, Namespaces


def test_a_full_project_leaves_room_for_personal_rules_and_a_shared_one_comes_once(hooks):
    rules = [f"Fire kiln {n} slowly, and log the firing in the red book" for n in range(150)]
    hooks.memory.store(rules, kind="rule", keep_separate=True)
    hooks.memory.store("Always use pnpm", pinned=True)
    hooks.personal.store(["Always use pnpm", "Answer in French"], kind="rule")
    given = hooks.start("one")
    assert f"[namespace={hooks.personal.namespace}] Answer in French" in given
    assert given.count("Always use pnpm") == 1
    assert 0 < given.count("Fire kiln") < len(rules)


def test_a_key_that_may_not_read_the_personal_namespace_gets_its_projects_memories(start):
    server = start()
    for name in ("shop", "personal"):
        server.client("embedded", name).store(f"The {name} kiln is gas-fired")
    client = server.client("grpc", api_key=server.key("read", "shop"))
    context = Context(Connection(client.call, Namespaces("shop", ["personal"])), Seen("one"))
    for found in (context.briefing(500), context.recall("kiln")):
        assert [each.memory.text for each in found] == ["The shop kiln is gas-fired"]
