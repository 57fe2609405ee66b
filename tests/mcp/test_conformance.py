"""The official conformance suite, against `/mcp` of a real server."""

import json
import re
import subprocess

import pytest

from tests.backends import lacking
from tests.deploy.image import ROOT
from tests.mcp.harness import over_http
from tests.mcp.node import installed
from tests.support import serve

pytestmark = pytest.mark.clients

RESULT_FOLDER = re.compile(r"server-(.+)-\d{4}-\d\d-\d\dT")

# The scenarios that do not apply, by the message that shows why. Every other one must pass.
NOT_APPLICABLE = {
    # These ask for a tool, resource or prompt of the suite's own example server.
    "no such tool": (
        "elicitation-sep1034-defaults",
        "elicitation-sep1330-enums",
        "tools-call-audio",
        "tools-call-elicitation",
        "tools-call-embedded-resource",
        "tools-call-error",
        "tools-call-image",
        "tools-call-mixed-content",
        "tools-call-sampling",
        "tools-call-simple-text",
        "tools-call-with-progress",
    ),
    "Tool 'json_schema_2020_12_tool' not found": ("json-schema-2020-12",),
    "no such resource": (
        "resources-read-binary",
        "resources-read-text",
        "resources-templates-read",
    ),
    "no such prompt": (
        "prompts-get-embedded-resource",
        "prompts-get-simple",
        "prompts-get-with-args",
        "prompts-get-with-image",
    ),
    # These use optional capabilities that memsvc does not declare.
    "Method not found": (
        "completion-complete",
        "logging-set-level",
        "resources-subscribe",
        "resources-unsubscribe",
        "tools-call-with-logging",
    ),
    # A server may answer either way, and only a stream can be resumed.
    "Server returned JSON instead of SSE stream": ("server-sse-polling",),
}


def node_22():
    """The one from `.ci/install`, or else the machine's."""
    ours = ROOT / ".tools/node/bin/node"
    node = ours if ours.exists() else "node"
    if int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) < 22:
        lacking("Node 22, from .ci/install")
    return node


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The checks of each scenario."""
    suite = installed("official") / "node_modules/.bin/conformance"
    command = [node_22(), suite, "server", "--suite", "all"]
    folder = tmp_path_factory.mktemp("conformance")
    with serve("memory://", "--entailment", "off") as server:
        subprocess.run([*command, "--url", f"http://{server.http}/mcp", "--output-dir", folder])
    return {
        RESULT_FOLDER.match(each.parent.name)[1]: json.loads(each.read_bytes())
        for each in folder.glob("*/checks.json")
    }


def test_every_scenario_that_applies_passes(results):
    skipped = {name for names in NOT_APPLICABLE.values() for name in names}
    statuses = {
        name: {check["status"] for check in checks} - {"INFO"}
        for name, checks in results.items()
        if name not in skipped
    }
    assert "server-initialize" in statuses
    assert statuses == {name: {"SUCCESS"} for name in statuses}


@pytest.mark.parametrize("message", NOT_APPLICABLE)
def test_the_others_do_not_apply_for_the_reason_given(results, message):
    for name in NOT_APPLICABLE[message]:
        assert message in json.dumps(results[name]), name


def test_the_optional_capabilities_are_not_declared(server):
    with over_http(server.http, mode="legacy") as tools:
        declared = tools.client.server_capabilities
    assert not any((declared.logging, declared.completions, declared.resources.subscribe))
