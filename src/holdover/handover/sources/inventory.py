"""The brief's lists: the files and commands that the agent is most likely to go back to, as many as fit.

A fixed score says which are worth a mention, and how much room the lists may take. `reuse` says which get that room.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain

from holdover.analysis.commands import purpose
from holdover.analysis.commands.checks import checks_in
from holdover.analysis.commands.parse import normalize_command
from holdover.handover.sources import reuse
from holdover.state.fold import WorkingState
from holdover.text.quoting import escape, length, relative

_CHANGED, _READ, _COMMANDS = "Files changed", "Files read", "Commands that worked"
# An agent goes back more to what it changed and to its checks, and seldom repeats a `git commit` or an `rm`.
_CHANGED_BOOST = 2.0
_CHECK_BOOST = 1.5
_ONE_OFF_BOOST = 0.1
# How the project is built and tested stays worth knowing.
_CHECK_FLOOR = 0.3
_VARIANT_DECAY = 0.6
_ESSENTIAL = 0.15
_TRIVIAL = 0.02
_CONSIDERED = 80
_TOP_UPS = 6
_FILES_LINE = re.compile(rf"(?m)^(?:{_CHANGED}|{_READ})(?:, under (.+?/))?: (.+)")
_COMMANDS_LINE = re.compile(rf"(?m)^{_COMMANDS}: (.+)")
# The last alternative takes the rest of a line that has no further command, so that it is read only once.
_COMMAND = re.compile(r"`(.+?)`(?: \(in [^`]*\))?(?:, (?=`)|$)|`.*")


@dataclass(frozen=True, slots=True)
class Listed:
    files: frozenset[str]
    commands: frozenset[str]
    roots: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.files) + len(self.commands)

    def has_file(self, path: str) -> bool:
        return relative(path, self.roots) in self.files


def listed_in(brief: str, roots: tuple[str, ...]) -> Listed:
    """Reads the lists back out of a brief."""
    files = (
        folder + name.removesuffix(" (gone)")
        for folder, line in _FILES_LINE.findall(brief)
        for name in line.split(", ")
    )
    quoted = (each for line in _COMMANDS_LINE.findall(brief) for each in _COMMAND.findall(line))
    commands = (normalize_command(each) for each in quoted if each)
    return Listed(frozenset(files), frozenset(commands), roots)


class Item:
    __slots__ = ("chance", "cost", "features", "key", "list", "path", "score", "text", "worth")

    def __init__(self, of_list: str, text: str, score: float, key: str, features: tuple[float, ...]) -> None:
        """`key` is the file's or the command's in the working state."""
        self.list, self.text, self.score, self.key = of_list, text, score, key
        self.path = "" if of_list == _COMMANDS else key
        self.cost = len("/".join(text.rsplit("/", 2)[-2:]) if self.path else text)
        """The least room that it can take."""
        self.worth = score * 40 / (self.cost + 20)
        """1 for a short item that was used once, just now. What takes more room has to be used more."""
        self.features, self.chance = features, reuse.chance(features)


def items_of(state: WorkingState, roots: tuple[str, ...]) -> list[Item]:
    items = []
    for path, use in state.files.items():
        score = use.rank(state.calls) * (_CHANGED_BOOST if use.changed else 1)
        features = reuse.features(score, use, state.calls)
        items.append(Item(_CHANGED if use.changed else _READ, relative(path, roots), score, path, features))
    failing = {failure.key for failure in state.failures}
    variants: Counter[str] = Counter()
    ranks = {key: use.rank(state.calls) for key, use in state.commands.items()}
    for key, use in sorted(state.commands.items(), key=lambda entry: -ranks[entry[0]]):
        if use.command and key not in failing:
            is_check = bool(checks_in(key))
            score = max(ranks[key] * _CHECK_BOOST, _CHECK_FLOOR) if is_check else ranks[key]
            if use.count == 1:
                # Ten commands that differ only in an id say no more than one does.
                score *= _VARIANT_DECAY ** variants[family := purpose.family(key)]
                score *= _ONE_OFF_BOOST if purpose.is_one_off(key) else 1
                variants[family] += 1
            where = f" (in {relative(use.cwd, roots)})" if use.cwd and use.cwd not in roots else ""
            text = f"`{escape(use.command)}`{where}"
            features = reuse.features(score, use, state.calls, len(text), is_check=is_check)
            items.append(Item(_COMMANDS, text, score, key, features))
    return items


class Inventory:
    def __init__(self, items: list[Item], is_gone: Callable[[str], bool]) -> None:
        worthy = (item for item in items if item.path or item.worth > _TRIVIAL)
        self._items = sorted(worthy, key=lambda item: -item.chance / (item.cost + 20))[:_CONSIDERED]
        # Each list as it would be shown whole. Finding what fits takes dozens of layouts.
        self._lists: dict[str, dict[Item, str]] = {name: {} for name in (_CHANGED, _READ, _COMMANDS)}
        for item in sorted(self._items, key=lambda item: -item.score):
            self._lists[item.list][item] = item.text + (" (gone)" if item.path and is_gone(item.path) else "")

    def lines(self, room: int, elsewhere: str = "", *, essential: bool = False) -> list[str]:
        """`elsewhere` is the rest of the brief, whose commands are not repeated. `essential` leaves out fillers."""
        items = [item for item in self._items if item.path or item.text not in elsewhere]
        items = [item for item in items if item.worth > _ESSENTIAL] if essential else items
        if (
            sum(len(item.text) for item in items) < room
            and length(whole := self._layout(items, fold_folders=False)) <= room
        ):
            return whole

        def fits(chosen: list[Item]) -> bool:
            return length(self._layout(chosen, fold_folders=True)) <= room

        count = bisect_left(range(1, len(items) + 1), True, key=lambda count: not fits(items[:count]))
        chosen = items[:count]
        # What did not fit may have been long, and left room for the next few.
        for item in items[count + 1 : count + 1 + _TOP_UPS]:
            if fits([*chosen, item]):
                chosen.append(item)
        return self._layout(chosen, fold_folders=True)

    def _layout(self, items: list[Item], *, fold_folders: bool) -> list[str]:
        lines, chosen = [], set(items)
        for name, whole in self._lists.items():
            texts = [text for item, text in whole.items() if item in chosen]
            folder = _shared_folder(texts) if fold_folders and name != _COMMANDS else ""
            if folder:
                under = [text[len(folder) :] for text in texts if folder in _outer_folders(text)]
                lines.append(f"{name}, under {folder}: {', '.join(under)}")
                texts = [text for text in texts if folder not in _outer_folders(text)]
            if texts:
                lines.append(f"{name}: {', '.join(texts)}")
        return lines


def _shared_folder(paths: list[str]) -> str:
    """The folder that saves the most by being named once. Each file still shows its own folder's name."""
    counts = Counter(chain.from_iterable(map(_outer_folders, paths)))
    saving, folder = max(((len(folder) * (count - 1), folder) for folder, count in counts.items()), default=(0, ""))
    return folder if saving > 30 else ""


@lru_cache(2 * _CONSIDERED)
def _outer_folders(path: str) -> tuple[str, ...]:
    """`a/` and `a/b/` for `a/b/c/file`."""
    return tuple(accumulate(f"{part}/" for part in path.split("/")[:-2]))
