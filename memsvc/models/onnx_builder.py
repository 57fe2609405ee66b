"""The parts that the ONNX graphs of all transformer encoders share."""

import itertools
import re
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

RUNTIME = "com.microsoft"  # onnxruntime's own operators
TINY = 1e-12  # against dividing by zero
ROWS_AT_ONCE = 4096  # rows quantized at a time; a whole embedding table in float32 takes 400 MB


class Builder(ABC):
    """Writes a model's ONNX graph to a file, node by node.

    Most methods add nodes, and take and return the names of graph values.
    """

    def __init__(self, config: dict[str, Any], weights: Path, file: BinaryIO) -> None:
        self.config = config
        self._weights = weights
        self._file = file
        self._serials = itertools.count()
        with safe_open(weights, "numpy") as tensors:
            stored = tensors.keys()
        self.names = {re.sub(r"^(bert|roberta|deberta)\.", "", name): name for name in stored}

    @abstractmethod
    def is_standard(self) -> bool:
        """Whether this builder supports the settings in the model's config."""

    @abstractmethod
    def output(self) -> str:
        """Add the whole model, which gives an encoder's token vectors or a classifier's logits."""

    def build(self) -> None:
        output = helper.make_tensor_value_info(self.output(), TensorProto.FLOAT, None)
        self._write(name="encoder", output=[output])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        self._file.write(onnx.ModelProto(ir_version=8, opset_import=opsets).SerializeToString())

    def input(self, name: str) -> str:
        self._write(input=[helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])])
        return name

    def words(self, ids: str) -> str:
        table, scales = quantize(self.stored("embeddings.word_embeddings.weight"))
        rows = self.node("Gather", self.constant(table), ids)
        return self.node(
            "Mul",
            self.node("Cast", rows, to=TensorProto.FLOAT),
            self.node("Gather", self.constant(scales), ids),
        )

    def after_attention(self, layer: str, mixed: str, states: str) -> str:
        """Add the rest of a layer: attention's output projection and the feed-forward network."""
        mixed = self.dense(f"{layer}.attention.output.dense", mixed)
        states = self.norm(f"{layer}.attention.output", self.node("Add", mixed, states))
        wide = self.node("Gelu", self.dense(f"{layer}.intermediate.dense", states), domain=RUNTIME)
        narrow = self.dense(f"{layer}.output.dense", wide)
        return self.norm(f"{layer}.output", self.node("Add", narrow, states))

    def dense(self, name: str, states: str) -> str:
        product = self.product(states, self.weight(f"{name}.weight"))
        return self.node("Add", product, self.constant(self.weight(f"{name}.bias")))

    def product(self, states: str, rows: NDArray[np.float32]) -> str:
        """Add the matrix product `states @ rows.T`, with both factors quantized to bytes."""
        # onnxruntime quantizes all tokens on one scale, and a few tokens are huge. Scaling each
        # token separately first makes an entailment model's errors eight times smaller.
        peaks = self.node("ReduceMax", self.node("Abs", states), axes=[-1])
        peaks = self.node("Max", peaks, self.constant(np.array(TINY, np.float32)))
        scaled = self.node("Div", states, peaks)
        product = self.node("DynamicQuantizeMatMul", scaled, *self.rounded(rows), domain=RUNTIME)
        return self.node("Mul", product, peaks)

    def rounded(self, rows: NDArray[np.float32]) -> list[str]:
        """Quantize a weight matrix, and add its bytes, scales and zero points as constants."""
        levels, scales = quantize(rows)
        return [
            # Unsigned, because full signed bytes overflow on x86 processors without VNNI.
            self.constant((levels.T.astype(np.int16) + 128).astype(np.uint8)),
            self.constant(scales.ravel()),
            self.constant(np.full(len(rows), 128, np.uint8)),
        ]

    def exact(self, name: str, row: str) -> str:
        """Add a dense layer that is not quantized."""
        return self.node("Gemm", row, *self.weight_and_bias(name), transB=1)

    def norm(self, name: str, states: str) -> str:
        return self.node(
            "LayerNormalization",
            states,
            *self.weight_and_bias(f"{name}.LayerNorm"),
            epsilon=self.config.get("layer_norm_eps", 1e-12),
        )

    def first_token(self, states: str) -> str:
        return self.node("Gather", states, self.integers(0), axis=1)

    def weight_and_bias(self, name: str) -> list[str]:
        return [self.constant(self.weight(f"{name}.{part}")) for part in ("weight", "bias")]

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self.stored(name), np.float32)

    def stored(self, name: str) -> NDArray[Any]:
        older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        stored = self.names.get(name) or self.names.get(older)
        if stored is None:
            sys.exit(f"model.safetensors has no tensor {name}")
        # Reopen the file for each tensor, since an open one keeps all that it has read in memory.
        with safe_open(self._weights, "numpy") as tensors:
            return np.asarray(tensors.get_tensor(stored))

    def integers(self, values: int | list[int]) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{next(self._serials)}"
        self._write(initializer=[numpy_helper.from_array(array, name)])
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{next(self._serials)}"
        self._write(node=[helper.make_node(operator, inputs, [output], **attributes)])
        return output

    def _write(self, **parts: Any) -> None:
        # Protobuf merges concatenated messages, so the whole graph never has to be in memory.
        self._file.write(onnx.ModelProto(graph=parts).SerializeToString())


def quantize(rows: NDArray[Any], top: int = 127) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Quantize each row to integers from `-top` to `top`. Return them with each row's scale."""
    levels, scales = np.empty(rows.shape, np.int8), np.empty((len(rows), 1), np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        values = rows[part].astype(np.float32)
        scales[part] = np.maximum(np.abs(values).max(axis=1, keepdims=True), TINY) / top
        levels[part] = np.rint(values / scales[part])
    return levels, scales
