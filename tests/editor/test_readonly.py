import sqlite3
from contextlib import closing

from holdover.editor import database


def test_database_is_read_live_or_closed_and_nothing_is_left_beside_it(tmp_path):
    (folder := tmp_path / "agent #1").mkdir()
    path = folder / "openclaw-agent.sqlite"
    with closing(sqlite3.connect(path)) as gateway:
        gateway.executescript("PRAGMA journal_mode = WAL; CREATE TABLE transcript_events (seq)")
        assert database.holds_sessions(path)
    assert database.holds_sessions(path)
    assert list(folder.iterdir()) == [path]
