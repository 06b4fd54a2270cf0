"""Answers each JSON line on the virtio port with the result of the shell command in it."""

import base64
import json
import subprocess

with open("/dev/virtio-ports/agent", "r+b", buffering=0) as port, open(port.fileno(), "rb", closefd=False) as lines:
    for line in lines:
        request = json.loads(line)
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-ec", request["command"]],
            input=base64.b64decode(request["input"]),
            capture_output=True,
        )
        answer = [done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")]
        unsent = json.dumps(answer).encode() + b"\n"
        while unsent:
            unsent = unsent[port.write(unsent) :]
