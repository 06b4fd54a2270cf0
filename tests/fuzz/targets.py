"""Each parser that the project wrote, as a function of bytes. It may refuse its input, and must do nothing worse."""

import io
import re
import struct
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from nodelint.core.errors import NodelintError, Unwritable
from nodelint.core.items import ParseError
from nodelint.core.masking import mask
from nodelint.core.source import File, Source, Splice, encode_text
from nodelint.core.words import Word
from nodelint.distributions.boot.user_data import read as read_user_data
from nodelint.formats import (
    arguments_file,
    batch,
    cloudformation,
    container_values,
    data_url,
    env_file,
    fstab,
    go_values,
    json,
    listeners,
    logs,
    mime,
    pflag,
    pflag_types,
    placeholders,
    reg,
    toml,
    toml_edit,
    unit,
    unit_words,
    windows_line,
    windows_user_data,
    wrapping,
    x509,
    yaml,
    yaml_edit,
)
from nodelint.formats.powershell import interpreter
from nodelint.formats.powershell.state import Call, Surroundings
from nodelint.formats.shell import script as shell
from nodelint.formats.shell import sed
from nodelint.formats.shell.effects import effects
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.claims import claimant, kind_of, nodes_in
from nodelint.inputs.kinds import input_of
from nodelint.models.logs.scan import Scan
from nodelint.roots import cri, go_binary, rpm
from nodelint.roots.archives.opening import open_archive
from nodelint.roots.bundles import outputs
from nodelint.roots.bundles.bundle import open_bundle
from nodelint.roots.signs import bundles_in
from nodelint.roots.tree import Tree
from tests.support import binaries, cases, packing, terraform

FOUND = Path(__file__).parent / "found"
SAMPLES = Path(__file__).parents[1] / "samples"


class Target(NamedTuple):
    parse: Callable
    seed_paths: str  # a pattern for the files of the cases that it starts from
    own_seeds: tuple

    def run(self, data):
        with suppress(ParseError, NodelintError, Unwritable):
            self.parse(File("/fuzzed", data))


TARGETS = {}


def target(seed_paths, *own_seeds):
    return lambda parse: TARGETS.setdefault(parse.__name__, Target(parse, seed_paths, own_seeds))


def seeds(name):
    files = [pair for case in cases.all_cases() for pair in cases.layers(case)[-1].get("files", {}).items()]
    texts = [(path, file if isinstance(file, str) else file["text"]) for path, file in files]
    texts += [(f"sample/{path.name}", path.read_text(encoding="utf-8")) for path in SAMPLES.rglob("*.txt")]
    chosen = {text.encode()[:2048] for path, text in texts if re.search(TARGETS[name].seed_paths, path)}
    return sorted({*chosen, *TARGETS[name].own_seeds})


def assert_placed(*spans):
    for span in filter(None, spans):
        assert 0 <= span.start <= span.end <= len(span.source.text)
        span.locate()


def walk(item):
    assert_placed(item.span, item.text.span() if item.kind == "string" else None)
    for inner in (*item.items, *(member.value for member in item.members)):
        walk(inner)


@target(r"\.toml$")
def toml_text(file):
    walk(toml.read(file).root)
    toml_edit.set_value(file, ("plugins", "a.b", "key"), True)


@target(r"\.(yaml|json|conflist)$")
def yaml_and_json(file):
    root = yaml.parse_yaml_or_json(file)
    walk(root)
    yaml.further_document(file, root)
    yaml_edit.set_value(root, ("kubeReserved", "cpu"), "1")
    json.parse(file)


@target(r"systemd/|/etc/default/|\.env$|fstab")
def systemd_files(file):
    for directive in unit.parse(file).directives:
        assert_placed(*(token.span for token in unit_words.split(directive.value_span)))
    for assignment in env_file.parse(file).assignments:
        assert_placed(assignment.span, *(token.span for token in unit_words.split(assignment.value, c_escapes=False)))
    fstab.parse(file)


@target(r"/etc/default/|environment$")
def go_flags(file):
    words = [Word(file.span(*word.span())) for word in re.finditer(r"[^ \n]+", file.text)]
    flags = {name.lower(): name for name in pflag_types.TYPES} | {"v": "int32", "max-pods": "int32"}
    line = pflag.CommandLine(words, flags, {"v": "v"})
    for name in flags:
        assert_placed(line.setting(name).span)
    for word in words:
        for parse in (go_values.duration, go_values.quantity, go_values.integer, go_values.cpu_set):
            parse(word.text)
        for name in flags:
            pflag.CommandLine([Word.implied(f"--{name}"), word], {name: flags[name]})


@target(r"/args/")
def snap_arguments(file):
    for read in (arguments_file.kubelite_words, arguments_file.bash_words):
        assert_placed(*(word.span for word in read(file, {"SNAP": "/snap"})))


@target(r"user-data|\.sh$", b"sed -i 's/a = .alse/a = true/g' /etc/a.toml\n")
def shell_script(file):
    commands = shell.commands(file)
    assert_placed(*(word.span for command in commands for word in command.words))
    effects(commands)
    for command in commands:
        if command.name == "sed" and (edited := sed.edited(file, command.words[1:])):
            assert_placed(edited.span())


@target(r"\.(?:j2|tpl|tmpl|tftpl)$", b"{% if a %}b: {{ c }}\n{% else %}${d}{{ range . -}}\n%{ endif }\n")
def template(file):
    if found := placeholders.template_of(file):
        for way in islice(chain(found.ways(), found.narrow_ways(), found.branches.every_way()), 20):
            assert_placed(found.render(way).span())


@target(r"user-data")
def user_data(file):
    rendered = placeholders.render(wrapping.unwrap(file))[0]
    assert_placed(rendered.span())
    multipart = mime.read(rendered)
    assert_placed(*(part.body for part in multipart.parts) if multipart else ())
    assert_placed(*(script for one in windows_user_data.user_data(file) for script in windows_user_data.scripts(one)))
    kind_of(file)
    kind_of(file, is_named=False)


@target(r"user-data")
def cloud_config(file):
    boot = read_user_data(file).cloud_init
    assert_placed(*(word.span for command in boot.commands for word in command.words))
    assert_placed(*(lost.member.key_span for lost in boot.config.lost), *(one.span for one in boot.files))


@target(r"\.(ps1|cmd|bat)$")
def powershell_script(file):
    surroundings = Surroundings(read=lambda path: None, exists=lambda path: None, environment={})
    calls = interpreter.read(file.span(), surroundings).calls
    calls += batch.read(file.span(), Call(file.span(0, 0), (), file.span()))
    assert_placed(*(word for call in calls for word in call.words))


@target(r"\.(tf|hcl|tpl)$", (SAMPLES / "terraform/expressions.tf").read_bytes())
def terraform_module(file):
    named = File("/main.tf", file.data)
    for node in input_of("terraform").describe(Candidate(named)):
        assert_placed(*(text.span() for text in node.user_data))
    if find_spec("tree_sitter_hcl"):
        for item in terraform.locals_in(named):
            walk(item)


@target(r"\.reg$")
def registry_export(file):
    assert_placed(*windows_line.split_command(file.span()))
    reg.readable(file.text)
    export = reg.Export(file)
    for key in export.keys:
        for value in export.values(key).values():
            assert_placed(*value.strings)


@target(r"node-groups\.yaml$", b'!Join ["", [!Sub ["${A}${!B}", {A: !Ref P}], !If [C, a, b], !FindInMap [M, a, b]]]')
def cloudformation_functions(file):
    root = yaml.parse(file)
    cloudformation.referenced(root)
    for branch in cloudformation.branches(root):
        assert_placed(cloudformation.Stack(root).text(branch).span())


@target(r"^$", b"data:,a%20b%0A", b"data:;base64,H4sIAAAAAAACA0sEAEO+t+gBAAAA")
def data_urls(file):
    for is_gzipped in (False, True):
        with suppress(ParseError):
            content = data_url.content(file, is_gzipped)
            written = file.spliced(content.write_back([Splice(content.span(0, 0), "é ")]))
            assert encode_text(data_url.content(Source(written), is_gzipped).text) == encode_text(f"é {content.text}")


@target(r"^/(?!etc/|var/|usr/|opt/|run/|k/|Program).*\.(?:bu|ign|ya?ml|json|toml|sh)$")
def described_nodes(file):
    """Every input that describes nodes: Cluster API, kubeadm, Karpenter, eksctl, Ignition, Talos and the others."""
    candidate = Candidate(file)
    owner = claimant(candidate)
    for node in (owner and nodes_in(owner.kind, candidate)) or ():
        assert_placed(*(text.span() for text in (*node.files.values(), *node.user_data)))
        assert_placed(*(word.span for word in node.kubelet_flags))


@target(r"^sample/")
def log_text(file):
    Scan().read(logs.blocks(io.BufferedReader(io.BytesIO(file.data)), "log"))
    assert len(mask(file.text, keep_width=True)) == len(file.text)


@target(r"^$", b"[::1]:1338", b"localhost:5000/pause:3.10", b"linux/arm64/v8", b"https://a:5000/b", b"10 GiB")
def container_settings(file):
    if listener := listeners.parse(file.text):
        assert listener.clashes(listener) or listener.port.strip("+0") == "" or not listener.binds_on_any_node
    for parse in (container_values.is_image, container_values.is_size, container_values.is_url):
        parse(file.text)
    container_values.platform(file.text)


def read_as_root(data):
    """Not through `open_root`, which imports the readers too late for them to be instrumented."""
    with tempfile.NamedTemporaryFile() as archive:
        archive.write(data)
        archive.flush()
        root = open_archive(archive.name)
        bundles = bundles_in(Tree(root))
        tree = Tree(open_bundle(root, bundles) if bundles else root)
        for path in tree.walk("/"):
            assert "/../" not in f"{path}/"
            tree.read(path)
        for stream, _ in tree.recording.logs() if tree.recording else ():
            stream.read(1 << 16)


PACKED = {"etc/a": b"a = 1\n", "b": packing.link("etc")}


@target(
    r"^$",
    *(packing.tar_of(PACKED, compression)[:2048] for compression in ("", "gz", "xz", "bz2")),
    packing.zip_of({"system\\sysinfo": b"", "system/kubelet/kubelet-service.csv": b'"Message"\n"a"\n'}),
)
def archive_bytes(file):
    read_as_root(file.data)


@target(
    r"^$",
    b"etc/a=1\0etc/b>../etc\0etc/b/c=2\f.wh.etc=\0etc/.wh..wh..opq=",
    b'manifest.json=[{"Layers": ["a"]}]\0a=',
    b'oci-layout=\0index.json={"manifests": [{"digest": "a:b"}]}\0blobs/a/b={"layers": []}',
    b"system/script-params.txt=\0kubelet/kubelet_service.txt=# /a/kubelet.service\n\0cni/a=\0kubelet/kubelet.log=a",
    b"s/version.txt=\0s/sos_commands/filesys/mount_-l=a on / type b (c)\0s/proc>sos_commands",
)
def archive_members(file):
    """Checksums keep most changes of bytes from an archive's members, so this packs them. A form feed ends a layer."""
    layers = []
    for layer in file.data.split(b"\f"):
        members = re.findall(rb"([^\0=>]+)([=>])([^\0]*)", layer)
        contents = [rest if sign == b"=" else packing.link(rest.decode("latin-1")) for _, sign, rest in members]
        layers.append(packing.tar_of(dict(zip((member[0].decode("latin-1") for member in members), contents))))
    read_as_root(packing.tar_of(packing.docker_image(*layers)) if layers[1:] else layers[0])


@target(r"(?:kubelet_service|containerd-config|mounts|sysctl_all|/ps)\.txt$", b'#TYPE a\n"Message"\n"a ""b"""\n')
def recorded_output(file):
    for read in outputs.READERS.values():
        assert all(path.startswith("/") for path, _ in read(file.text, "/etc/kubelet.service"))
    outputs.event_messages(file.text)
    if launch := outputs.command_line(file, "kubelet"):
        assert_placed(launch.span, *(word.span for word in launch.words))


class Replay(io.BytesIO):
    """A socket whose peer sends these bytes, whatever it is asked."""

    recv = io.BytesIO.read
    settimeout = connect = sendall = staticmethod(lambda _: None)


@target(
    r"^$",
    binaries.elf({b".go.buildinfo": binaries.KUBELET, b".rodata": b"v1.31.4\0"}),
    binaries.windows_program({b".data": binaries.KUBELET, b".rdata": b"v1.31.4\0"}),
    binaries.rpm_header("1.7.27"),
    binaries.certificate_der(1),
    binaries.cri_status(b'{"sandboxImage": "pause"}'),
)
def binary_headers(file):
    go_binary.version_of(SimpleNamespace(open=lambda path: io.BytesIO(file.data)), file.path, "kubelet")
    x509.not_after(binaries.pem(file.data))
    x509.is_pair(binaries.pem(file.data), binaries.pem(file.data).replace("CERTIFICATE", "PRIVATE KEY"))
    with suppress(struct.error, ValueError):
        rpm.version_in_header(file.data)
    with suppress(OSError), mock.patch("socket.socket", lambda family: Replay(file.data)):
        cri.running_config(file.path, 60)
