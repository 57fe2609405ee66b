"""The Recall and Brief RPCs."""
