"""Connects coding assistants to memsvc: writes their configuration, and checks it."""
