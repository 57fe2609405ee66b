"""Converts a transformer encoder from safetensors to a quantized ONNX graph, without PyTorch.

Run as `python -m memsvc.models.convert FOLDER GRAPH`. The graph takes one unpadded text, so it
needs no attention mask.
"""

import json
import sys
from pathlib import Path

from memsvc.atomic import replacing
from memsvc.models.bert import Bert
from memsvc.models.deberta import Deberta
from memsvc.models.onnx_builder import Builder

BUILDERS: dict[str, type[Builder]] = {
    "bert": Bert,
    "roberta": Bert,
    "xlm-roberta": Bert,
    "deberta-v2": Deberta,  # what DeBERTa-v3 calls itself
}


def convert(folder: Path, graph: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    kind = config.get("model_type")
    weights = folder / "model.safetensors"
    with replacing(graph, mode=0o666) as file:
        builder = BUILDERS[kind](config, weights, file) if kind in BUILDERS else None
        if builder is None or not builder.is_standard():
            sys.exit(
                "only standard BERT, RoBERTa and XLM-R models and DeBERTa-v3 classifiers are "
                f"converted; export this {kind} model to onnx/model.onnx"
            )
        builder.build()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
