"""Puts Holdover's hook into a harness's settings file, and takes it out again.

No copy of the file is kept, since it may hold keys. A receipt notes only which containers were there and empty,
which is all that `without_hooks` needs to give back the same bytes.
"""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from holdover.errors import HoldoverError
from holdover.harnesses import jsontext
from holdover.harnesses.base import object_at, text_at
from holdover.hook import run

_SIGNATURE = "holdover/hook/run.py"
_NEW_FILE = "{}\n"


@dataclass(slots=True)
class Receipt:
    created_file: bool = False
    blank_file: str | None = None
    """The white space that was all the file held."""
    were_empty: dict[str, str] = field(default_factory=dict)
    """The white space in each container that was empty, by its path."""

    def restored(self, text: str) -> str | None:
        """For a text from which all of Holdover's has been taken. None if the file was only ever ours."""
        return self.blank_file if text == _NEW_FILE and (self.created_file or self.blank_file is not None) else text


def hook_command(harness: str, home: Path | None) -> str:
    """Exits 0 even once Holdover is deleted: Python's exit status 2 for a missing script would block every prompt."""
    words = [sys.executable, "-S", "-I", run.__file__, harness, *([str(home)] if home else [])]
    return f"{shlex.join(words)} 2>/dev/null || true"


def read_json(path: Path) -> str | None:
    """The file's text, or None if there is no file."""
    try:
        parse(text := path.read_bytes().decode())
    except FileNotFoundError:
        return None
    except (OSError, ValueError, RecursionError) as error:
        raise HoldoverError(
            f"{path} cannot be read as JSON: {error}. It was left untouched; fix it and try again."
        ) from error
    return text


def read_settings(path: Path) -> str | None:
    """The text of a settings file that hooks can be put in, or None if there is no file."""
    settings = parse((text := read_json(path)) or "")
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(groups, list) for groups in hooks.values()):
        raise HoldoverError(
            f'{path} is not an object whose "hooks" holds a list for each event. It was left untouched.'
        )
    return text


def parse(text: str) -> Any:
    return json.loads(text.lstrip("\ufeff").strip() or "{}")


def write_settings(path: Path, text: str | None) -> None:
    """Atomic. Keeps the file's mode, and a link stays a link. None removes the file."""
    path = path.resolve()
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        if text is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(0o600)
        with partial.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            partial.chmod(path.stat().st_mode & 0o7777)
        partial.replace(path)
    except OSError as error:
        if partial.exists():
            partial.unlink()
        raise HoldoverError(f"could not write {path}: {error.strerror}. It is unchanged.") from error


def installed_commands(text: str | None) -> dict[str, list[str]]:
    """Holdover's commands, by event."""
    found: dict[str, list[str]] = {}
    for event, _, _, command in _ours(text or ""):
        found.setdefault(event, []).append(command)
    return found


def prepared(text: str | None, key: str) -> tuple[str, Receipt]:
    """The text with an object under `key`, and what it takes to undo that."""
    receipt = Receipt(created_file=text is None)
    if text is None or not text.lstrip("\ufeff").strip():
        receipt.blank_file, text = text, _NEW_FILE
    settings = parse(text)
    inner = settings.get(key)
    containers = [([], settings), ([key], inner), *(([key, name], found) for name, found in (inner or {}).items())]
    for path, found in containers:
        if found in ({}, []):
            receipt.were_empty["/".join(path)] = jsontext.inside(text, path)
    return jsontext.append(text, [], key, {}) if inner is None else text, receipt


def with_hooks(text: str | None, command: str, timeouts: Mapping[str, int]) -> tuple[str, Receipt]:
    """For a text that has none of Holdover's hooks."""
    text, receipt = prepared(text, "hooks")
    hooks = parse(text)["hooks"]
    for event, timeout in timeouts.items():
        group = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
        if event in hooks:
            text = jsontext.append(text, ["hooks", event], None, group)
        else:
            text = jsontext.append(text, ["hooks"], event, [group])
    return text, receipt


def without_hooks(text: str | None, receipt: Receipt) -> str | None:
    """Whatever else was changed in the meantime stays. None if the file was only ever ours."""
    if text is None or not installed_commands(text):
        return text
    while found := next(_ours(text), None):
        event, group, index, _ = found
        hooks = parse(text)["hooks"]
        path: list[str | int] = ["hooks", event, group, "hooks", index]
        # Take away each container that held nothing else, unless it was there before.
        if len(hooks[event][group]["hooks"]) == 1:
            path = path[:3]
            if len(hooks[event]) == 1 and f"hooks/{event}" not in receipt.were_empty:
                path = path[:1] if len(hooks) == 1 and "hooks" not in receipt.were_empty else path[:2]
        text = jsontext.remove(text, path, receipt.were_empty.get("/".join(map(str, path[:-1])), ""))
    return receipt.restored(text)


def _ours(text: str) -> Iterator[tuple[str, int, int, str]]:
    for event, groups in object_at(parse(text), "hooks").items():
        for group_index, group in enumerate(groups):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for index, hook in enumerate(hooks if isinstance(hooks, list) else []):
                if _SIGNATURE in (command := text_at(hook, "command")):
                    yield event, group_index, index, command
