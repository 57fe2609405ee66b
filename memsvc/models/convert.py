"""Safetensors of a BERT, RoBERTa or XLM-R model to a quantized ONNX graph, without PyTorch.

Run as `python convert.py FOLDER GRAPH`. The graph takes one unpadded text, so it needs no mask.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

KINDS = ("bert", "roberta", "xlm-roberta")
RUNTIME = "com.microsoft"  # onnxruntime's own operators
TINY = 1e-12  # against dividing by zero


class Builder:
    """Each method adds nodes to the graph and returns the name of their result."""

    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        tensors: Any = safe_open(folder / "model.safetensors", "numpy")
        self.tensors = tensors
        stored = tensors.keys()
        self.names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self.embeddings()
        for layer in range(self.config["num_hidden_layers"]):
            states = self.layer(f"encoder.layer.{layer}", states)
        classifies = any(name.startswith("classifier.") for name in self.names)
        output = self.classifier(states) if classifies else states
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self.nodes, "encoder", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
            ir_version=8,
        )

    def embeddings(self) -> str:
        table, scales = quantize(self.weight("embeddings.word_embeddings.weight"))
        rows = self.node("Gather", self.constant(table), "input_ids")
        words = self.node(
            "Mul",
            self.node("Cast", rows, to=TensorProto.FLOAT),
            self.node("Gather", self.constant(scales), "input_ids"),
        )
        types = self.constant(self.weight("embeddings.token_type_embeddings.weight"))
        first = 0 if self.config["model_type"] == "bert" else self.config.get("pad_token_id", 1) + 1
        positions = self.node(
            "Slice",
            self.constant(self.weight("embeddings.position_embeddings.weight")[first:]),
            self.constant(np.array([0], np.int64)),
            self.node("Shape", "input_ids", start=1),
        )
        typed = self.node("Add", words, self.node("Gather", types, "token_type_ids"))
        return self.add_and_norm("embeddings", typed, positions)

    def layer(self, name: str, states: str) -> str:
        mixed = self.node(
            "MultiHeadAttention",
            *(
                self.dense(f"{name}.attention.self.{part}", states)
                for part in ("query", "key", "value")
            ),
            domain=RUNTIME,
            num_heads=self.config["num_attention_heads"],
        )
        mixed = self.dense(f"{name}.attention.output.dense", mixed)
        states = self.add_and_norm(f"{name}.attention.output", mixed, states)
        wide = self.node("Gelu", self.dense(f"{name}.intermediate.dense", states), domain=RUNTIME)
        return self.add_and_norm(f"{name}.output", self.dense(f"{name}.output.dense", wide), states)

    def classifier(self, states: str) -> str:
        hidden, last = (
            ("pooler.dense", "classifier")
            if self.config["model_type"] == "bert"
            else ("classifier.dense", "classifier.out_proj")
        )
        first_token = self.node("Gather", states, self.constant(np.array(0, np.int64)), axis=1)
        return self.exact(last, self.node("Tanh", self.exact(hidden, first_token)))

    def dense(self, name: str, states: str) -> str:
        # onnxruntime quantizes all tokens on one scale, and a few tokens are huge. Scaling each
        # by itself first makes the entailment model's errors eight times smaller.
        peaks = self.node("ReduceMax", self.node("Abs", states), axes=[-1])
        peaks = self.node("Max", peaks, self.constant(np.array(TINY, np.float32)))
        weights, scales = quantize(self.weight(f"{name}.weight"))
        product = self.node(
            "DynamicQuantizeMatMul",
            self.node("Div", states, peaks),
            # Unsigned, because signed weights overflow on x86 processors without VNNI.
            self.constant((weights.T.astype(np.int16) + 128).astype(np.uint8)),
            self.constant(scales.ravel()),
            self.constant(np.full(len(weights), 128, np.uint8)),
            domain=RUNTIME,
        )
        bias = self.constant(self.weight(f"{name}.bias"))
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def exact(self, name: str, row: str) -> str:
        return self.node("Gemm", row, *self.weight_and_bias(name), transB=1)

    def add_and_norm(self, name: str, first: str, second: str) -> str:
        return self.node(
            "LayerNormalization",
            self.node("Add", first, second),
            *self.weight_and_bias(f"{name}.LayerNorm"),
            epsilon=self.config.get("layer_norm_eps", 1e-12),
        )

    def weight_and_bias(self, name: str) -> list[str]:
        return [self.constant(self.weight(f"{name}.{part}")) for part in ("weight", "bias")]

    def weight(self, name: str) -> NDArray[np.float32]:
        older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        stored = self.names.get(name) or self.names.get(older)
        if stored is None:
            sys.exit(f"model.safetensors has no tensor {name}")
        return np.asarray(self.tensors.get_tensor(stored), np.float32)

    def constant(self, array: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def quantize(rows: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Signed bytes, and a scale for each row."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), TINY) / 127
    return np.rint(rows / scales).astype(np.int8), scales


def convert(folder: Path, graph: Path) -> None:
    builder = Builder(folder)
    config = builder.config
    if (
        config.get("model_type") not in KINDS
        or config.get("hidden_act", "gelu") != "gelu"
        or config.get("position_embedding_type", "absolute") != "absolute"
    ):
        sys.exit(
            f"only standard {', '.join(KINDS)} models are converted; export this "
            f"{config.get('model_type')} model to onnx/model.onnx"
        )
    partial = graph.with_suffix(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(builder.model().SerializeToString())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(graph)
    finally:
        partial.unlink(missing_ok=True)


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
