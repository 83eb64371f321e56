"""Makes up Claude Code payloads and transcripts, in the shapes of the captures in `fixtures/`."""

import json
import os
import re
import subprocess
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

from holdover.events import to_iso

FIXTURES = Path(__file__).parent.parent / "fixtures" / "claude-code"
REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the"
    " new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def repository(folder, remote=None):
    """Make a git repository with one empty commit, and return its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def context(answer):
    """Return the text that a hook's answer hands to the agent."""
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


class Chat:
    """A chat is a session that sends its hooks to `sink` and writes its transcript, as Claude Code does.

    With `hooks` off, what happens is only in the transcript. Without `ids` it is a version that has no prompt ids.
    """

    def __init__(self, sink, key, cwd, clock, folder, *, ids=True, environment=None):
        self.sink, self.key, self.cwd, self.clock = sink, key, str(cwd), clock
        self.path = folder / f"{key}.jsonl"
        self.ids, self.environment, self.hooks = ids, environment or {}, True
        self.turn = self.leaf = None
        self.sent = []

    def payload(self, name, **fields):
        common = {"session_id": self.key, "cwd": self.cwd, "transcript_path": str(self.path), "hook_event_name": name}
        return common | ({"prompt_id": self.turn} if self.turn and self.ids else {}) | fields

    def hook(self, name, **fields):
        self.sent.append(self.payload(name, **fields))
        return self.sink(self.sent[-1], self.environment) if self.hooks else {}

    def row(self, kind, content=None, **fields):
        row = {"type": kind, "sessionId": self.key, "timestamp": to_iso(self.clock())}
        if kind != "queue-operation":
            row |= {"uuid": str(uuid.uuid4()), "parentUuid": self.leaf, "cwd": self.cwd, "isSidechain": False}
            row |= {"promptId": self.turn} if kind == "user" and self.ids else {}
            row |= {} if content is None else {"message": {"role": kind, "content": content}}
            self.leaf = row["uuid"]
        elif content is not None:
            row["content"] = content
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps(row | fields) + "\n")

    def start(self, source="startup", **fields):
        return context(self.hook("SessionStart", source=source, **fields))

    def prompt(self, text):
        self.turn = str(uuid.uuid4())
        answer = self.hook("UserPromptSubmit", prompt=text)
        self.row("user", text)
        return context(answer)

    def tool(self, name, arguments, response="", error=None, hooked=True):
        call = f"toolu_{uuid.uuid4().hex}"
        self.row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": call}
        if hooked and error is None:
            self.hook("PostToolUse", **fields, tool_response=response)
        elif hooked:
            self.hook("PostToolUseFailure", **fields, error=error)
        result = {"type": "tool_result", "tool_use_id": call, "content": error or "ok", "is_error": error is not None}
        self.row("user", [result], toolUseResult=error or response)

    def run(self, command, output="", error=None):
        self.tool("Bash", {"command": command}, {"stdout": output, "stderr": ""}, error)

    def touch(self, path):
        """Make the file if it is missing, with an early time, since a brief names no file that is gone."""
        file = Path(f"{self.cwd}/{path}")
        if Path(self.cwd).is_dir() and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            os.utime(file, (1, 1))

    def edit(self, path, text="x = 1"):
        self.touch(path)
        self.tool("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": "", "new_string": text}, {})

    def read(self, path, text="x = 1"):
        self.touch(path)
        self.tool("Read", {"file_path": f"{self.cwd}/{path}"}, {"type": "text", "file": {"content": text}})

    def reply(self, text="Done."):
        self.row("assistant", [{"type": "text", "text": text}])
        self.hook("Stop", last_assistant_message=text)

    def compact(self, summary="Some work was done."):
        self.hook("PreCompact", trigger="auto", custom_instructions=None)
        handed = self.start("compact")
        self.hook("PostCompact", trigger="auto", compact_summary=f"<analysis>a</analysis><summary>{summary}</summary>")
        self.row("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=self.leaf)
        self.row("user", summary, isCompactSummary=True)
        return handed

    def end(self, reason="prompt_input_exit"):
        self.hook("SessionEnd", reason=reason)


def files_holding(home, text):
    """Return the files under a folder that hold the text, even in a compressed part of a database."""
    return [path for path in home.rglob("*") if path.is_file() and text.encode() in _contents(path)]


def _contents(path):
    """Return a file's bytes, and all that its compressed stretches unpack to, even if no row still holds them."""
    parts = [data := path.read_bytes()]
    for found in re.finditer(b"\x78\x01", data) if ".db" in path.name else ():
        unpacker = zlib.decompressobj()
        with suppress(zlib.error):  # It goes on in another page, or only looked like one.
            for start in range(found.start(), min(found.start() + 8192, len(data)), 64):
                parts.append(unpacker.decompress(data[start : start + 64]))
    return b"".join(parts)
