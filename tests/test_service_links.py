"""The variables that Kubernetes sets for a Service whose name begins with `memsvc`."""

import json

import pytest
from click.testing import CliRunner

from memsvc.cli import cli
from memsvc.config import Settings, load_settings
from memsvc.errors import InvalidArgument


def links(service, address, ports):
    """As the kubelet makes them; `ports` maps a name to a number and a protocol."""
    host = f"[{address}]" if ":" in address else address
    first, protocol = next(iter(ports.values()))
    made = {"SERVICE_HOST": address, "SERVICE_PORT": first, "PORT": f"{protocol}://{host}:{first}"}
    for name, (port, protocol) in ports.items():
        link = f"PORT_{port}_{protocol}"
        made |= {f"SERVICE_PORT_{name}": port, link: f"{protocol}://{host}:{port}"}
        made |= {f"{link}_PROTO": protocol, f"{link}_PORT": port, f"{link}_ADDR": address}
    return {f"{service}_{key}".upper().replace("-", "_"): str(made[key]) for key in made}


@pytest.fixture(autouse=True)
def _in_a_pod(monkeypatch):
    variables = links("memsvc", "10.96.0.7", {"grpc": (50051, "tcp"), "http-2": (8080, "tcp")})
    variables |= links("memsvc-db", "10.96.0.8", {"postgres": (5432, "tcp")})
    variables |= links("memsvc-store", "fd00:10:96::a", {"a": (53, "udp"), "b": (9, "sctp")})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def test_they_are_no_settings(monkeypatch):
    monkeypatch.setenv("MEMSVC_GRPC", "0.0.0.0:50051")
    assert load_settings() == Settings(grpc="0.0.0.0:50051")


def test_commands_run_and_do_not_pass_them_on():
    assert CliRunner().invoke(cli, ["stats", "--store", "memory://"]).exit_code == 0
    printed = CliRunner().invoke(cli, ["mcp", "--print-config"]).stdout
    carried = json.loads(printed)["mcpServers"]["memsvc"]["env"]
    assert [name for name in carried if name.startswith("MEMSVC_")] == ["MEMSVC_CONFIG"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MEMSVC_STOR", "tcp://10.96.0.7:80"),
        ("MEMSVC_PORT", "8080"),
        ("MEMSVC_HTTP_PORT", "8080"),
        ("MEMSVC_HOST", "0.0.0.0"),
        ("MEMSVC_SERVICE", "10.96.0.7:50051"),
        ("MEMSVC_SERVICE_HOST", "memory.example.com"),
    ],
)
def test_a_mistaken_setting_is_still_refused(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidArgument, match=f"unknown setting {name};"):
        load_settings()
