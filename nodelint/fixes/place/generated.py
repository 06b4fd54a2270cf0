"""Takes edits of a generated or predicted file to what that file is made from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from nodelint.core.edits import Edit, Manual, Remove, Rename, Splice, WriteFile, by_file, by_layer
from nodelint.core.errors import Unwritable
from nodelint.core.findings import Fix
from nodelint.core.layers import Predicted, Shared
from nodelint.core.source import File
from nodelint.distributions.provisioner import Provisioner, provisioner_of
from nodelint.distributions.rewrite import Rewrite
from nodelint.models.distributions import Generated
from nodelint.models.node import Node


def in_sources(node: Node, fix: Fix) -> Fix:
    """Where that cannot be done, the fix is marked as not lasting, with advice. Raises Unwritable."""
    provisioner = provisioner_of(node)
    edits: list[Edit] = []
    advice: list[str] = []
    rewrites = [Rewrite(file, own) for file, own in by_file(e for e in fix.edits if isinstance(e, Splice)).items()]
    for edit in (edit for edit in fix.edits if not isinstance(edit, Splice)):
        generated = None if isinstance(edit, Manual) else provisioner.generated(edit.path)
        if generated and isinstance(edit, WriteFile):
            rewrites.append(Rewrite.of_whole(node.tree, edit))
            continue
        edits.append(edit)
        if generated and isinstance(edit, (Remove, Rename)):
            advice.append(_advice(edit.path, generated, ""))
    pending = []
    for rewrite in rewrites:
        if origins := _origins(rewrite):
            edits += origins
        elif rewrite.is_predicted or provisioner.generated(rewrite.path):
            pending.append(rewrite)
        else:
            edits += rewrite.edits
    if pending:
        more_edits, more_advice = _place_generated(provisioner, pending)
        edits += more_edits
        advice += more_advice
    advice += [text for rewrite in rewrites if not rewrite.is_predicted for text in _undone_at_boot(node, rewrite)]
    return fix._replace(
        shared_text=_shared_text(fix.edits) or _shared_text(edits),
        edits=_sparing_copies(node, fix, edits),
        lasting=fix.lasting and not advice,
        advice="\n".join(advice),
    )


def _shared_text(edits: Sequence[Edit]) -> str:
    """Found here, since an edit loses its layers once it is carried to its file."""
    splices = [edit for edit in edits if isinstance(edit, Splice)]
    layers = [layer.source for splice in splices for layer in splice.span.layers]
    with suppress(Unwritable):
        # A splice over several pieces shows only in the first, but changes them all.
        for layer, _ in by_layer(splices, through_predictions=True):
            layers.append(layer)
    return next((layer.what for layer in layers if isinstance(layer, Shared)), "")


def _undone_at_boot(node: Node, rewrite: Rewrite) -> Iterator[str]:
    """Advice for each unit, and each script of the user data, that writes the file at every boot."""
    units = [one.span for one in node.systemd.writes(rewrite.path) if one.span and not one.only_touches]
    steps = [step for step in provisioner_of(node).scripts.steps if step.every_boot]
    scripts = [effect.command.span for step in steps for effect in step.effects if effect.path == rewrite.path]
    for where in (*units, *scripts):
        yield f"{where.locate()} writes {rewrite.path} at every boot. Make the same change there:\n{rewrite.snippet}"


def _origins(rewrite: Rewrite) -> list[Splice]:
    """Of a predicted file, the same change to the text that it is made from; nothing if that cannot be made."""
    waiting = {rewrite.file: rewrite.splices} if rewrite.is_predicted else {}
    found: list[Splice] = []
    try:
        while waiting:
            file, splices = waiting.popitem()
            if isinstance(file, Predicted):
                for inner, own in by_file(file.write_back(splices)).items():
                    waiting[inner] = [*waiting.get(inner, ()), *own]
            else:
                found += splices
    except Unwritable:
        return []
    return found


def _place_generated(provisioner: Provisioner, rewrites: list[Rewrite]) -> tuple[list[Edit], list[str]]:
    """A file on disk is changed too, so that the fix counts before the bootstrapper runs again."""
    placed = provisioner.place(rewrites)
    edits = [*(edit for rewrite in rewrites if not rewrite.is_predicted for edit in rewrite.edits), *placed.edits]
    advice = list(placed.advice)
    for rewrite in placed.left:
        generated = provisioner.generated(rewrite.path)
        if generated and not rewrite.is_predicted:
            advice.append(_advice(rewrite.path, generated, rewrite.snippet))
        else:
            where = generated.durable_place if generated else "the user data or the image"
            text = f"{rewrite.path} is yet to be written. Make this change in {where}:\n{rewrite.snippet}"
            edits.append(Manual(text))
    return edits, advice


def _advice(path: str, generated: Generated, snippet: str) -> str:
    text = f"{generated.writer} writes {path} {generated.when}. Make the same change in {generated.durable_place}"
    return f"{text}:\n{snippet}" if snippet else f"{text}."


def _sparing_copies(node: Node, fix: Fix, edits: Sequence[Edit]) -> Sequence[Edit]:
    """cloud-init's copy of the user data is a record, and nothing reads it again."""
    copies: list[File] = [data.file for data in provisioner_of(node).user_data if data.is_copy]
    if any(isinstance(edit, Splice) and edit.span.file in copies for edit in edits):
        return [Manual(f"{fix.title}, in the user data of the launch template; this file is only cloud-init's copy")]
    return edits
