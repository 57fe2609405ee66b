"""The entry point of the MCP Bundle: `memsvc mcp`, with the settings from the host's form."""

import os
import sys

from memsvc.cli import main

# For a field that the user left empty, a host passes nothing or the placeholder itself.
for name, value in list(os.environ.items()):
    if name.startswith("MEMSVC_") and (not value or value.startswith("${user_config.")):
        del os.environ[name]
os.environ.setdefault("MEMSVC_NAMESPACE", "personal")

sys.argv[1:] = ["mcp"]
main()
