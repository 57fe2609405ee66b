"""The ONNX graph of a BERT, RoBERTa or XLM-R model."""

from memsvc.models.onnx_builder import RUNTIME, Builder


class Bert(Builder):
    """Builds the graph of an encoder with absolute position embeddings."""

    def is_standard(self) -> bool:
        return bool(
            self.config.get("hidden_act", "gelu") == "gelu"
            and self.config.get("position_embedding_type", "absolute") == "absolute"
        )

    def output(self) -> str:
        states = self.embeddings(self.input("input_ids"), self.input("token_type_ids"))
        for layer in range(self.config["num_hidden_layers"]):
            states = self.layer(f"encoder.layer.{layer}", states)
        classifies = any(name.startswith("classifier.") for name in self.names)
        return self.classifier(states) if classifies else states

    def embeddings(self, ids: str, segments: str) -> str:
        types = self.constant(self.weight("embeddings.token_type_embeddings.weight"))
        first = 0 if self.config["model_type"] == "bert" else self.config.get("pad_token_id", 1) + 1
        positions = self.node(
            "Slice",
            self.constant(self.weight("embeddings.position_embeddings.weight")[first:]),
            self.integers([0]),
            self.node("Shape", ids, start=1),
        )
        typed = self.node("Add", self.words(ids), self.node("Gather", types, segments))
        return self.norm("embeddings", self.node("Add", typed, positions))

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
        return self.after_attention(name, mixed, states)

    def classifier(self, states: str) -> str:
        hidden, last = (
            ("pooler.dense", "classifier")
            if self.config["model_type"] == "bert"
            else ("classifier.dense", "classifier.out_proj")
        )
        return self.exact(last, self.node("Tanh", self.exact(hidden, self.first_token(states))))
