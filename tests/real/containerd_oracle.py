"""Asks a real containerd what it does with a set of files."""

import base64
import json
import subprocess
import sys
from pathlib import Path

NAMESPACES = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def observe(folder, files, args=(), programs=()):
    """Starts the containerd in `folder` on `files` (path -> bytes), with stand-ins for runc at the paths `programs`."""
    is_1x = Path(folder, "containerd-shim-runc-v1").exists()
    job = {
        "bin": str(folder),
        "files": {path: base64.b64encode(data).decode() for path, data in files.items()},
        "args": list(args),
        "programs": list(programs),
        "import_flags": [] if is_1x else ["--local"],
    }
    command = [*NAMESPACES, sys.executable, "-I", "-S", str(Path(__file__).with_name("containerd_probe.py"))]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
