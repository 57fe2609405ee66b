"""What is in deploy/, as far as it can be checked with no engine, cluster or service manager."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

import memsvc
from memsvc.config import Settings
from memsvc.errors import Unauthenticated
from testkit.databases import PASSWORD, Postgres, postgres_with_pgvector
from testkit.waiting import eventually
from tests.backends import lacking, require
from tests.deploy.image import DEPLOY, ROOT, Image, tool

pytestmark = [pytest.mark.clients, pytest.mark.timeout(1200)]  # the first also builds the image

NOTE = "The kiln is gas-fired"
UNIT = (DEPLOY / "memsvc.service").read_text()


@pytest.fixture(scope="module")
def image():
    with tempfile.TemporaryDirectory(prefix="memsvc-image-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        built = Image(Path(folder))
        built.build()
        yield built


@pytest.fixture(scope="module")
def postgres():
    if not postgres_with_pgvector():
        lacking("a postgres with pgvector on PATH")
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def complaints(*command, **env):
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    return done.stdout + done.stderr or done.returncode


def first_key(container, prefix):
    """Check that the server is closed, and make a key with the manual's command."""
    with memsvc.connect(container.address(50051)) as client, pytest.raises(Unauthenticated):
        client.stats()
    assert httpx.get(f"http://{container.address(8080)}/v1/memory/stats").status_code == 401
    [command] = re.findall(rf"(?m)^{prefix} (.*)", (ROOT / "docs/service.md").read_text())
    return container.exec(shlex.split(command)).strip()


def remembers(writer, reader, key):
    with memsvc.connect(writer.address(50051), api_key=key, timeout=300) as client:
        client.store(NOTE)
    with memsvc.connect(reader.address(50051), api_key=key, timeout=300) as client:
        return [each.text for each in client.recall("What fuels the kiln?")] == [NOTE]


def misspelt(path, text, word):
    """A file that its validator must refuse."""
    path.write_text(text.replace(word, f"{word}x"))
    return path


def test_hadolint_accepts_the_dockerfile(tmp_path):
    hadolint, file = tool("validators/bin/hadolint"), DEPLOY / "Dockerfile"
    assert not complaints(hadolint, file)
    assert complaints(hadolint, misspelt(tmp_path / file.name, file.read_text(), "8080"))


def test_the_image_serves_offline_and_not_as_root(image):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        url = f"http://127.0.0.1:{hub.getsockname()[1]}"
        with image.started({"HF_ENDPOINT": url, "https_proxy": url}) as container:
            assert psutil.Process(container.process.pid).uids().effective != 0
            exposed = [f"0.0.0.0:{port}" for port in image.config["EXPOSE"].split()]
            assert [image.env["MEMSVC_GRPC"], image.env["MEMSVC_HTTP"]] == exposed
            container.exec(image.command("HEALTHCHECK"))
            key = first_key(container, "docker exec memsvc")
            with memsvc.connect(container.address(50051), api_key=key, timeout=300) as client:
                eventually(lambda: client.stats().entailment != "loading", 300)
                assert client.stats().entailment == "ready"
            assert remembers(container, container, key)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        container.ports[8080] = deaf.getsockname()[1]
        with pytest.raises(AssertionError, match="ConnectionRefusedError"):
            container.exec(image.command("HEALTHCHECK"))


def test_the_image_saves_indexes_on_its_volume(image):
    volume = Path(image.config["VOLUME"])
    env = image.env | {"MEMSVC_STORE": f"sqlite:///{volume}/a.db", "MEMSVC_SNAPSHOT_FROM": "1"}
    image.run(["memsvc", "store", NOTE], env)
    assert [path for path in volume.glob("*/*") if re.fullmatch(r"[\da-f]{24}", path.parent.name)]


def composed(folder, password):
    """`config` reads the file and no more; the engine's address leads nowhere all the same."""
    env = {"DOCKER_CONFIG": str(folder), "DOCKER_HOST": f"unix://{folder}/none"}
    command = [tool("deploy/bin/docker-compose"), "config", "--format", "json"]
    return subprocess.run(
        command, cwd=DEPLOY, env=env | {"POSTGRES_PASSWORD": password}, capture_output=True
    )


def test_compose_has_no_default_password(tmp_path):
    done = composed(tmp_path, "")
    assert done.returncode
    assert b"choose a password" in done.stderr


def test_compose_runs_the_image_on_postgres(image, postgres, tmp_path):
    done = composed(tmp_path, PASSWORD)
    assert (done.returncode, done.stderr) == (0, b"")
    services = json.loads(done.stdout)["services"]
    build, variables = services["memsvc"]["build"], services["memsvc"]["environment"]
    assert Path(build["context"], build["dockerfile"]).samefile(DEPLOY / "Dockerfile")
    database = services["db"]["environment"]
    assert f"//{database['POSTGRES_USER']}:{database['POSTGRES_PASSWORD']}@" in postgres.url()
    postgres.execute(f"CREATE DATABASE {database['POSTGRES_DB']}")
    store = variables["MEMSVC_STORE"].replace("@db:5432/", f"@127.0.0.1:{postgres.port}/")
    assert store != variables["MEMSVC_STORE"]
    with image.started(variables | {"MEMSVC_STORE": store}) as container:
        assert {port["target"] for port in services["memsvc"]["ports"]} == set(container.ports)
        assert remembers(container, container, first_key(container, "docker compose exec memsvc"))


def test_the_manifest_follows_the_schemas(tmp_path):
    validate = tool("validators/bin/kubernetes-validate"), "--strict", "--quiet"
    file = DEPLOY / "kubernetes.yaml"
    assert not complaints(*validate, file)
    broken = misspelt(tmp_path / file.name, file.read_text(), "livenessProbe")
    assert "livenessProbex" in complaints(*validate, broken)


def test_the_manifests_replicas_answer_its_probes_and_share_a_store(image, postgres):
    deployment, service = yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]
    assert service["spec"]["selector"] == deployment["spec"]["selector"]["matchLabels"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    [spec] = pod["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
    assert {port["targetPort"] for port in service["spec"]["ports"]} == set(ports)

    secret = {"store": postgres.new_database()}
    env = {each["name"]: secret[each["valueFrom"]["secretKeyRef"]["key"]] for each in spec["env"]}
    env |= {"MEMSVC_PORT": "tcp://10.96.0.7:50051", "MEMSVC_SERVICE_HOST": "10.96.0.7"}
    with image.started(env) as one, image.started(env) as other:
        assert set(ports.values()) == set(one.ports)

        def answers(probe):
            get = spec[probe]["httpGet"]
            url = f"http://{one.address(ports[get['port']])}{get['path']}"
            return httpx.get(url, timeout=120).is_success

        assert all(map(answers, ["startupProbe", "readinessProbe", "livenessProbe"]))
        assert remembers(one, other, first_key(one, "kubectl exec deployment/memsvc --"))


def test_systemd_accepts_the_unit(tmp_path):
    require("systemd-analyze")
    unit = tmp_path / "memsvc.service"
    unit.write_text(UNIT.replace("/opt/memsvc/venv", sys.prefix))  # it looks for the program
    assert not complaints("systemd-analyze", "verify", unit)
    misspelt(unit, unit.read_text(), "ProtectHome")
    assert "ProtectHomex" in complaints("systemd-analyze", "verify", unit)


def test_the_units_command_starts_closed(image):
    [command] = re.findall(r"(?m)^ExecStart=(.*)", image.moved(UNIT))
    variables = dict(re.findall(r"(?m)^Environment=(\w+)=(.*)", image.moved(UNIT)))
    shutil.rmtree(variables["MEMSVC_STORE"], ignore_errors=True)
    (cache := Path(variables["XDG_CACHE_HOME"])).parent.mkdir()
    cache.symlink_to(image.env["XDG_CACHE_HOME"])  # spares a second download
    defaults = {"MEMSVC_GRPC": Settings().grpc, "MEMSVC_HTTP": Settings().http}
    unset = {name: "" for name in image.env if name.startswith("MEMSVC_")}
    with image.started(unset | defaults | variables, command.split()) as container:
        assert remembers(container, container, first_key(container, "runuser -u memsvc --"))
