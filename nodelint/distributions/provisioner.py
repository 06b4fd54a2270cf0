"""The interface of a distribution: detect, predict, launch and place, each with a default."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING

from nodelint.core.edits import Edit
from nodelint.core.errors import Unwritable
from nodelint.core.limits import USER_DATA_SIZE
from nodelint.core.paths import is_below
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.source import File, Span
from nodelint.core.words import Launch, Word
from nodelint.distributions.boot import stock
from nodelint.distributions.boot.prediction import Prediction
from nodelint.distributions.boot.scripts import Scripts, scripts_of
from nodelint.models.distributions import CONTAINERD_CONFIG, GENERIC, Generated
from nodelint.models.node import Node
from nodelint.models.provisioning import Cluster
from nodelint.roots import installed, system
from nodelint.roots.root import Recording
from nodelint.roots.tree import Changes, Tree

if TYPE_CHECKING:
    from nodelint.distributions.boot.cloud_init import BootStep
    from nodelint.distributions.boot.default_config import History
    from nodelint.distributions.boot.first_boot import FirstBoot
    from nodelint.distributions.boot.user_data import UserData
    from nodelint.distributions.boot.ways import Way
    from nodelint.distributions.rewrite import Rewrite
    from nodelint.formats.shell.effects import Effect
    from nodelint.formats.shell.script import Command
    from nodelint.models.runtimes.containerd.handlers import Handler

_CLOUD_INIT_COPY = "/var/lib/cloud/instance/user-data.txt"
_KUBELET_CONFIG = r"""(?m)^(?:kind|[ {]{0,4}"kind"): *["']?KubeletConfiguration\b"""


class Fit(IntEnum):
    """How plainly user data is written for a distribution."""

    NONE = 0
    LIKELY = 1  # it touches the distribution's files or tools
    CERTAIN = 2  # it calls or configures the distribution's bootstrapper


class Placed(NamedTuple):
    edits: Sequence[Edit]  # to what the generated files are made from
    advice: Sequence[str]  # on what a person must change besides
    left: Sequence[Rewrite]  # those that have no lasting place on the node


class LostEdit(NamedTuple):
    """A change that user data makes to a generated file, and that the bootstrapper then undoes."""

    path: str
    generated: Generated
    span: Span
    when: str
    snippet: str = ""  # the same change in its lasting place, where the script spells it out


class Provisioner:
    """One way of building a node, applied to one node. By itself it stands for a node of no known distribution.

    A subclass sets `distribution`, and overrides what that record cannot say.
    """

    distribution = GENERIC
    telling_paths: tuple[str, ...] = ()  # user data that writes below one of these is for this distribution
    writes_at_first_boot = False  # so the files of an image are predicted even without user data

    def __init__(self, node: Node, given: Sequence[UserData] = (), prediction: Prediction | None = None) -> None:
        self.node = node
        self.given = given  # the user data among the FILEs
        self.prediction = prediction or Prediction()  # what the node's tree holds already

    # Detect

    @classmethod
    def is_installed(cls, root: Tree) -> bool:
        markers = cls.distribution.markers
        if (markers and not any(map(root.exists, markers))) or any(map(root.exists, cls.distribution.ruled_out_by)):
            return False
        return all(system.os_release(root).get(name) == value for name, value in cls.distribution.os_release)

    @classmethod
    def fit(cls, user_data: Sequence[UserData], scripts: Scripts) -> Fit:
        return Fit.LIKELY if any(is_below(one.path, cls.telling_paths) for one in scripts.effects) else Fit.NONE

    # Predict

    def predict(self) -> Prediction | None:
        """None where the files on disk are all there is to know: on a booted node they beat a prediction."""
        is_to_boot = self.writes_at_first_boot and self.is_image and not self.node.options.live
        if not (self.has_given_user_data or is_to_boot):
            return None
        boot = self.start_boot()
        self.run_boot(boot)
        for path, where in boot.unknown_changes.items():
            self.node.skip(path, f"{where.locate()} changes it in a way that cannot be known before the boot")
        if self._takes_branches and (command := self.scripts.setup.unfollowed_branch):
            self.node.skip(str(command.span.locate()), "this branch is beyond the few that are followed")
        return Prediction(self._stock, boot)

    def run_boot(self, boot: FirstBoot) -> None:
        """Runs the user data and the bootstrapper, in the order in which the node will."""
        boot.run(self.first_boot_steps)
        if self.distribution is GENERIC and not self.node.has_root:
            boot.presuppose_kubelet()
        history = boot.history(CONTAINERD_CONFIG)
        if history and history.kind == "packaged" and not self.joins_with_config(history):
            boot.doubt(CONTAINERD_CONFIG, history.first.span)

    def joins_with_config(self, history: History) -> bool:
        """Whether the node is seen to join with containerd's config as it is. Else another script may write one."""
        return False

    def read_input(self, path: str) -> File | None:
        """A file that the distribution makes a daemon's config or arguments from. Its encoding is not carried over."""
        file = self.node.tree.read(path)
        if file and file.mark:
            self.node.skip(path, "it starts with a byte order mark, and what the daemon makes of that is not checked")
        return file

    def start_boot(self) -> FirstBoot:
        from nodelint.distributions.boot.first_boot import FirstBoot

        return FirstBoot(self.image, self.scripts.setup, self.way)

    @property
    def _takes_branches(self) -> bool:
        """An install script is often one large branch. On a ready-made image, a branch's work stays unknown."""
        return self.has_given_user_data and not self.distribution.has_stock_image

    @property
    def way_count(self) -> int:
        return len(self.scripts.setup.ways) if self._takes_branches else 1

    @property
    def way(self) -> Way | None:
        """The branches of the scripts that this node is taken to run."""
        if not self._takes_branches:
            return None
        return self.scripts.setup.ways[min(self.node.options.script_way, self.way_count - 1)]

    def after(self, prediction: Prediction) -> Node:
        """The next stage of the node: with a prediction laid over its files."""
        provision = partial(type(self), given=self.given, prediction=prediction)
        return self.node.next_stage(prediction.changes, provision)

    @cached_property
    def image(self) -> Node:
        """The node before anything has run."""
        return self.after(Prediction(self._stock)) if self._stock else self.node

    @cached_property
    def _stock(self) -> Changes:
        files = {} if self.node.has_root else stock.image(self.distribution.name)
        return {path: entry for path, entry in files.items() if not self.node.tree.exists(path)}

    @property
    def first_boot_steps(self) -> list[BootStep]:
        """What the scripts in cloud-init's copy did is on the disk already."""
        return self.scripts.steps if self.has_given_user_data else []

    def lost_edit(self, step: BootStep, effect: Effect, generated: Generated) -> LostEdit | None:
        """What becomes of a script's change to a generated file; None if it stays."""
        return None

    def has_broken_source(self, path: str) -> bool:
        """Whether a file is generated from a source with a fault that is reported by itself."""
        return False

    # Launch

    def own_launch(self, program: str) -> Launch | None:
        """How a daemon is started, where its unit alone does not tell."""
        is_pending = program in self.distribution.unconfigured and not self._is_configured
        if command := dict(self.distribution.commands).get(program):
            path, *words = command.split()
            return Launch(path, [Word.implied(word) for word in words], complete=False, pending=is_pending)
        launch = self.node.systemd.launch(f"{program}.service") if is_pending else None
        return launch._replace(pending=True) if launch else None

    def launch(self, program: str, unit: Launch | None) -> Launch | None:
        """Allows for what FILEs alone cannot show, and starts a daemon of which only the config is there."""
        node = self.node
        if node.base.recording:
            unit = as_recorded(node.base.recording, program, unit)
        elif unit and node.base.is_excerpt:
            unit = unit._replace(complete=False)  # A drop-in may not have been packed.
        is_scripted = self.has_given_user_data and program == "kubelet"
        launch = (self.scripts.setup.kubelet_in_container if is_scripted else None) or self.own_launch(program) or unit
        is_presupposed = self.prediction.boot and self.prediction.boot.presupposes_kubelet
        # A unit with no argument at all is kubeadm's, whose drop-in may come from anywhere.
        is_partial = is_scripted and launch and (is_presupposed or not launch.words)
        if launch and (node.has_root or node.is_windows or (self.given and not is_partial)):
            return launch
        config = (self._written_kubelet_config() if is_scripted else None) or default_config(node, program)
        has_config = config is not None and node.tree.is_file(config)
        implied = [Word.implied(f"--config={config}")] if has_config else []
        if launch is None:
            return Launch(program, implied, complete=False) if has_config else None
        # containerd reads its default config unasked, but the kubelet does not.
        is_named = program != "kubelet" or any(word.text.partition("=")[0] == "--config" for word in launch.words)
        return launch._replace(words=launch.words if is_named else [*implied, *launch.words], complete=False)

    def _written_kubelet_config(self) -> str | None:
        """An unknown image has a unit of its own, which reads the config wherever the user data puts it."""
        files = self.prediction.changes if self.distribution is GENERIC else {}
        texts = {path: entry.file.text for path, entry in files.items() if entry and entry.file}
        found = (path for path, text in texts.items() if re.search(_KUBELET_CONFIG, text) and "kubeadm.k8s" not in text)
        return next((path for path in found if not re.search(r"\.d/|patch", path)), None)

    def program_path(self, program: str) -> str:
        """It tells the daemon's version, so a distribution whose `own_launch` asks for that must override this."""
        launch = self.node.launch(program)
        return launch.program if launch else ""

    def installed(self, program: str) -> Release | None:
        node = self.node
        launch = None if node.is_windows else node.systemd.launch(f"{program}.service")
        if launch and launch.host_folders is not None:
            return Release.parse(program, launch.image.partition("@")[0].rpartition(":")[2])
        found = installed.detect(
            node.base, program, self.program_path(program) if node.has_root else "", node.options.live
        )
        if found is None and self.has_given_user_data:
            return self.scripts.setup.releases.get(program)
        if found is None and node.is_windows:
            return Release.parse(program, node.windows.stated_version(program))
        return found

    # Place

    def place(self, rewrites: Sequence[Rewrite]) -> Placed:
        """Turns changes to generated files into changes to what they are made from."""
        edits: list[Edit] = []
        left = []
        for rewrite in rewrites:
            try:
                found = None if rewrite.is_predicted else self.in_source(rewrite)
            except Unwritable:
                found = None
            if found is None:
                left.append(rewrite)
            else:
                edits += found
        return Placed(edits, [], left)

    def in_source(self, rewrite: Rewrite) -> list[Edit] | None:
        """The same change to the file on the node that this one is made from, if there is one. Raises Unwritable."""
        generated = self.generated(rewrite.path)
        source = self.node.tree.read(generated.copied_from) if generated and generated.copied_from else None
        return rewrite.repeated_in(source) if source else None

    # What the models and the rules ask

    @property
    def given_user_data_files(self) -> list[File]:
        return [data.file for data in self.given]

    @cached_property
    def has_given_user_data(self) -> bool:
        is_given = any(not data.file.path.startswith("/var/lib/cloud/") for data in self.given)
        return is_given and not self.node.is_windows

    @cached_property
    def user_data(self) -> Sequence[UserData]:
        """The FILEs; else cloud-init's copy, where a bootstrapper that nodelint knows depends on it."""
        if self.given or not self.node.has_root or not self.distribution.bootstrapper:
            return self.given
        file = self.node.base.read(_CLOUD_INIT_COPY, USER_DATA_SIZE)
        if file is None:
            return []
        from nodelint.distributions.boot import user_data

        return [user_data.read(file)]

    @cached_property
    def scripts(self) -> Scripts:
        scripts = scripts_of(*self.user_data)
        for skipped in scripts.skipped:
            self.node.skip(*skipped)
        return scripts

    @property
    def migrates_containerd_config(self) -> bool:
        return False

    @property
    def default_config_history(self) -> History | None:
        """Where a script makes containerd's config from the default one."""
        boot = self.prediction.boot
        return boot.history(self.node.containerd.files[0]) if boot and self.node.launch("containerd") else None

    @property
    def runtime_left_on_cgroupfs(self) -> Handler | None:
        """The runc runtime of such a config, where SystemdCgroup is off as it was."""
        runtime = self.node.containerd.runtimes.get("runc") if self.default_config_history else None
        if runtime is None or runtime.systemd_cgroup.value:
            return None
        # A misspelt key leaves it unknown where the config imports a directory that is out of sight.
        is_misspelt = (*runtime.path, "options", "SystemdCgroup") in self.node.containerd.lost
        return runtime if runtime.systemd_cgroup.known or is_misspelt else None

    def may_be_changed_after(self, command: Command) -> bool:
        """Whether a script that was not read runs between this command and the join."""
        return self.scripts.setup.runs_unread_script(command, self.way)

    @property
    def cluster(self) -> Cluster:
        return Cluster()

    def first_boot_commands(self, only_final: bool = False) -> list[Command]:
        return [one for step in self.first_boot_steps if not (only_final and step.every_boot) for one in step.commands]

    def installs(self, product: str) -> bool:
        return self.has_given_user_data and bool(self.scripts.setup.installs_of(product, way=self.way))

    def user_data_mentions(self, *words: str) -> bool:
        texts = [part.body.text for data in self.user_data for part in data.parts]
        texts += [effect.content.text for effect in self.scripts.effects if effect.content]
        return any(word.lower() in text for text in map(str.lower, texts) for word in words)

    @cached_property
    def joined(self) -> bool:
        is_new = self.node.options.image or self.has_given_user_data
        return not is_new and (not self.distribution.joined_markers or self._is_configured)

    @property
    def is_image(self) -> bool:
        """Whether the root's files are a build's work, and no bootstrapper's."""
        return self.node.options.image or not self._is_configured

    @property
    def _is_configured(self) -> bool:
        """An excerpt is of a node that has booted, so nothing is predicted for the files that it leaves out."""
        tree, markers = self.node.base, self.distribution.joined_markers
        return any(map(tree.exists, markers)) or (tree.is_excerpt and not all(map(tree.lacks, markers)))

    def generated(self, path: str) -> Generated | None:
        return next((files for files in self.distribution.generated if is_below(path, files.paths)), None)

    def will_write(self, path: str) -> bool:
        if self.joined:
            return False
        boot, tree = self.prediction.boot, self.node.tree
        if boot and tree.resolve(path) in boot.uncertain:
            return True
        if tree.is_file(path):
            return False
        if boot and self.has_given_user_data:
            is_installed = self.scripts.installs_software and not path.endswith((".toml", ".yaml", ".json", ".conf"))
            if is_installed or is_below(tree.resolve(path), boot.filled):
                return True
        return self.generated(path) is not None or is_below(path, self.distribution.pending)


def provisioner_of(node: Node) -> Provisioner:
    """The models see it only as a `Provisioning`. The layers above them get all of it here."""
    if not isinstance(node.provisioning, Provisioner):
        raise TypeError("the node was not made by assemble()")
    return node.provisioning


def as_recorded(recording: Recording, program: str, unit: Launch | None) -> Launch | None:
    """Fills in what a support bundle lacks of a daemon's unit or environment files."""
    if unit and all(word.known for word in unit.words):
        return unit
    if running := recording.running(program):
        return unit._replace(words=running.words, add_words=None) if unit else running
    usual = [Word.implied(word) for word in recording.usual_arguments(program)]
    if not usual:
        return unit
    launch = unit or Launch(program)
    return launch._replace(words=[*usual, *(word for word in launch.words if word.known)], complete=False)


def default_config(node: Node, program: str) -> str | None:
    """Where a daemon's config is taken to be when nothing names it."""
    folder = "/Program Files" if node.is_windows else "/etc"
    return {"containerd": f"{folder}/containerd/config.toml", "kubelet": "/var/lib/kubelet/config.yaml"}.get(program)
