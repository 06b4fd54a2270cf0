"""Good and bad values for every field in a release's tables, by its kind where it has one and else by its type."""

import json
from functools import cache
from pathlib import PurePath

from nodelint.models.runtimes.containerd.layouts import OLD, RUNC
from tests.real.programs import run
from tests.support.cases import OPENSSL, certificate_and_key

LAB = "/etc/containerd/lab"
UNUSABLE = [f"{LAB}/{name}" for name in ("absent", "empty", "folder", "dangling", "garbled")]
NO_FOLDERS = [f"{LAB}/garbled", f"{LAB}/garbled/below", f"{LAB}/dangling", f"{LAB}/dangling/below"]
NO_LISTENERS = ["1338", "127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1338", "::1:1338", "127.0.0.1:1338/metrics"]
NO_PLATFORMS = ["", "linux/amd64/", "linux/*", "linux/amd64,linux/arm64", "other", "a/b/c/d", "linux amd64"]
SPECS = {
    "spec": {"ociVersion": "1.0.2", "process": {"cwd": "/", "rlimits": [{"type": "RLIMIT_NOFILE", "hard": 1024}]}},
    "negative": {"process": {"rlimits": [{"type": "RLIMIT_MEMLOCK", "hard": -1, "soft": -1}]}},
    "quoted": {"Process": {"noNewPrivileges": "true"}},
    "list": [],
}
# For each kind or type: the good values, and those that may be bad. NAME stands for the field's own name.
VALUES = {
    "any": (["text", 1, True], [1.5]),
    "string": (None, ["", "no such value!", f"{LAB}/garbled", f"{LAB}/folder"]),
    "int": (None, [0, -1, 65536]),
    "bool": ([True, False], [True, False]),
    "float": ([0.05], [0.0, -1.0, 7.5]),
    "nanoseconds": (["3s"], ["3", 0, "-1s"]),
    "duration": (["10s", "1m30s"], ["10", "1d", "", "0s"]),
    "period": (None, [0, -1, "0s"]),
    "size": (["8192MB", "10 GiB"], ["", "ten", "-1GB"]),
    "image": (
        ["localhost:5000/a/pause:3.9", "localhost/pause:3"],
        ["https://localhost/pause:3", "localhost/Pause:3", "localhost/pause:", "localhost/pause:3 ", ""],
    ),
    "platform": (["linux/amd64", "linux", "linux/arm64/v8", "windows/amd64", "x86_64"], NO_PLATFORMS),
    "unpack platform": (["linux/amd64", "linux"], [*NO_PLATFORMS, "windows/amd64", "linux/arm64"]),
    "listener": (["127.0.0.1:1338", ":1338", "localhost:1339", "[::1]:1338", "127.0.0.1:0"], NO_LISTENERS),
    "socket or listener": (["/run/debug.socket", "127.0.0.1:1338"], [*NO_LISTENERS, "unix:///run/d", *NO_FOLDERS]),
    "host": (["127.0.0.1", "localhost", "0.0.0.0"], ["127.0.0.1:10010", "[::1]", "192.0.2.1", "127.0.0.1/8"]),
    "port": (["10010", "1338", ""], ["70000", "-1", ":10010", "10 010"]),
    "socket": (["/run/NAME/c.sock"], [f"{LAB}/folder", f"{LAB}/garbled/c.sock", f"/run/{'long' * 26}.sock"]),
    "NRI socket": (["/run/other/nri.sock"], [LAB, f"{LAB}/garbled/nri.sock", f"{LAB}/dangling/nri.sock"]),
    "NRI plugins": (["/opt/other/nri"], [*UNUSABLE, "/opt/bin"]),
    "absolute path": (["/run/NAME"], ["run/NAME", f"/run/{'long' * 12}"]),
    "directory": (["/var/lib/other/NAME"], [*NO_FOLDERS, "relative/NAME"]),
    "file": ([f"{LAB}/tls.crt"], UNUSABLE),
    "key pair": ([f"{LAB}/tls.crt"], [*UNUSABLE, f"{LAB}/tls.key"]),
    "key": ([f"{LAB}/tls.key"], [*UNUSABLE, f"{LAB}/other.key", ""]),
    "scratch file": ([f"{LAB}/garbled"], UNUSABLE),
    "OCI spec": ([f"{LAB}/spec.json"], [*UNUSABLE, *(f"{LAB}/{name}.json" for name in SPECS)]),
    "snapshotter": (["overlayfs", "native"], ["overlay2", "", "devmapper", "zfs"]),
    "differ": (["walking"], ["overlay", "erofs"]),
    "sandboxer": (["podsandbox"], ["pod", "shim", ""]),
    "seccomp profile": (["runtime/default", "unconfined"], ["RuntimeDefault", f"localhost/{LAB}/absent"]),
    "proxy type": (["snapshot"], ["snapshotter", "", "diff", "sandbox", "content"]),
}
# The key of a map's entry, and what else that entry needs.
ENTRIES = {
    "runtimes": (["runc"], {"runtime_type": RUNC}),
    "proxy_plugins": (["remote"] * 7 + ["native"], {"type": "snapshot", "address": "/run/remote/grpc"}),
    "unpack_config": ([0], {"platform": "linux/amd64", "snapshotter": "overlayfs"}),
    "auths": (["https://localhost:5000", "localhost:5000", "127.0.0.1:5000"], {}),
    "headers": (["X-Lab"], {}),
    "pinned_images": (["sandbox"], {}),
    "timeouts": (["io.containerd.timeout.shim.load", "io.containerd.timeout.task.state"], {}),
}
# The configs of containerd_configs.py vary these.
STRUCTURAL = ("version", "imports", "options")
DAMAGED_DATA = [None, b"", b"garbled" * 2000, PurePath("/absent")]


@cache
def lab_files():
    certificate, key = certificate_and_key()
    other = run(OPENSSL, "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256")
    texts = {"tls.crt": certificate, "tls.key": key, "other.key": other, "empty": "", "garbled": "\0garbled\n"}
    texts |= {f"{name}.json": json.dumps(spec) for name, spec in SPECS.items()}
    files = {name: text.encode() for name, text in texts.items()} | {"folder": None, "dangling": PurePath("/absent")}
    return {f"{LAB}/{name}": content for name, content in files.items()}


def fields_of(kind, path=()):
    """The path and the type of every value. `*` stands for the key of a map or the index in a list."""
    if isinstance(kind, str):
        yield path, kind
    for name, inner in kind.items() if isinstance(kind, dict) else [("*", kind[0])] if isinstance(kind, list) else ():
        yield from fields_of(inner, (*path, name)) if name not in STRUCTURAL else ()


def rows_of(facts):
    """The first row with values of its own for each setting that has a kind."""
    rows = {}
    for path, row in facts.kinds:
        parts = {(*path, key): part for key, part in row.get("parts", {}).items()} or {path: row}
        if "key" in row:
            parts[beside(facts, path, row["key"])] = {**row, "kind": "key", "needs": path}
        rows = {place: one for place, one in parts.items() if one["kind"] in (*VALUES, "choice")} | rows
    return rows


def beside(facts, path, name):
    first, *rest = name.split("/")
    return facts.place((*(OLD if first == "OLD" else [first]), *rest)) if rest else (*path[:-1], name)


class Fields:
    def __init__(self, facts, draw):
        self.facts, self.draw, self.rows = facts, draw, rows_of(facts)
        self.types = {path: kind for path, kind in fields_of(facts.fields) if facts.place(path) == path}

    def keys(self, pattern, is_good):
        """A value for the field, with the good values that give it effect."""
        row, keys, path = self.row(pattern), {}, ()
        others = [beside(self.facts, pattern, name) for name in (*row.get("if", ()), *filter(None, [row.get("key")]))]
        for other in sorted({*others, row.get("needs", pattern)} - {pattern}):
            keys[other] = True if self.types[other] == "bool" else self.value(other, True) or "pool"
            if key := self.row(other).get("key") if self.row(other).get("kind") == "key pair" else None:
                keys.setdefault(beside(self.facts, other, key), VALUES["key"][0][0])
        for name in row.get("unless", ()) if len(pattern) == 3 else ():
            keys[beside(self.facts, pattern, name)] = False
        for length, name in enumerate(pattern):
            if name == "*":
                is_list = isinstance(self.facts.field(pattern[:length]), list)
                names, needed = ENTRIES.get(path[-1], ([0 if is_list else "localhost:5000"], {}))
                name = self.draw.choice(names)
                keys |= {(*path, name, key): value for key, value in needed.items()}
            path = (*path, name)
        return keys | {path: self.value(pattern, is_good)}

    def row(self, pattern):
        return self.rows.get(pattern) or self.rows.get((*pattern[:-1], "*"), {})

    def value(self, pattern, is_good):
        row, kind = self.row(pattern), self.types[pattern]
        if not is_good and self.draw.chance(4):
            return 1 if kind == "string" else "text"
        if pattern[0] in ("disabled_plugins", "required_plugins"):
            plugins = self.facts.plugins["disabled"]
            return self.draw.choice([name for name in plugins if not is_good or plugins[name] == "starts"])
        if "choices" in row:
            return self.draw.choice(row["choices"] if is_good else ["other", row["choices"][0].upper()])
        good, bad = VALUES["image" if "pinned_images" in pattern else row.get("kind", kind)]
        default = self.facts.defaults.value(*(name.replace("*", "runc") for name in pattern))
        usual = [default if default is not None else {"string": "", "int": 0}.get(kind)]
        value = self.draw.choice((good or usual) if is_good else bad)
        return value.replace("NAME", "-".join(pattern[-2:])[-24:]) if isinstance(value, str) else value

    def damaged_data(self):
        names = [*sorted(self.facts.plugins["data_folders"]), *(row["path"] for row in self.facts.entries("data"))]
        name = self.draw.choice([*names, "io.containerd.snapshotter.v1.overlayfs/metadata.db"])
        return {f"/var/lib/containerd/{name}": self.draw.choice(DAMAGED_DATA)}
