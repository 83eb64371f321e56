"""Hides a forgotten text in a name, such as a path or a branch, and leaves the name's other parts."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from holdover.sessions import fingerprints
from holdover.workspace import Place

Holds = Callable[[str], bool]
"""Says whether a text holds what is forgotten."""

_MASK = re.compile(r"\[forgotten-[0-9a-f]{4}\]")
_MAX_PARTS = 64


@dataclass(frozen=True, slots=True)
class Masked:
    """A name with its forgotten parts replaced by masks."""

    name: str
    hidden: tuple[str, ...]
    """The runs of parts that were replaced."""


def masked(name: str, holds: Holds) -> Masked:
    """Replace each shortest run of the parts between slashes that holds the text."""
    rest, kept, hidden = name.split("/"), list[str](), list[str]()
    while run := _first_run(rest, holds):
        hidden.append("/".join(rest[run]))
        kept += [*rest[: run.start], _mask_of(hidden[-1])]
        rest = rest[run.stop :]
    return Masked("/".join(kept + rest), tuple(hidden))


def by_fingerprints(name: str, known: Sequence[str]) -> str:
    """Return the name with the texts that have these fingerprints masked."""
    return masked(name, lambda text: fingerprints.is_in(text, known)).name if known and name else name


def place_by_fingerprints(place: Place, known: Sequence[str]) -> Place:
    """Return the place as it may be stored. If its repository is masked, nothing else that tells of it is left."""
    workspace, repository, name = (
        by_fingerprints(each, known) for each in (place.workspace, place.repository, place.name)
    )
    remote = place.remote if by_fingerprints(place.remote, known) == place.remote else ""
    if repository != place.repository:
        return Place(workspace, repository, remote, name=name)
    return replace(place, workspace=workspace, remote=remote, name=name)


def is_masked(name: str) -> bool:
    return _MASK.search(name) is not None


def hidden_by(masked_name: str, name: str) -> list[str]:
    """Return the runs of parts of `name` that the masks in `masked_name` stand for."""
    masks, parts = set(_MASK.findall(masked_name)), name.split("/")[:_MAX_PARTS]
    runs = ("/".join(parts[start:end]) for end in range(1, len(parts) + 1) for start in range(end))
    return [run for run in runs if _mask_of(run) in masks] if masks else []


def _first_run(parts: list[str], holds: Holds) -> slice | None:
    """Return the first shortest run of parts that holds the text, if any."""

    def is_in(start: int, end: int) -> bool:
        return holds(_MASK.sub("", "/".join(parts[start:end])))

    if not parts or not is_in(0, len(parts)):
        return None
    end = bisect_left(range(len(parts)), True, lo=1, key=lambda end: is_in(0, end))
    start = bisect_left(range(end), True, lo=1, key=lambda start: not is_in(start, end)) - 1
    return slice(start, end)


def _mask_of(text: str) -> str:
    """Return the mask that stands for a text.

    Its few bits keep two folders apart, and are too few to give a name away.
    """
    return f"[forgotten-{zlib.crc32(text.encode(errors='replace')) & 0xFFFF:04x}]"
