"""The built-in extractive summarizer."""
