"""What cloud-init does with the parts of user data: the commands that it runs and the files that it writes."""

from __future__ import annotations

import posixpath
import re

from nodelint.core import limits
from nodelint.core.items import Item, ParseError
from nodelint.core.layers import Builder, read_only
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.distributions.boot import script_folders
from nodelint.distributions.boot.cloud_config.commands import script_of
from nodelint.distributions.boot.cloud_config.execute_bits import ExecuteBits
from nodelint.distributions.boot.cloud_config.loading import CloudConfig
from nodelint.distributions.boot.cloud_config.write_files import WrittenFile, written_file
from nodelint.distributions.boot.local_files import local_config
from nodelint.distributions.boot.parts import Part, first_line
from nodelint.distributions.boot.user_data import UserData
from nodelint.formats import wrapping
from nodelint.formats.shell import script as shell
from nodelint.formats.shell.effects import Effect, effects
from nodelint.formats.shell.script import Command

_CONFIGS = {
    "config of the kubelet": r"(?m)^[ \t]*kind: KubeletConfiguration",
    "config of containerd": r"(?m)^[ \t]*\[plugins\.\\?[\"']io\.containerd\.",
    "drop-in of the kubelet": r"(?m)^[ \t]*Environment=\\?\"KUBELET_",
    "object of Karpenter or eksctl": r"(?m)^[ \t]*apiVersion: (?:karpenter\.|eksctl\.io/)",
}
_MOST_SCRIPT_TEXT = 512 * 1024
# Programs that bring files which their arguments do not name.
_INSTALLERS = ("apt", "apt-get", "dnf", "yum", "rpm", "dpkg", "zypper", "tdnf", "snap", "tar", "unzip", "make")


class BootStep(NamedTuple):
    """A script, the commands of a cloud-config, or its write_files."""

    commands: list[Command]
    effects: list[Effect]
    every_boot: bool = False


class CloudInit:
    def __init__(self, data: UserData) -> None:
        self._data = data
        self._written: dict[str, Source] = {}
        self.steps: list[BootStep] = []  # in the order in which they run
        self.config = CloudConfig(data)
        self.files: list[WrittenFile] = []
        self.execute_bits = ExecuteBits()
        self.folders = script_folders.ScriptFolders(data.parts)
        self.has_unknown_work = bool(self.config.merged.get("packages"))  # or it runs a script that was not read
        self._room = _MOST_SCRIPT_TEXT
        self._init_stage()
        self._final_stage()
        for part in self._parts("other"):
            if part.brings_more:
                self._pass_over(part.place, "what this part includes or changes is not read")
            elif not part.hides_node_config:
                data.skip(part.place, "user data of this type is not read")
        self._forget_doubtful_modes()
        self._note_unwritten_configs()

    @property
    def commands(self) -> list[Command]:
        return [command for step in self.steps for command in step.commands]

    @property
    def installs_software(self) -> bool:
        return self.has_unknown_work or any(
            command.name in _INSTALLERS or command.name in shell.SHELLS or command.name.endswith(".sh")
            for command in self.commands
            if command.name != "bootstrap.sh"
        )

    def _parts(self, *kinds: str) -> list[Part]:
        return [part for kind in kinds for part in self._data.parts if part.kind == kind]

    def _init_stage(self) -> None:
        for part in self._parts("boothook"):
            self._run(part.body, every_boot=True)
        self._run(script_of(self.config.merged.get("bootcmd")), every_boot=True)
        for file in filter(None, map(written_file, self.config.entries("write_files"))):
            self._data.counted(file.content)
            self.files.append(file)
            if not file.is_deferred:
                self._write_file(file)
        self._mount(self.config.entries("mounts"))
        self._swap(self.config.merged.get("swap"))

    def _final_stage(self) -> None:
        if (runcmd := self.config.merged.member("runcmd")) and runcmd.key_span:
            self.folders.save(f"{script_folders.USER}/runcmd", script_of(runcmd.value), runcmd.key_span)
        for file in self.files:
            if file.is_deferred:
                self._write_file(file)
        for folder in script_folders.FOLDERS:
            scripts = {**self.folders.scripts, **self._written}
            for path in sorted(path for path in scripts if posixpath.dirname(path) == folder):
                if path in self.execute_bits.lacking:
                    self.execute_bits.unrunnable[path] = self.execute_bits.lacking[path]
                self._written.pop(path, None)
                self._run(scripts[path], every_boot=folder == script_folders.PER_BOOT)

    def _run(self, script: Source, every_boot: bool = False, certain: bool = True, depth: int = 0) -> None:
        interpreter = re.match(r"\s*(?:(?:#cloud-boothook|## *template:.*)\s*)*#!(?: *\S*/env)? *(\S+)", script.text)
        if interpreter and posixpath.basename(interpreter[1]) not in shell.SHELLS:
            self._pass_over(first_line(script), "only shell scripts are read")
            return
        self._room -= len(script.text)
        if self._room < 0 and script.text:
            self._pass_over(first_line(script), "the scripts pass 512 KiB, far more than any cloud takes")
            return
        try:
            commands = shell.commands(wrapping.with_unix_line_ends(script), takes_defaults=True)
        except ParseError as error:
            self._pass_over(error.span, f"the script is not understood: {error}")
            return
        for command in commands if certain else (command._replace(certain=False) for command in commands):
            self._add(BootStep([command], effects([command]), every_boot))
            called = command.operands[:1] if command.name in (*shell.SHELLS, "source", ".") else command.words[:1]
            if called and called[0].text in self._written:
                limits.NESTING.check(depth, self._data.file.name)
                self._run(self._written.pop(called[0].text), every_boot, command.certain, depth + 1)

    def _pass_over(self, where: Span, reason: str) -> None:
        self.has_unknown_work = True
        self.execute_bits.is_in_doubt = True
        self._data.skip(where, reason)

    def _add(self, step: BootStep) -> None:
        self.steps.append(step)
        self.execute_bits.follow(step.commands, step.effects)
        self._written.update({one.path: one.content for one in step.effects if one.kind == "write" and one.content})

    def _note_unwritten_configs(self) -> None:
        """One may stand in a function that nothing calls, or in a command for another host."""
        texts, commands = [effect.content for step in self.steps for effect in step.effects], self.commands
        texts += [local_config(command, commands) for command in commands if command.name == "kubeadm"]
        written = "\n".join(text.text for text in texts if text)
        for part in self._parts("script"):
            for name, pattern in _CONFIGS.items():
                if (found := re.search(pattern, part.body.text)) and not re.search(pattern, written):
                    self._data.skip(
                        part.body.span(*found.span()),
                        f"this {name} is not checked, as it is not seen to reach the node",
                    )

    def _forget_doubtful_modes(self) -> None:
        """A template's gap, a unit or a script that was not followed may make a file executable."""
        has_unread_chmod = any("chmod" in content.text for content in self._written.values())
        if self.execute_bits.is_in_doubt or self._data.has_gaps or has_unread_chmod:
            self.execute_bits.unrunnable.clear()
            for step in self.steps:
                if not step.commands:
                    step.effects[:] = [effect._replace(mode=None) for effect in step.effects]

    def _write_file(self, file: WrittenFile) -> None:
        mode = file.mode if self.config.is_for_cloud_init else None
        kind = "append" if file.appends else "write"
        self._add(BootStep([], [Effect(kind, file.path, Command((), file.span), file.content, mode=mode)]))
        if mode is not None and not mode & 0o111:
            self.execute_bits.lacking[file.path] = file.span

    def _mount(self, entries: list[Item]) -> None:
        for entry in entries:
            fields = [str(item.scalar) for item in entry.items[:4]]
            if len(fields) > 1 and entry.span and entry.items[1].kind == "string":
                self._add_to_fstab([*fields, *("", "", "auto", "defaults,nofail")[len(fields) :]], entry.span)

    def _swap(self, swap: Item | None) -> None:
        size = swap.get("size") if swap else None
        if swap and size and size.span and re.fullmatch(r"auto|[1-9][0-9.]*[BKMGT]?", str(size.scalar)):
            self._add_to_fstab([str(swap.value("filename") or "/swap.img"), "none", "swap", "sw"], size.span)

    def _add_to_fstab(self, fields: list[str], origin: Span) -> None:
        builder = Builder()
        builder.add(" ".join(fields) + "\n", origin, read_only)
        self._add(BootStep([], [Effect("append", "/etc/fstab", Command((), origin), builder.build())]))
