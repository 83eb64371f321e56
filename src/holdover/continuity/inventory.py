"""The brief's lists: the files and commands that the agent is most likely to go back to, as many as fit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from holdover.continuity import shell
from holdover.continuity.quoting import inert, relative
from holdover.continuity.state import WorkingState

_CHANGED, _READ, _COMMANDS = "Files changed", "Files read", "Commands that worked"
# An agent goes back more to what it changed and to its checks, and seldom repeats a `git commit` or an `rm`.
_CHANGED_BOOST = 2.0
_CHECK_BOOST = 1.5
_ONE_OFF_BOOST = 0.1
_CONSIDERED = 80


@dataclass(frozen=True, slots=True)
class _Item:
    list: str
    text: str
    score: float
    path: str = ""


class Inventory:
    def __init__(self, state: WorkingState, roots: tuple[str, ...], is_gone: Callable[[str], bool]) -> None:
        self._is_gone = cache(is_gone)
        items = []
        for path, use in state.files.items():
            score = use.score(state.calls) * (_CHANGED_BOOST if use.changed else 1)
            items.append(_Item(_CHANGED if use.changed else _READ, relative(path, roots), score, path))
        failing = {failure.key for failure in state.failures}
        for key, use in state.commands.items():
            if use.command and key not in failing:
                boost = _CHECK_BOOST if shell.checks_in(key) else _ONE_OFF_BOOST if shell.is_one_off(key) else 1
                where = f" (in {relative(use.cwd, roots)})" if use.cwd and use.cwd not in roots else ""
                items.append(_Item(_COMMANDS, f"`{inert(use.command)}`{where}", use.score(state.calls) * boost))
        # What takes more room has to be worth more.
        self._items = sorted(items, key=lambda item: -item.score / (_cost(item) + 20))[:_CONSIDERED]

    def lines(self, room: int, elsewhere: str = "") -> list[str]:
        """`elsewhere` is the rest of the brief, whose commands are not repeated."""
        items = [item for item in self._items if item.path or item.text not in elsewhere]
        if (
            sum(len(item.text) for item in items) < room
            and _size(whole := self._layout(items, fold_folders=False)) <= room
        ):
            return whole
        chosen: list[_Item] = []
        lines: list[str] = []
        for item in items:
            if _size(lines) + _cost(item) <= room:
                trial = self._layout([*chosen, item], fold_folders=True)
                if _size(trial) <= room:
                    chosen, lines = [*chosen, item], trial
        return lines

    def _layout(self, items: list[_Item], *, fold_folders: bool) -> list[str]:
        lines = []
        for name in (_CHANGED, _READ, _COMMANDS):
            ranked = sorted((item for item in items if item.list == name), key=lambda item: -item.score)
            texts = [item.text + (" (gone)" if item.path and self._is_gone(item.path) else "") for item in ranked]
            folder = _shared_folder(texts) if fold_folders and name != _COMMANDS else ""
            if folder:
                lines.append(
                    f"{name}, under {folder}: {', '.join(t[len(folder) :] for t in texts if t.startswith(folder))}"
                )
                texts = [text for text in texts if not text.startswith(folder)]
            if texts:
                lines.append(f"{name}: {', '.join(texts)}")
        return lines


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def _cost(item: _Item) -> int:
    return len("/".join(item.text.rsplit("/", 2)[-2:]) if item.path else item.text)


def _shared_folder(paths: list[str]) -> str:
    """The folder that saves the most by being named once. Each file still shows its own folder's name."""
    counts: dict[str, int] = {}
    for path in paths:
        folder = ""
        for part in path.split("/")[:-2]:
            folder += part + "/"
            counts[folder] = counts.get(folder, 0) + 1
    saving, folder = max(((len(folder) * (count - 1), folder) for folder, count in counts.items()), default=(0, ""))
    return folder if saving > 30 else ""
