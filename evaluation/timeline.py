"""Reduces a transcript of Claude Code, Codex or pi to steps: what was said, and which files and commands were used."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evaluation.transcripts import Row, blocks_of, numbered_rows, text_of

_FILE_TOOLS = ("read", "edit", "write", "multiedit", "notebookedit")
_SHELL_TOOLS = ("bash", "exec_command", "shell", "shell_command")
_PAGERS = ("cat ", "sed -n ", "nl ", "head ", "tail ")
_HARNESS_OPENINGS = (
    "<task-notification",
    "<local-command",
    "<bash-std",
    "<system-reminder",
    "<environment_context",
    "<subagent_notification",
    "<turn_aborted",
    "<recommended_plugins",
    "<user_instructions",
    "[Request interrupted",
    "Caveat:",
    "Stop hook",
    "# AGENTS.md",
)
_ROUTINE = re.compile(r"(?:echo|find|gh|git|grep|ls|mkdir|pwd|rg|rm|sleep|wc)\b")
_LEADING_CD = re.compile(r"\Acd (\S+) ?(?:&&|;) ?")
_TRAILING_PAGER = re.compile(r"(?: ?\| ?(?:head|tail)(?: -n)?(?: -?\d+)?)+\Z")
_FILE_NAME = re.compile(r"[\w./@+][\w./@+-]*\.[A-Za-z]\w*")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Delete|Update) File: (.+?)(?:\\n|\n)")
_SCRIPTED_COMMAND = re.compile(r'\bcmd"?: ?("(?:\\.|[^\\"])*")(?:,\s*"?workdir"?: ?"([^"]*)")?')


@dataclass(frozen=True, order=True)
class Use:
    """A file, by its absolute path, or a command, without a leading `cd` and a trailing `head` or `tail`."""

    kind: Literal["file", "command"]
    name: str


@dataclass(frozen=True)
class Step:
    kind: Literal["prompt", "reply", "call", "compaction"]
    text: str = ""
    uses: tuple[Use, ...] = ()
    line: int = 0
    """The index of its line in the transcript."""


@dataclass(frozen=True)
class Timeline:
    key: str
    root: str
    steps: list[Step]


def read(lines: list[str]) -> Timeline:
    """Return the steps of a transcript, with its session's key and first folder."""
    rows = list(numbered_rows(lines))
    root = folder = ""
    steps = []
    for line, row in rows:
        place = row.get("payload", {}) if row.get("type") in ("session_meta", "turn_context") else row
        folder = place.get("cwd") or folder
        root = root or folder
        steps += [replace(step, line=line) for step in _steps_of(row, folder)]
    return Timeline(session_key(row for _, row in rows), root, steps)


def session_key(rows: Iterable[Row]) -> str:
    """Return the id that the harness gave the session, or "" if the rows have none."""
    for row in rows:
        if row.get("sessionId"):
            return str(row["sessionId"])
        if row.get("type") in ("session", "session_meta"):
            return str(row.get("payload", row).get("id", ""))
    return ""


def _steps_of(row: Row, folder: str) -> Iterator[Step]:
    kind = row.get("type")
    body = row.get("message") or row.get("payload") or {}
    if row.get("isCompactSummary"):
        yield Step("compaction", text_of(body["content"]))
    elif kind in ("compaction", "compacted"):
        yield Step("compaction", row.get("summary") or body.get("message") or "")
    elif kind not in ("user", "assistant", "message", "response_item") or row.get("isMeta"):
        return
    elif body.get("role") in ("user", "assistant"):
        yield from _steps_of_message(body, folder)
    elif body.get("type") == "function_call":
        try:
            arguments = json.loads(body["arguments"])
        except ValueError:
            arguments = {}
        yield Step("call", uses=_uses_of_tool(body["name"], arguments, folder))
    elif body.get("type") == "custom_tool_call":
        yield Step("call", uses=tuple(_uses_of_script(body["name"], body["input"], folder)))


def _steps_of_message(message: Row, folder: str) -> Iterator[Step]:
    text = text_of(message.get("content"))
    if text.strip() and message["role"] == "assistant":
        yield Step("reply", text)
    elif text.strip() and not text.lstrip().startswith(_HARNESS_OPENINGS):
        yield Step("prompt", text)
    for call in blocks_of(message.get("content"), "tool_use", "toolCall"):
        yield Step("call", uses=_uses_of_tool(call["name"], call.get("input") or call.get("arguments") or {}, folder))


def _uses_of_tool(tool: str, arguments: Row, folder: str) -> tuple[Use, ...]:
    path = arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path")
    if tool.lower() in _FILE_TOOLS and path:
        return (Use("file", _resolve(folder, path)),)
    if tool.lower() in _SHELL_TOOLS:
        command = arguments.get("command") or arguments.get("cmd") or ""
        script = command[-1] if isinstance(command, list) else command
        return _uses_of_command(script, arguments.get("workdir") or folder)
    return ()


def _uses_of_script(tool: str, script: str, folder: str) -> Iterator[Use]:
    """Yield what is used by a patch of Codex's, or by the JavaScript with which its `exec` tool calls the others."""
    for path in _PATCHED_FILE.findall(script):
        yield Use("file", _resolve(folder, path))
    if tool == "exec":
        for literal, workdir in _SCRIPTED_COMMAND.findall(script):
            try:
                yield from _uses_of_command(json.loads(literal), workdir or folder)
            except ValueError:
                continue  # JavaScript has escapes that JSON lacks.


def _uses_of_command(script: str, folder: str) -> tuple[Use, ...]:
    """Return the files that a command only prints, or else the command itself, unless every agent knows it."""
    if cd := _LEADING_CD.match(script):
        folder = _resolve(folder, cd[1].strip("\"'"))
    command = _TRAILING_PAGER.sub("", _LEADING_CD.sub("", " ".join(script.split()))).replace(" 2>&1", "").strip()
    only_prints = command.startswith(_PAGERS) and "<" not in command and ">" not in command
    if only_prints and (files := tuple(Use("file", _resolve(folder, name)) for name in _printed_files(command))):
        return files
    return (Use("command", command),) if command and not _ROUTINE.match(command) else ()


def _printed_files(command: str) -> Iterator[str]:
    for part in re.split(r"&&|[;|]", command):
        if part.lstrip().startswith(_PAGERS):
            try:
                yield from filter(_FILE_NAME.fullmatch, shlex.split(part)[1:])
            except ValueError:
                continue  # The split fell within quotes.


def _resolve(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder or "/", path))
