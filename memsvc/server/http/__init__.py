"""The HTTP port: REST, probes and the inspector."""
