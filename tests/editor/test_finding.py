import json
import sqlite3
from contextlib import closing

import pytest
from support.openclaw_state import REF, State, assistant, user

from holdover.editor import database, folders, index, sessions
from holdover.editor.errors import DamagedError


def test_state_folder_is_the_one_that_openclaw_would_use(tmp_path):
    home = tmp_path / "user"
    assert folders.state_folder({}) == home / ".openclaw"
    (home / ".clawdbot").mkdir()
    assert folders.state_folder({}) == home / ".clawdbot"
    assert folders.state_folder({"OPENCLAW_HOME": str(tmp_path)}) == tmp_path / ".openclaw"
    assert folders.state_folder({"OPENCLAW_STATE_DIR": "~/state", "OPENCLAW_HOME": "/x"}) == home / "state"


def test_main_agent_comes_first(tmp_path):
    for name in ("zed", "main", "abe"):
        State(tmp_path, name)
    assert [folder.name for folder in folders.agent_folders(tmp_path)] == ["main", "abe", "zed"]


@pytest.mark.parametrize(
    ("written", "session_id", "expected"),
    [
        ("topic.jsonl", "s1", "topic.jsonl"),
        ("/home/node/.openclaw/agents/main/sessions/topic.jsonl", "s1", "topic.jsonl"),
        (None, "s1", "s1.jsonl"),
        ("../../../../outside.jsonl", "s1", "s1.jsonl"),
        ("link.jsonl", "s1", "s1.jsonl"),
        ("sessions.json", "s1", "s1.jsonl"),
        ("nul\0.jsonl", "s1", "s1.jsonl"),
        (None, "../../../../outside", None),
        (None, "link", None),
        (7, 7, None),
    ],
)
def test_transcript_is_never_outside_the_sessions_folder(tmp_path, written, session_id, expected):
    folder = State(tmp_path / "state").folder
    (tmp_path / "outside.jsonl").touch()
    (folder.sessions / "link.jsonl").symlink_to(tmp_path / "outside.jsonl")
    found = index.transcript_of(folder, {"sessionFile": written, "sessionId": session_id})
    assert found == (expected and folder.sessions / expected)


def test_database_wins_over_a_leftover_index_only_if_it_holds_transcripts(tmp_path):
    state = State(tmp_path)
    path = state.add()
    state.folder.database.parent.mkdir()
    with closing(sqlite3.connect(state.folder.database)) as connection:
        connection.execute("CREATE TABLE auth_profiles (name)")
    assert [each.transcript for each in sessions.of_agent(state.folder)] == [path]
    session_id = state.add_to_database()
    assert [(each.ref, each.id, each.in_database) for each in sessions.of_agent(state.folder)] == [
        (REF, session_id, True)
    ]


def test_compressed_rows_are_decoded_and_a_damaged_one_is_empty(tmp_path):
    state = State(tmp_path)
    session_id = state.add_to_database([user("u1", "long " * 900), assistant("a1", "wide " * 900)])
    with closing(sqlite3.connect(state.folder.database)) as connection, connection:
        connection.execute("UPDATE transcript_events SET event_zstd = substr(event_zstd, 1, 20) WHERE seq = 2")
    (_, first), second = database.rows(state.folder.database, session_id, after=0)
    assert json.loads(first)["message"]["content"][0]["text"] == "long " * 900
    assert second == (2, b"")


def test_file_that_is_no_database_is_a_clear_error(tmp_path):
    folder = State(tmp_path).folder
    folder.database.parent.mkdir()
    folder.database.write_bytes(b"not a database" * 100)
    with pytest.raises(DamagedError, match=r"openclaw-agent\.sqlite cannot be read"):
        sessions.of_agent(folder)
