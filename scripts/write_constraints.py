"""Prints a constraints file from the JSON report of `pip install --dry-run --report`."""

import json
import sys
from pathlib import Path

UNPINNED_PREFIXES = "fewglot", "nvidia-", "cuda-", "triton"

report = json.loads(Path(sys.argv[1]).read_text("utf-8"))
versions = {item["metadata"]["name"]: item["metadata"]["version"] for item in report["install"]}
print("# The versions that the tests and benchmarks run with. `make constraints` regenerates them.")
for name in sorted(versions, key=str.lower):
    if not name.startswith(UNPINNED_PREFIXES):
        print(f"{name}=={versions[name]}")
