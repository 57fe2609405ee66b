"""A client of an OpenAI-compatible endpoint, for replies in JSON.

No error quotes the URL, the API key, the request or the reply.
"""

import http.client
import json
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_address
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel

from memsvc.api.context import POLL_SECONDS
from memsvc.errors import Unavailable

Reply = TypeVar("Reply", bound=BaseModel)

ROUTE = "/chat/completions"
MOST_BYTES = 1 << 20  # of a reply
# Statuses that reject this one request, so that a retry is pointless.
REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)


class UnusableReplyError(Exception):
    """The endpoint rejected the request, or its reply is not the JSON that was asked for."""


class ChatEndpoint:
    def __init__(self, url: str, model: str, api_key: str, seconds: float) -> None:
        parts = urlsplit(url)
        self._url = parts._replace(path=parts.path.rstrip("/").removesuffix(ROUTE) + ROUTE).geturl()
        self._model, self._seconds = model, seconds
        self._headers = {"Content-Type": "application/json", "User-Agent": "memsvc"}
        if api_key:
            self._headers["Authorization"] = f"Bearer {api_key}"
        # Redirects are not followed, since they would send the API key and the text to another
        # host.
        self._opener = urllib.request.OpenerDirector()
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        if not _is_loopback(parts.hostname or ""):
            self._opener.add_handler(urllib.request.ProxyHandler())

    def ask(
        self, instructions: str, text: str, shape: type[Reply], check: Callable[[], None]
    ) -> Reply:
        """Send the instructions and the text, and return the reply parsed as `shape`.

        Raises `Unavailable` if the endpoint is down or slow, and `UnusableReplyError` for a bad
        reply. `check` is called while waiting, and may raise to cancel.
        """
        schema = {"name": shape.__name__, "schema": shape.model_json_schema(), "strict": True}
        request = {
            "model": self._model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": text},
            ],
            "stream": False,
        }
        shaped = {"response_format": {"type": "json_schema", "json_schema": schema}}
        # Some reasoning models take no temperature, and some endpoints no schema.
        for options in (shaped | {"temperature": 0}, shaped, {}):
            status, body = self._exchange(json.dumps(request | options).encode(), check)
            if status != HTTPStatus.BAD_REQUEST:
                break
        if status in REFUSALS:
            raise UnusableReplyError(f"it has the status {status}")
        if status != HTTPStatus.OK:
            raise Unavailable(f"the LLM answered with the status {status}")
        try:
            return shape.model_validate(
                _object_in(json.loads(body)["choices"][0]["message"]["content"])
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise UnusableReplyError("it is not the JSON that was asked for") from None

    def _exchange(self, body: bytes, check: Callable[[], None]) -> tuple[int, bytes]:
        """Post a body, and return the status and the reply.

        The request runs on its own thread, so that `check` can abandon it when the store closes.
        """
        reply = futures.Future[tuple[int, bytes]]()
        deadline = time.monotonic() + self._seconds

        def post() -> None:
            try:
                reply.set_result(self._post(body, deadline))
            except (OSError, ValueError, http.client.HTTPException) as error:
                cause = error.reason if isinstance(error, urllib.error.URLError) else error
                reply.set_exception(Unavailable(f"the LLM is out of reach: {type(cause).__name__}"))

        threading.Thread(target=post, name="memsvc-endpoint", daemon=True).start()
        while time.monotonic() < deadline:
            check()
            with suppress(TimeoutError):
                return reply.result(POLL_SECONDS)
        raise Unavailable(f"the LLM gave no answer in {self._seconds:g} s")

    def _post(self, body: bytes, deadline: float) -> tuple[int, bytes]:
        request = urllib.request.Request(self._url, body, self._headers)
        with self._opener.open(request, timeout=self._seconds) as response:
            read = b""
            while len(read) < MOST_BYTES and (more := response.read1(MOST_BYTES)):
                if time.monotonic() > deadline:
                    raise TimeoutError
                read += more
            return response.status, read


def _object_in(content: str) -> object:
    """Return the JSON object in an answer, skipping any reasoning or code fence before it."""
    answer = content.rpartition("</think>")[2]
    return json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
