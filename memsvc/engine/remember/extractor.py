"""Calls the `extractor` setting: a user's function that turns new messages into entries."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from memsvc.api import validation
from memsvc.api.messages import build, listed
from memsvc.capture.classifier import Classifier, Label
from memsvc.errors import InvalidArgument, Unavailable
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import KIND_FACT

log = logging.getLogger(__name__)

CONFIDENCE = 90  # percent; the confidence in the kind of an extracted entry

Extractor = Callable[[list[dict[str, Any]]], Iterable[str | dict[str, Any]] | None]


def extracted(extractor: Extractor, messages: Sequence[dict[str, Any]]) -> list[Entry]:
    try:
        found = listed(extractor(list(messages)) or [])
    except Exception as error:
        kind = type(error).__name__  # only the type: the message may quote the conversation
        log.warning("the extractor failed with %s", kind)
        raise Unavailable(f"the extractor failed with {kind}; nothing was remembered") from None
    entries = []
    for place, each in enumerate(found):
        at = f"the extractor's entries[{place}]"
        if not isinstance(each, str | dict):
            raise InvalidArgument(f"{at}: must be a text, or a dict of an entry's fields")
        entries.append(build(Entry, {"text": each} if isinstance(each, str) else each, f"{at}."))
        validation.entry(entries[-1], f"{at}.")
    return entries


def label_of_extracted(text: str, classifier: Classifier) -> Label:
    """The kind of an extractor's entry: the classifier's choice, or else KIND_FACT."""
    label = classifier.label_of_note(text)
    return Label(label.kind if label else KIND_FACT, CONFIDENCE)
