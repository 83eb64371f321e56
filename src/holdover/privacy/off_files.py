"""Withholds the files of a project that is off from the tool calls of a session that runs somewhere else."""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from holdover.privacy.files import patched_files
from holdover.privacy.projects import ProjectRules

WITHHELD_AS_OFF = "[withheld: it is of a project that is switched off]"

_PLACE_FIELD = re.compile(r"(?i)(?:paths?|files?|filename|dir|directory|folder|cwd|root|glob|pattern|uri)$")
_SCRIPT_FIELDS = ("command", "cmd", "patch", "patchText", "input")
_SHELL_WORD = re.compile(r"""'([^'\n]{1,500})'|"([^"\n]{1,500})"|((?:\\ |[^\s'"`;&|<>()=,]){1,500})""")
_PLAIN_WORD = re.compile(r"""[^\s'"`;&|<>()=,]{1,500}""")
_CHANGES_FOLDER = re.compile(r"""(?:\bcd|\bpushd|\s-C) ["']?([^\s'"`;&|()]{1,500})""")
# How a search, a listing, `head` and a diff name the file that they are about to show.
_SHOWN_FILE = re.compile(r"(?m)^(?:diff --git a/|\+\+\+ b/|==> |File: )?([^\s:]{0,300}/[^\s:]{1,200})")


def touches_project_that_is_off(
    rules: ProjectRules, cwd: str, arguments: Any, output: Any, paths: tuple[str, ...] = ()
) -> bool:
    """True if a tool call names a file of a project that is off, or shows one as a search does."""
    if not rules.off:
        return False
    # In opt-in mode every other folder is off, and a look at one from a project that is on is part of the work there.
    rules = rules._replace(opt_in=False)

    @cache
    def is_off(path: str) -> bool:
        return not rules.records(path)

    given = [*paths, *_named_in(arguments)]
    folders = {
        cwd,
        *(_resolved(cwd, name) for script in _scripts(arguments) for name in _CHANGES_FOLDER.findall(script)),
    }
    if any(is_off(path) for folder in folders for name in set(given) if (path := _existing(folder, name))):
        return True
    shown = {os.path.dirname(name) for text in _strings(output) for name in _SHOWN_FILE.findall(text)}
    folders |= {path for name in _places(arguments) if (path := _resolved(cwd, name))}
    return any(is_off(path) for folder in folders for name in shown if (path := _existing(folder, name)))


def _named_in(arguments: Any) -> Iterator[str]:
    """Yield every word of a tool's arguments that may be a path."""
    yield from _places(arguments)
    for script in _scripts(arguments):
        yield from patched_files(script)
        yield from _PLAIN_WORD.findall(script)
        yield from ("".join(groups).replace("\\ ", " ") for groups in _SHELL_WORD.findall(script))


def _places(arguments: Any) -> list[str]:
    if not isinstance(arguments, dict):
        return []
    return [
        text.removeprefix("file://")
        for name, value in arguments.items()
        if _PLACE_FIELD.search(name)
        for text in _strings(value)
    ]


def _scripts(arguments: Any) -> list[str]:
    if not isinstance(arguments, dict):
        return []
    return [text for name in _SCRIPT_FIELDS for text in _strings(arguments.get(name))]


def _resolved(folder: str, name: str) -> str:
    """Return the absolute path that a name stands for, or "" if it has none."""
    name = re.sub(r"^\$\{?HOME\}?(?=/)", "~", name.replace("\0", ""))
    path = os.path.join(folder, os.path.expanduser(name))
    return os.path.normpath(path) if os.path.isabs(path) else ""


def _existing(folder: str, name: str) -> str:
    """Return the path as `_resolved` does, or "" for a bare word that names no file."""
    path = _resolved(folder, name)
    return path if "/" in name or os.path.lexists(path) else ""


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
