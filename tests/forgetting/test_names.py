"""A forgotten text goes from folders, branches and projects' names, and from every copy of the database."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.claude import Chat, files_holding, git, repository
from support.team import rows_of

from holdover.archive import export
from holdover.archive.rebuild import rebuild
from holdover.cli import forgetting
from holdover.compat.signet.artifacts.session_files import SessionFiles
from holdover.daemon import job_handlers
from holdover.errors import HoldoverError
from holdover.forgetting import preview, purge, selection
from holdover.ingest import catch_up
from holdover.sessions import markers, masks
from holdover.sessions.lines import Lines
from holdover.store import files, jobs, scratch

PLANT = "quokkaberry7719"
RULE = "Never push to main."


def folder_with(rig, place):
    """Return a folder to work in, which has the planted text in that place."""
    if place == "repository":
        return repository(rig.folder / f"{PLANT}-api")
    if place == "longer word":
        return repository(rig.folder / f"old{PLANT}s")
    if place == "subfolder":
        (folder := rig.project / "clients" / PLANT).mkdir(parents=True)
        return folder
    if place == "branch":
        git(rig.project, "checkout", "-q", "-b", f"feature/{PLANT}")
    if place == "remote":
        git(rig.project, "remote", "add", "origin", f"git@code.example.com:{PLANT}/shop.git")
    return rig.project


def work(rig, folder, key="s1", *, hooks=True):
    """Work as Claude Code does, which files the transcript under the folder's name."""
    chat = Chat(rig.send, key, folder, rig.clock, rig.folder / "transcripts" / str(folder).replace("/", "-"))
    chat.hooks = hooks
    chat.start()
    chat.prompt(f"Tidy up the checkout code. {RULE}")
    chat.run("date", "Monday")
    chat.reply("It is tidy.")
    chat.end()
    rig.run_jobs()
    return chat


def is_gone(rig):
    return PLANT not in rows_of(rig) and not files_holding(rig.home.path, PLANT)


@pytest.mark.parametrize("place", ["repository", "longer word", "subfolder", "branch", "remote"])
def test_the_name_goes_and_stays_out_and_the_work_stays(rig, place):
    folder = folder_with(rig, place)
    read, unread = work(rig, folder), work(rig, folder, "unread", hooks=False)
    SessionFiles.of(rig.services).file(rig.session().id, summary=True)
    (exported := rig.folder / "export.jsonl").write_text(rig.exported() + "\n")
    assert not is_gone(rig)

    rig.forget(text=PLANT)
    assert is_gone(rig) and rig.texts("reply") == ["It is tidy."]
    assert (
        SessionFiles.of(rig.services)
        .read("default", "memory/claude-code/transcripts/transcript.jsonl", "s1")
        .count("\n")
        == 2
    )
    for chat in (read, unread):
        rig.read(chat.path)
    export.read_export(rig.services.database, rig.services.journal, Lines(exported), lambda done: None)
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    rig.run_jobs()
    assert is_gone(rig) and rig.texts("reply") == rig.texts("reply", "unread") == ["It is tidy."]
    assert rig.session().project_id == rig.session("unread").project_id
    assert RULE in rig.chat("later", folder).start()


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("place", ["repository", "longer word", "subfolder", "branch", "remote"])
def test_the_name_goes_from_a_backup_that_is_restored(rig, place):
    work(rig, folder_with(rig, place))
    (outside := rig.folder / "outside").mkdir()
    files.copy(rig.home.database, outside / "backup.db")
    rig.forget(text=PLANT)
    with rig.services.database.read() as connection:
        purge.bring_in_line(outside / "backup.db", markers.every(connection))
    assert not files_holding(outside, PLANT) and files_holding(outside, "It is tidy.")


@pytest.mark.parametrize("place", ["repository", "branch"])
def test_a_session_that_goes_on_does_not_bring_the_name_back(rig, place):
    chat = work(rig, folder_with(rig, place))
    rig.forget(text=PLANT)
    chat.prompt("Now the changelog")
    chat.reply("Written.")
    rig.run_jobs()
    assert is_gone(rig) and rig.texts("reply") == ["It is tidy.", "Written."]


def test_the_preview_counts_names(rig):
    work(rig, folder_with(rig, "branch"))
    with rig.services.database.read() as connection:
        shown = preview.preview(connection, selection.choose(connection, selection.Choice(text=PLANT), rig.clock()))
    assert "This forgets 1 name" in shown and f"branch: {PLANT}" in shown


def test_only_the_parts_that_hold_the_text_are_masked():
    masked = masks.masked("/work/a/b/src/a/b", lambda text: "a/b" in text)
    first, second = masked.name.removeprefix("/work/").split("/src/")
    assert masks.is_masked(first) and first == second and masked.hidden == ("a/b", "a/b")
    assert masks.masked(masked.name, lambda text: "forgotten" in text).name == masked.name


def test_jobs_logs_and_the_spools_leftovers_lose_it(rig):
    with rig.services.database.write() as connection:
        jobs.enqueue(connection, catch_up.JOB, f"claude-code /work/{PLANT}/s1.jsonl", rig.clock() * 2)
    for name, text in {
        "logs/daemon.log.1": f"started\nskipped a line of /work/{PLANT}/s1.jsonl\nstopped\n",
        "spool/1.failed": f'{{"prompt": "to\\n{PLANT}"}}',
        "spool/2.partial": f'{{"prompt": "to%20{PLANT}',
    }.items():
        (path := rig.home.path / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    rig.forget(text=PLANT)
    assert is_gone(rig) and (rig.home.logs / "daemon.log.1").read_text() == "started\nstopped\n"


@pytest.mark.databases("sqlite")
def test_every_copy_of_the_database_in_the_home_is_reached(rig):
    rig.remember(f"The {PLANT} is ripe")
    rig.remember("Prices are kept in cents")
    copies = [rig.home.path / name for name in ("backups/before-upgrade.bak", "old/deep/store", "holdover.db.orig")]
    leftovers = [rig.home.path / name for name in ("restoring.db", "restoring.db.current", "repairing.db-wal")]
    for path in copies:
        files.copy(rig.home.database, path)
    for path in leftovers:
        shutil.copy(copies[0], path)
    rig.forget(text=PLANT)
    assert is_gone(rig) and not any(path.exists() for path in leftovers)
    assert set(copies) <= set(files_holding(rig.home.path, "kept in cents"))


@pytest.mark.databases("sqlite")
def test_a_restore_that_is_running_keeps_its_file(rig):
    with scratch.making(rig.home.database, "restoring") as incoming:
        files.copy(rig.home.database, incoming)
        rig.forget(text=PLANT)
        assert incoming.exists()


@pytest.mark.databases("sqlite")
def test_a_damaged_copy_is_reported_once_the_others_are_done(rig):
    rig.remember(f"The {PLANT} is ripe")
    for name in ("a.bak", "b.bak"):
        files.copy(rig.home.database, rig.home.path / name)
    os.truncate(rig.home.path / "a.bak", 5000)
    rig.forget(text=PLANT)
    assert is_gone(rig)
    with pytest.raises(HoldoverError, match=r"a\.bak.*delete it"):
        job_handlers.shred(rig.services, "")


@pytest.mark.databases("sqlite")
def test_what_is_not_holdovers_to_change_is_left_and_named(rig, monkeypatch, capsys):
    work(rig, rig.project, f"chat-{PLANT}")
    with closing(sqlite3.connect(foreign := rig.home.path / "contacts.sqlite")) as connection:
        connection.executescript(f"CREATE TABLE people (name); INSERT INTO people VALUES ('{PLANT}')")
    before = foreign.read_bytes()
    monkeypatch.setenv("HOLDOVER_HOME", str(rig.home))
    forgetting.forget(text=PLANT, yes=True)
    told = capsys.readouterr().err
    assert foreign.read_bytes() == before and str(foreign) in told and f"session key chat-{PLANT}" in told
