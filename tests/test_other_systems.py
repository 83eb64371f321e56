"""What differs on macOS and Windows, as far as it can be staged on Linux."""

import io
import os
import socket
import sqlite3
import sys
import unicodedata

import psutil
import pytest

from holdover.__main__ import main
from holdover.cli import app
from holdover.errors import HoldoverError
from holdover.mcp import callers
from holdover.privacy.projects import ProjectRules
from holdover.store import migrate
from holdover.workspace.local import LocalWorkspaces


@pytest.mark.parametrize(("arguments", "status"), [(["install"], 1), (["hook", "claude-code"], 0)])
def test_on_windows_it_says_what_to_do_and_blocks_no_prompt(monkeypatch, capsys, arguments, status):
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "argv", ["holdover", *arguments])
        main()
    assert ended.value.code == status and "WSL" in capsys.readouterr().err


def test_a_folder_from_a_windows_transcript_is_one_place_wherever_it_is_imported():
    assert {LocalWorkspaces().locate(folder).workspace for folder in ("C:\\dev\\shop", "c:/dev/shop/")} == {
        "C:/dev/shop"
    }


@pytest.mark.parametrize("typed", ["CAFÉ", unicodedata.normalize("NFD", "Café")])
def test_a_project_stays_off_under_another_spelling_of_the_same_folder(tmp_path, monkeypatch, typed):
    (tmp_path / "Café" / "src").mkdir(parents=True)
    (tmp_path / typed).mkdir()
    rules, folder = ProjectRules(off=(str(tmp_path / typed),)), str(tmp_path / "Café" / "src")
    assert rules.records(folder)
    monkeypatch.setattr(os.path, "samefile", lambda *_: True)
    assert not rules.records(folder) and rules.records(str(tmp_path))


def test_a_caller_is_found_where_only_root_may_list_all_connections(monkeypatch):
    def refuse(_):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil, "net_connections", refuse)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        assert callers.process_at(client.getsockname()[1], server.getsockname()[1]) == os.getpid()


def test_output_is_utf_8_in_any_locale(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "latin-1"))
    app._print_any_text()
    print("→ 价格", end="", flush=True)
    assert sys.stdout.buffer.getvalue() == "→ 价格".encode()


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(HoldoverError, match=r"3\.35 or later"):
        migrate.open_database(tmp_path / "holdover.db", None)
