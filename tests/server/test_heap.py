import platform
import subprocess
import sys

import pytest

# Every fiftieth block stays, so the freed ones are holes that only a trim gives back.
HOLES = """
import time
from memsvc.server import heap

def resident():
    return int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) >> 10

heap.TRIM_SECONDS = 0.01
before = resident()
kept = [b"x" * (50_000 + n) for n in range(4000)][::50]
assert resident() > before + 150
with heap.trimmed():
    while resident() > before + 50:
        time.sleep(0.01)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="other allocators need no help")
def test_freed_memory_goes_back_to_the_system():
    subprocess.run([sys.executable, "-c", HOLES], check=True, timeout=60)
