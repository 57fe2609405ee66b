"""The ONNX graph of a DeBERTa-v3 classifier (He et al., arXiv:2006.03654 and 2111.09543)."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from memsvc.models.onnx_builder import RUNTIME, Builder, quantize

# A Hadamard matrix: a rotation that spreads each of 64 values evenly over all of them.
ROTATION = (functools.reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6) / 8).astype(np.float32)
# The largest quantized weight. Without VNNI, x86 sums two products of a byte and a weight in a
# signed 16-bit integer, and 2 * 255 * 64 still fits.
TOP_WEIGHT = 64

# The settings that the graph assumes, as (required value, default if config.json omits it).
STANDARD = {
    "hidden_act": ("gelu", "gelu"),
    "pooler_hidden_act": ("gelu", "gelu"),
    "relative_attention": (True, False),
    "share_att_key": (True, False),
    "norm_rel_ebd": ("layer_norm", "none"),
    "position_biased_input": (False, True),
    "max_relative_positions": (-1, -1),
    "type_vocab_size": (0, 0),
    "conv_kernel_size": (0, 0),
}


class Distances(NamedTuple):
    """The names of the graph values that give the relative-position buckets of one input."""

    start: str  # the first bucket that the input uses
    end: str  # one past the last
    by_query: str  # [1, heads, queries, keys]: each pair's bucket, counted from `start`
    by_key: str  # the same as [1, heads, keys, queries]


class Deberta(Builder):
    """Builds the graph of an encoder whose attention uses the relative positions of tokens."""

    def is_standard(self) -> bool:
        setting = self.config.get
        terms = setting("pos_att_type") or []
        return (
            all(setting(name, unset) == value for name, (value, unset) in STANDARD.items())
            and set(terms.split("|") if isinstance(terms, str) else terms) == {"c2p", "p2c"}
            and setting("position_buckets", 0) > 0
            and self.config["hidden_size"] % len(ROTATION) == 0
            and "classifier.weight" in self.names
        )

    def output(self) -> str:
        ids = self.input("input_ids")
        distances = self.distances(ids)
        states = self.norm("embeddings", self.words(ids))
        layers = [f"encoder.layer.{index}" for index in range(self.config["num_hidden_layers"])]
        for layer in layers:
            mixed = self.attention(f"{layer}.attention.self", states, distances)
            if layer == layers[-1]:  # the classifier reads only the first token
                first = self.integers([0])
                mixed, states = (
                    self.node("Gather", rows, first, axis=1) for rows in (mixed, states)
                )
            states = self.after_attention(layer, mixed, states)
        pooled = self.exact("pooler.dense", self.first_token(states))
        return self.exact("classifier", self.node("Gelu", pooled, domain=RUNTIME))

    def distances(self, ids: str) -> Distances:
        window = self.config["max_position_embeddings"]
        buckets = self.constant(bucket_table(window, self.config["position_buckets"]))
        tokens = self.node("Shape", ids, start=1)
        square = self.node("Concat", tokens, tokens, axis=0)
        buckets = self.node("Slice", buckets, self.integers([0, 0]), square)
        start, last = (
            self.node("Reshape", self.node(extreme, buckets), self.integers([1]))
            for extreme in ("ReduceMin", "ReduceMax")
        )
        each_head = self.integers([1, self.config["num_attention_heads"], 1, 1])
        from_start = self.node("Cast", self.node("Sub", buckets, start), to=TensorProto.INT32)
        by_query = self.node("Expand", from_start, each_head)
        end = self.node("Add", last, self.integers([1]))
        return Distances(start, end, by_query, self.transposed(by_query))

    def attention(self, name: str, states: str, distances: Distances) -> str:
        """Add disentangled attention, whose score is query·key + query·distance + key·distance."""
        heads = self.config["num_attention_heads"]
        scale = (3 * self.config["hidden_size"] / heads) ** -0.5
        query, key, value = (
            self.dense(f"{name}.{part}_proj", states) for part in ("query", "key", "value")
        )
        from_query, from_key = (
            self.by_distance(content, self.projected(f"{name}.{other}_proj") * scale, distances)
            for content, other in ((query, "key"), (key, "query"))
        )
        from_query = self.node("GatherElements", from_query, distances.by_query, axis=3)
        from_key = self.node("GatherElements", from_key, distances.by_key, axis=3)
        return self.node(
            "MultiHeadAttention",
            *(query, key, value, "", ""),  # no bias of the projections, and no mask
            self.node("Add", from_query, self.transposed(from_key)),
            domain=RUNTIME,
            num_heads=heads,
            scale=scale,
        )

    def by_distance(self, content: str, table: NDArray[np.float32], distances: Distances) -> str:
        """Add each token's product with each bucket's embedding: [1, heads, tokens, buckets]."""
        heads = self.config["num_attention_heads"]
        columns = self.constant(table.T.reshape(heads, -1, len(table)).astype(np.float16))
        columns = self.node("Slice", columns, distances.start, distances.end, self.integers([2]))
        columns = self.node("Cast", columns, to=TensorProto.FLOAT)
        split = self.node("Reshape", content, self.integers([0, 0, heads, -1]))
        return self.node("MatMul", self.node("Transpose", split, perm=[0, 2, 1, 3]), columns)

    def projected(self, name: str) -> NDArray[np.float32]:
        """Return the buckets' embeddings after the query or key projection `name`.

        They do not depend on the input, so they are computed once, at conversion.
        """
        table = self.weight("encoder.rel_embeddings.weight")
        table = table - table.mean(axis=1, keepdims=True)
        table /= np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = table * self.weight("encoder.LayerNorm.weight")
        table += self.weight("encoder.LayerNorm.bias")
        return np.asarray(table @ self.weight(f"{name}.weight").T + self.weight(f"{name}.bias"))

    def product(self, states: str, rows: NDArray[np.float32]) -> str:
        # A few dimensions of each token are outliers, and quantizing on their scale would lose the
        # rest. Rotating both factors spreads the outliers out, and does not change the product.
        blocks = self.node("Reshape", states, self.integers([-1, len(ROTATION)]))
        blocks = self.node("MatMul", blocks, self.constant(ROTATION))
        return super().product(
            self.node("Reshape", blocks, self.integers([1, -1, rows.shape[1]])),
            np.dot(rows.reshape(-1, len(ROTATION)), ROTATION).reshape(rows.shape),
        )

    def rounded(self, rows: NDArray[np.float32]) -> list[str]:
        # Signed weights multiply twice as fast as unsigned ones. They must be cut to 7 bits, which
        # is precise enough after the rotation.
        levels, scales = quantize(rows, TOP_WEIGHT)
        return [self.constant(levels.T), self.constant(scales.ravel())]

    def transposed(self, scores: str) -> str:
        return self.node("Transpose", scores, perm=[0, 1, 3, 2])


def bucket_table(window: int, buckets: int) -> NDArray[np.int64]:
    """Return a [query position, key position] table of rows in the relative-position embeddings.

    Each direction has `buckets` rows. Half of them hold one distance each, and the others share the
    rest of the window on a logarithmic scale.
    """
    offsets = np.subtract.outer(np.arange(window), np.arange(window))
    distance, near = np.abs(offsets), buckets // 2
    share = np.log(np.maximum(distance, near) / near) / np.log((window - 1) / near)
    steps = np.minimum(distance, near) + np.ceil(share * (near - 1)).astype(np.int64)
    return np.asarray(buckets + np.sign(offsets) * steps, np.int64)
