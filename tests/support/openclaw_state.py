"""Writes OpenClaw's state folder as the gateway would, for tests that need no gateway."""

import json
import sqlite3
import uuid
from contextlib import closing

from holdover.editor import views
from holdover.editor.compression import zstd
from holdover.editor.folders import MAIN, AgentFolder

REF = "agent:main:main"
AT = "2026-03-15T04:23:51.743Z"
MODEL = {"api": "openai-completions", "provider": "mock", "model": "m1"}


def text(words):
    return {"type": "text", "text": words}


def call(call_id, name="read"):
    return {"type": "toolCall", "id": call_id, "name": name, "arguments": {"path": "note.txt"}}


def message(record_id, role, content, **fields):
    return {"type": "message", "id": record_id, "message": {"role": role, "content": content, **fields}}


def user(record_id, words):
    return message(record_id, "user", [text(words)] if isinstance(words, str) else words)


def assistant(record_id, *blocks, **fields):
    content = [text(block) if isinstance(block, str) else block for block in blocks]
    stop = "toolUse" if any(block["type"] == "toolCall" for block in content) else "stop"
    return message(record_id, "assistant", content, **MODEL | {"stopReason": stop} | fields)


def result(record_id, call_id, words="the sky is green"):
    return message(record_id, "toolResult", [text(words)], toolCallId=call_id, toolName="read", isError=False)


def other(record_id, kind, **fields):
    return {"type": kind, "id": record_id, **fields}


def conversation():
    return [
        other("m0", "model_change", provider="mock", modelId="m1"),
        user("u1", "hello one"),
        assistant("a1", "Reply 1."),
        user("u2", "read the note"),
        assistant("a2", "Reading it.", call("c1")),
        result("r1", "c1"),
        other("x1", "custom", customType="model-snapshot", data={}),
        assistant("a3", "It says green."),
        user("u3", "my codeword is APPLE"),
        assistant("a4", "Noted."),
    ]


def lines(records, session_id="s0"):
    """Return a transcript's lines. After the header, each record is the child of the last unless it names a parent."""
    rows, parent = [{"type": "session", "version": 3, "id": session_id, "timestamp": AT, "cwd": "/srv/agent"}], None
    for record in records:
        rows.append({"type": None, "id": None, "parentId": parent, "timestamp": AT} | record)
        parent = record["id"]
    return [json.dumps(row, separators=(",", ":"), ensure_ascii=False).encode() + b"\n" for row in rows]


class State:
    """This is a state folder to which a test adds sessions."""

    def __init__(self, path, agent=MAIN):
        self.path, self.folder = path, AgentFolder(path, agent)
        self.folder.sessions.mkdir(parents=True, exist_ok=True)

    def entries(self):
        return json.loads(self.folder.index.read_bytes()) if self.folder.index.exists() else {}

    def put(self, ref, entry):
        self.folder.index.write_text(json.dumps(self.entries() | {ref: entry}, indent=2))

    def add(self, records=None, ref=REF, **fields):
        session_id = str(uuid.uuid4())
        path = self.folder.sessions / f"{session_id}.jsonl"
        path.write_bytes(b"".join(lines(conversation() if records is None else records, session_id)))
        self.put(ref, {"sessionId": session_id, "updatedAt": 1773548639042, "sessionFile": str(path), **fields})
        return path

    def transcript(self, ref=REF):
        return self.folder.sessions / f"{self.entries()[ref]['sessionId']}.jsonl"

    def records(self, ref=REF):
        return {row["id"]: row for row in map(json.loads, self.transcript(ref).read_bytes().splitlines()[1:])}

    def add_to_database(self, records=None, ref=REF):
        """Add a session to the database, with only the columns that Holdover reads. Rows from 1 KiB are compressed."""
        session_id = str(uuid.uuid4())
        self.folder.database.parent.mkdir(exist_ok=True)
        with closing(sqlite3.connect(self.folder.database)) as connection, connection:
            for table in (
                "session_nodes (session_key, current_session_id, entry_json)",
                "session_windows (session_id, session_key, previous_session_id, reason, created_at)",
                "transcript_events (session_id, seq, event_json, event_zstd, created_at)",
            ):
                connection.execute(f"CREATE TABLE IF NOT EXISTS {table}")
            entry = json.dumps({"sessionId": session_id, "updatedAt": 1773548639042})
            connection.execute("INSERT INTO session_nodes VALUES (?, ?, ?)", (ref, session_id, entry))
            connection.execute("INSERT INTO session_windows VALUES (?, ?, NULL, NULL, 0)", (session_id, ref))
            for seq, line in enumerate(lines(conversation() if records is None else records, session_id)):
                stored = (line.decode().strip(), None) if len(line) < 1024 else (None, zstd.compress(line.strip()))
                connection.execute("INSERT INTO transcript_events VALUES (?, ?, ?, ?, 0)", (session_id, seq, *stored))
        return session_id


def said(editor, ref=REF):
    """Return the text of each message, by its id."""
    return {each.record_id: each.content for each in views.conversation(editor.session(ref)).messages}


def snapshot(path):
    return {each: each.read_bytes() for each in path.rglob("*") if each.is_file()}


def chain(path):
    """Return the records from the root to the file's last, as the first OpenClaw finds them, without using Holdover."""
    header, *rows = map(json.loads, path.read_bytes().splitlines())
    assert (header["type"], header["id"]) == ("session", path.stem)
    by_id = {row["id"]: row for row in rows}
    assert len(by_id) == len(rows) and all(row["parentId"] in (None, *by_id) for row in rows)
    found = rows[-1:]
    while found and found[0]["parentId"]:
        found.insert(0, by_id.pop(found[0]["parentId"]))
    return found
