"""The HONOR handover xApp: what it sees, how it decides, and how it talks to the RIC."""

import os
from importlib.metadata import PackageNotFoundError, version

# ONNX Runtime's builds report to Microsoft unless this is set before it loads (its Privacy.md).
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    __version__ = version("honor-xapp")
except PackageNotFoundError:  # Run from a source tree.
    __version__ = "0.0.0"
