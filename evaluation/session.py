"""Plays Claude Code's part: sends the hooks of a new session, or of a recorded one."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from evaluation.product import Reply, Sandbox
from evaluation.transcripts import Row, blocks_of, content_of, spoken_text, text_of

_EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_NEVER_RAN = ("want to proceed", "sibling tool call", "cancelled: parallel", "interrupted by user", "permission to use")


@dataclass(frozen=True)
class Call:
    """A tool call with its result. `path` is within the project."""

    tool: str
    command: str
    path: str
    output: str
    failed: bool

    @property
    def is_edit(self) -> bool:
        return self.tool in _EDITING_TOOLS

    @property
    def was_refused(self) -> bool:
        """Whether the user, the harness or a hook kept the call from running."""
        opening = self.output[:400].lower()
        after_hook = (part.partition("\n")[0][:46] for part in opening.split("hook")[1:])
        by_hook = any("denied" in part or "error" in part for part in after_hook)
        return self.failed and (by_hook or any(sign in opening for sign in _NEVER_RAN))


@dataclass(frozen=True)
class Handed:
    """A text that a session got. `occasion` is the hook's event, or the source of a start."""

    occasion: str
    about: str
    reply: Reply
    calls_before: int


@dataclass
class Session:
    """One session, which keeps what it did and what it was handed."""

    sandbox: Sandbox
    project: Path
    key: str = field(default_factory=lambda: str(uuid.uuid4()))
    prompts: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    handed: list[Handed] = field(default_factory=list)
    _turn: dict[str, str] = field(default_factory=dict)

    def start(self, source: str = "startup") -> str:
        """Start the session, or go on after a compaction, and return the text that it gets."""
        return self._ask("SessionStart", "", source=source)

    def say(self, prompt: str, prompt_id: str = "") -> str:
        """Send a prompt and return the text that it gets."""
        self._turn = {"prompt_id": prompt_id or str(uuid.uuid4())}
        self.prompts.append(prompt)
        return self._ask("UserPromptSubmit", prompt, prompt=prompt)

    def end(self, reason: str = "other") -> None:
        self._send("SessionEnd", reason=reason)

    def play(self, rows: list[Row]) -> None:
        """Send a recorded session's hooks while its transcript grows, so that Holdover never sees what comes next."""
        branches = (row["gitBranch"] for row in rows if row.get("gitBranch") not in (None, "", "HEAD"))
        (self.project / ".git/HEAD").write_text(f"ref: refs/heads/{next(branches, 'main')}\n")
        self.start()
        uses: dict[str, Row] = {}
        last_reply = ""
        with self.sandbox.transcript_path(self.key).open("w", buffering=1) as transcript:
            for row in rows:
                text = spoken_text(row)
                if text and row["type"] == "assistant":
                    last_reply = text
                elif text and not row.get("isCompactSummary"):
                    if last_reply:
                        self._stop(last_reply)
                    last_reply = ""
                    self.say(text, row.get("promptId") or "")
                    row = row | {"promptId": self._turn["prompt_id"]}
                elif row.get("subtype") == "compact_boundary":
                    self._send("PreCompact", trigger="auto", custom_instructions=None)
                print(json.dumps(self._as_of_now(row)), file=transcript)
                if row.get("isCompactSummary"):
                    self.start("compact")
                    self._send("PostCompact", trigger="auto", compact_summary=text)
                uses |= {use["id"]: use for use in blocks_of(content_of(row), "tool_use") if "id" in use}
                for result in blocks_of(content_of(row), "tool_result"):
                    if use := uses.pop(result.get("tool_use_id", ""), None):
                        self._call(use, result, row.get("toolUseResult"))
        self._stop(last_reply)
        self.end("prompt_input_exit")
        self.sandbox.settle()

    def _as_of_now(self, row: Row) -> Row:
        self.sandbox.clock.read_ns()
        current = {"timestamp": self.sandbox.clock.now.isoformat(), "sessionId": self.key}
        return row | {name: value for name, value in current.items() if name in row}

    def _call(self, use: Row, result: Row, response: object) -> None:
        tool, given = use["name"], use.get("input") or {}
        output, failed = text_of(result.get("content")), bool(result.get("is_error"))
        command = str(given.get("command", "")) if tool == "Bash" else ""
        path = ""
        if given.get("file_path") and not failed:
            path = self.sandbox.touch(self.project, given["file_path"], is_edit=tool in _EDITING_TOOLS)
        call = Call(tool, command, path, output, failed)
        self.calls.append(call)
        about = f"{tool} {command or path}"
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": use["id"]}
        self._send("PreToolUse", about, **fields)
        if not failed:
            self._send("PostToolUse", about, tool_response=output if response is None else response, **fields)
        elif not call.was_refused:
            self._ask("PostToolUseFailure", f"{about}\n{output}", error=output, is_interrupt=False, **fields)

    def _stop(self, reply: str) -> None:
        self._send("Stop", last_assistant_message=reply, stop_hook_active=False)

    def _ask(self, event: str, about: str, **fields: object) -> str:
        """Send a hook whose answer draws on the jobs. Running them only before such hooks saves much time."""
        self.sandbox.settle()
        return self._send(event, about, **fields)

    def _send(self, event: str, about: str = "", **fields: object) -> str:
        place = {"cwd": str(self.project), "transcript_path": str(self.sandbox.transcript_path(self.key))}
        payload = {"hook_event_name": event, "session_id": self.key, **place, **self._turn, **fields}
        reply = self.sandbox.hook(self.project, payload)
        # What answers PreCompact is for the harness's summariser.
        if (reply.text or reply.is_denial) and event != "PreCompact":
            self.handed.append(Handed(str(fields.get("source", event)), about, reply, len(self.calls)))
        return reply.text


def first_prompt(sandbox: Sandbox, project: Path, prompt: str, source: str = "startup") -> str:
    """Return what a prompt gets as the only one of a new session."""
    session = Session(sandbox, project)
    session.start(source)
    text = session.say(prompt)
    session.end()
    return text
