"""A write stops soon after its caller gives up, counted in work done and not in time."""

import random
import string
from itertools import count

import pytest

from memsvc import errors
from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.models.onnx_session import OnnxModel
from memsvc.patterns.extractive import ExtractiveSummarizer
from memsvc.text.secrets import shapes
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1 import session_pb2 as sessions
from tests.support import FakeEmbedder, notes

LOG = "\n".join(f"12:{n % 60:02} worker {n} finished job {n * 7}" for n in range(2000))
GIVE_UP_AFTER = 3
AHEAD = 16  # pieces of work that may be under way by then, on the most threads


class Impatient(CallContext):
    """Counts the calls of a function, and gives up after a few."""

    def __init__(self, monkeypatch, owner, name):
        self.done, real, numbers = 0, getattr(owner, name), count(1)

        def counted(*args):
            self.done = next(numbers)
            return real(*args)

        monkeypatch.setattr(owner, name, counted)

    def check(self):
        if self.done >= GIVE_UP_AFTER:
            raise errors.Cancelled("gave up")


def writes(client, text):
    """Each way to write a text, as a function that gives the RPC and its request."""

    def appending(*pattern, **options):
        client.create_session("s", *pattern, **options)
        said = sessions.ChatMessage(role="user", content=text)
        return "AppendMessages", sessions.AppendMessagesRequest(session_id="s", messages=[said])

    def importing():
        client.store("a fact", namespace="other")
        [item] = client.export(namespace="other")
        item.memory.wordings[0].text = text
        return "Import", [pb.ImportRequest(items=[item])]

    said = pb.ConversationMessage(role="user", content=text)
    return {
        "store": lambda: ("Store", pb.StoreRequest(entries=[pb.Entry(text=text)])),
        "remember": lambda: ("Remember", pb.RememberRequest(messages=[said])),
        "remembering session": lambda: appending(remember=True),
        "vector session": lambda: appending("vector_retrieval"),
        "import": importing,
        "update": lambda: (
            "Update",
            pb.UpdateRequest(id=client.store("a fact").results[0].id, text=text),
        ),
    }


def assert_stops(engine, rpc, request, call):
    before = Client.over(engine).stats().revision
    with pytest.raises(errors.Cancelled):
        engine.call(rpc, request, call)
    assert call.done <= GIVE_UP_AFTER + AHEAD
    assert Client.over(engine).stats().revision == before


@pytest.mark.parametrize("way", writes(None, ""))
def test_embedding_stops_within_one_long_text(make_engine, monkeypatch, way):
    engine = make_engine(entailment="off")
    rpc, request = writes(Client.over(engine), LOG)[way]()
    assert_stops(engine, rpc, request, Impatient(monkeypatch, OnnxModel, "run"))


@pytest.mark.parametrize("way", ["store", "remember", "remembering session"])
def test_screening_stops_within_one_long_text(make_engine, monkeypatch, way):
    engine, rng = make_engine(embedder=FakeEmbedder()), random.Random(0)
    words = ("".join(rng.choices(string.ascii_letters + string.digits, k=24)) for _ in range(200))
    rpc, request = writes(Client.over(engine), " ".join(words))[way]()
    assert_stops(engine, rpc, request, Impatient(monkeypatch, shapes, "_scan"))


def test_a_session_stops_between_summaries(make_engine, monkeypatch):
    engine = make_engine(embedder=FakeEmbedder())
    Client.over(engine).create_session("s", "summary_compression", options={"window": 1})
    said = [sessions.ChatMessage(role="user", content=text) for text in notes(200)]
    request = sessions.AppendMessagesRequest(session_id="s", messages=said)
    call = Impatient(monkeypatch, ExtractiveSummarizer, "__call__")
    assert_stops(engine, "AppendMessages", request, call)


def test_a_text_that_repeats_itself_is_embedded_once(embedder, monkeypatch):
    text, runs = "a-" * 10_000, Impatient(monkeypatch, OnnxModel, "run")
    [whole] = embedder.embed([text])
    assert runs.done < 5 < len(whole.vectors)
    spans = embedder.windows(text)
    assert list(whole.window_starts) == [start for start, _ in spans]
    for place in (0, 7, -1):
        [alone] = embedder.embed([text[slice(*spans[place])]])
        assert (whole.vectors[place] == alone.vectors[0]).all()
