"""Edits to units that go where they last: under /etc, never into a vendor's file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from nodelint.core.edits import Edit, MakeLink, Manual, Splice, WriteFile, by_file
from nodelint.core.layers import Predicted
from nodelint.core.source import File, encode_text
from nodelint.formats import unit as unit_file
from nodelint.models.systemd import commands, names
from nodelint.models.systemd.search import LOCAL, VENDOR, is_vendors, merged
from nodelint.models.systemd.units import Units

_CLEARED_BY_AN_EMPTY_VALUE = (*commands.KEYS, "Environment", "EnvironmentFile")


def drop_in(units: Units, unit: str, name: str, text: str) -> list[Edit]:
    """A new drop-in. It takes another name rather than replace or shadow a file that is there."""
    stem, own = name.removesuffix(".conf"), units[unit].name
    taken = {path.rpartition("/")[2] for path in merged(units.tree, units.search.subfolders(own, ".d"))}
    candidates = (f"{stem}.conf" if number == 1 else f"{stem}_{number}.conf" for number in count(1))
    free = next(candidate for candidate in candidates if candidate not in taken)
    return [WriteFile(f"{LOCAL}/{own}.d/{free}", encode_text(text))]


def enable(units: Units, name: str) -> list[Edit]:
    """The links that `systemctl enable` makes."""
    unit = units[name]
    if unit.path is None or not unit.can_start:
        return [Manual(f"systemctl enable {name}")]
    folders = [f"{owner}.wants" for owner in unit.words("WantedBy", "Install") if names.is_valid(owner)]
    folders += [f"{owner}.requires" for owner in unit.words("RequiredBy", "Install") if names.is_valid(owner)]
    links = [f"{LOCAL}/{folder}/{unit.name}" for folder in folders or ["multi-user.target.wants"]]
    links += [f"{LOCAL}/{alias}" for alias in unit.words("Alias", "Install") if names.is_valid(alias)]
    return [MakeLink(link, unit.path) for link in links if units.tree.entry(link, follow=False) is None]


def off_vendor_files(units: Units, edits: Sequence[Edit]) -> list[Edit]:
    """The edits, with those to a vendor's unit files turned into overrides. Raises Unwritable."""
    vendor = [edit for edit in edits if isinstance(edit, Splice) and _is_in_vendor_file(edit)]
    others = [edit for edit in edits if not (isinstance(edit, Splice) and _is_in_vendor_file(edit))]
    for file, splices in by_file(vendor).items():
        changed, name = file.encode(file.spliced(splices)), _name_below_vendor(file)
        if "/" in name:  # a drop-in: one of the same name under /etc takes its place
            others.append(WriteFile(f"{LOCAL}/{name}", changed))
        else:
            text = "".join(f"{line}\n" for line in _overrides(file, File(file.path, changed)))
            others += drop_in(units, name, "00-nodelint", text)
    return others


def shadow_notes(edits: Sequence[Edit]) -> Iterator[str]:
    """What the owner must know of each vendor's drop-in that `off_vendor_files` copies."""
    files = (edit.span.file for edit in edits if isinstance(edit, Splice) and _is_in_vendor_file(edit))
    for file in dict.fromkeys(filter(None, files)):
        if "/" in (name := _name_below_vendor(file)):
            yield f"{LOCAL}/{name} now shadows the vendor's {file.path}, so package updates to that no longer count."


def _is_in_vendor_file(splice: Splice) -> bool:
    file = splice.span.file
    return file is not None and is_vendors(file.path) and not isinstance(file, Predicted)


def _name_below_vendor(file: File) -> str:
    return next((file.path[len(folder) + 1 :] for folder in VENDOR if file.path.startswith(f"{folder}/")), "")


def _overrides(old: File, new: File) -> Iterator[str]:
    """The lines of a drop-in that makes the old unit file act as the new one."""
    before, after = _by_key(old), _by_key(new)
    last_section = None
    for section, key in {**after, **before}:
        lines = after.get((section, key), [])
        if lines != before.get((section, key)):
            if section != last_section:
                yield f"[{(last_section := section)}]"
            if key in _CLEARED_BY_AN_EMPTY_VALUE:
                yield f"{key}="
            yield from lines


def _by_key(file: File) -> dict[tuple[str, str], list[str]]:
    found: dict[tuple[str, str], list[str]] = {}
    for directive in unit_file.parse(file).directives:
        found.setdefault((directive.section, directive.key), []).append(directive.span.text)
    return found
