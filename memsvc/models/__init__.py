"""ONNX models and tokenizers."""
