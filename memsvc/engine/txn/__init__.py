"""Transactions: read views of a namespace, buffered writes, and safe retries."""
