"""How a model on the hub is named: `name`, `name@revision` or `name@revision:weights`."""

import re
from typing import NamedTuple

from memsvc.errors import InvalidArgument

WEIGHTS = (  # best first
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
COMMIT = re.compile(r"[0-9a-f]{40}")
_REFERENCE = re.compile(r"(\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(\w[\w./+-]*)(?::(.+))?)?", re.ASCII)


class Reference(NamedTuple):
    """A parsed hub name. An empty `revision` or `weights` means that it was not specified."""

    name: str
    revision: str = ""  # a commit, a tag or a branch
    weights: str = ""

    def __str__(self) -> str:
        return f"{self.name}@{self.revision}:{self.weights}".rstrip("@:")


# The tested models are pinned to a commit and a file, so that a publisher's update changes nothing.
PINS = {
    name: Reference(name, commit, weights)
    for name, commit, weights in [
        (
            "Xenova/all-MiniLM-L6-v2",
            "751bff37182d3f1213fa05d7196b954e230abad9",
            "onnx/model_quantized.onnx",
        ),
        (
            "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
            "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
            "model.safetensors",
        ),
        (
            "cross-encoder/nli-MiniLM2-L6-H768",
            "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
            "model.safetensors",
        ),
    ]
}


def name_of(model: str) -> str:
    return model.partition("@")[0]


def parse(model: str) -> Reference:
    """Parse `name@revision:weights`. For a model in `PINS`, missing parts come from its pin."""
    if not (found := _REFERENCE.fullmatch(model)):
        raise InvalidArgument(
            f"the model {model!r} is neither a folder nor a hub name, such as `owner/name` or "
            "`owner/name@revision`"
        )
    name, revision, weights = found.groups("")
    if weights and weights not in WEIGHTS:
        raise InvalidArgument(f"the model {model}: the weights are one of {', '.join(WEIGHTS)}")
    pin = PINS.get(name, Reference(name))
    return Reference(name, revision or pin.revision, weights or pin.weights)
