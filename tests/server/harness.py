"""Real servers in this process, and a REST transport to put under the ordinary client."""

import json
from contextlib import ExitStack, contextmanager

import httpx
from google.protobuf.json_format import ParseDict
from prometheus_client.parser import text_string_to_metric_families

import memsvc
from memsvc.api.keys import Rights
from memsvc.api.messages import to_json
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.api_keys.stored import Keys
from memsvc.errors import from_code
from memsvc.server.http.rest import EVENTS
from memsvc.server.lifecycle import running
from testkit.waiting import eventually

LOOPBACK = "127.0.0.1:0"

# Two imports and the model's load write to stdout in both ways, then wait for a file to appear.
NOISY_AND_SLOW = """
import os, pathlib, sys, time

def hook(event, args):
    if event in ("import", "open"):
        name = os.path.basename(str(args[0]))
        if name in ("anyio", "memsvc.engine", "tokenizer.json"):
            print("noise from Python")
            os.write(1, b"noise from C\\n")
            pathlib.Path(__file__).with_name(name + ".reached").touch()
            while not pathlib.Path(__file__).with_name(name + ".go").exists():
                time.sleep(0.01)

sys.addaudithook(hook)
"""


class Rest:
    retries = False

    def __init__(self, address, api_key=""):
        headers = {"authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = http_client(address, headers=headers)

    def unary(self, rpc, request):
        if rpc.client_streams:
            body = (json.dumps(to_json(each)).encode() + b"\n" for each in request)
        else:
            body = _json(request)
        return _reply(rpc, self._http.post(rpc.route, content=body).json())

    def stream(self, rpc, request, _call=None):
        options = {"content": _json(request), "headers": {"accept": EVENTS}}
        with self._http.stream("POST", rpc.route, **options) as response:
            for line in response.iter_lines():
                if line and not line.startswith(("event:", "id:")):
                    yield _reply(rpc, json.loads(line.removeprefix("data: ")))

    def close(self):
        self._http.close()


def _json(request):
    given = {field.name for field, _ in request.ListFields()}
    return json.dumps({name: value for name, value in to_json(request).items() if name in given})


def _reply(rpc, fields):
    if "error" in fields:
        raise from_code(**fields["error"])
    return ParseDict(fields, rpc.response())


def http_client(address, **options):
    # Without `verify=False`, each client would load the system's certificates.
    return httpx.Client(
        base_url=f"http://{address}", trust_env=False, verify=False, timeout=60, **options
    )


class Served:
    def __init__(self, engine, server, stack):
        self.engine = engine
        self.gateway = server.gateway
        self.grpc = server.grpc
        self.http = server.http
        self.keys = Keys(engine.storage)
        self.web = stack.enter_context(http_client(self.http))
        self._stack = stack

    def client(self, protocol, namespace="", api_key=""):
        if protocol == "embedded":
            return Client.over(self.engine, namespace)
        if protocol == "grpc":
            client = memsvc.connect(self.grpc, namespace=namespace, api_key=api_key)
        else:
            client = Client(Rest(self.http, api_key), namespace)
        return self._stack.enter_context(client)

    def key(self, rights, *namespaces):
        return self.keys.create("", Rights[rights.upper()], namespaces)[1]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.web.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def wait_for_calls(self, count):
        eventually(lambda: len(self.gateway.admission) == count)


def settings(**given):
    quiet = {"entailment": "off", "decay_interval_seconds": 0}
    return Settings(**{"store": "memory://", "grpc": LOOPBACK, "http": LOOPBACK} | quiet | given)


@contextmanager
def served(embedder, **given):
    with (
        Engine(settings(**given), embedder=embedder) as engine,
        running(engine) as server,
        ExitStack() as stack,
    ):
        yield Served(engine, server, stack)


def hooked(folder, *let_through):
    """The variables of a process that is noisy, and waits at each step not yet let through."""
    (folder / "sitecustomize.py").write_text(NOISY_AND_SLOW)
    for name in let_through:
        (folder / f"{name}.go").touch()
    return {"PYTHONPATH": str(folder)}
