"""Empty, shallow, huge, damaged and hostile repositories, and a missing git, do no harm."""

import os
import shutil
import subprocess

import pytest
from support.claude import git
from support.history import commit, stored, texts, visit

from holdover.events import DAY
from holdover.history import commit_reader
from holdover.workspace import git_log
from holdover.workspace.git_log import GitError, GitLog

pytestmark = pytest.mark.usefixtures("with_history")


@pytest.fixture(autouse=True)
def no_job_fails(with_history, rig):
    yield
    with rig.services.database.read() as connection:
        assert connection.exec_driver_sql("SELECT error FROM jobs WHERE error IS NOT NULL").all() == []


def fast_import(folder, messages):
    """Add a commit for each message, which is bytes, in one run of git."""
    head = b"commit refs/heads/bulk\ncommitter Bo <bo@example.invalid> %d +0000\ndata %d\n%s\n"
    stream = b"".join(head % (1_700_000_000 + number, len(text), text) for number, text in enumerate(messages))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    git(folder, "symbolic-ref", "HEAD", "refs/heads/bulk")


def trap(rig):
    """Return a program that leaves a file behind if it is run, and that file."""
    program, sprung = rig.folder / "trap.sh", rig.folder / "sprung"
    program.write_text(f"#!/bin/sh\ntouch '{sprung}'\n")
    program.chmod(0o755)
    return str(program), sprung


def test_an_empty_repository_and_a_plain_folder(rig):
    (plain := rig.folder / "plain").mkdir()
    git(rig.folder, "init", "-q", "empty")
    visit(rig, plain), visit(rig, rig.folder / "empty")
    assert stored(rig) == []


def test_the_oldest_commit_of_a_shallow_clone_is_not_said_to_have_changed_every_file(rig):
    for number in range(3):
        commit(rig, f"Change {number}", f"{number}.py")
    git(rig.folder, "clone", "-q", "--depth=2", f"file://{rig.project}", "shallow")
    visit(rig, rig.folder / "shallow")
    assert [(each.content, each.details["paths"]) for each in stored(rig)] == [("Change 1", []), ("Change 2", ["2.py"])]


def test_only_the_latest_commits_are_read_and_older_ones_stay(rig, monkeypatch):
    monkeypatch.setattr(commit_reader, "LATEST", 30)
    fast_import(rig.project, [b"Change %d" % number for number in range(100)])
    visit(rig)
    assert texts(rig) == [f"Change {number}" for number in range(70, 100)]
    commit(rig, "One more")
    visit(rig)
    assert len(stored(rig)) == 31


def test_huge_empty_and_undecodable_messages(rig):
    fast_import(rig.project, [b"Huge\n\n" + b"word " * 400_000, b"", b"Caf\xe9 \xff au lait", b"After\0 them"])
    visit(rig)
    huge, undecodable, last = texts(rig)
    assert huge.startswith("Huge\n\nword")
    assert len(huge) <= 8000
    assert undecodable.endswith("au lait")
    assert last == "After"


def test_many_files_odd_names_and_a_date_in_the_future(rig):
    for number in range(80):
        (rig.project / f"file{number}").touch()
    commit(rig, "Add many", ":a b\nç.py", at=rig.time + 900 * DAY)
    visit(rig)
    [record] = stored(rig)
    assert len(record.details["paths"]) == 50
    assert record.details["paths"][0] == ":a b\nç.py"
    assert record.created_at <= rig.time


def test_a_damaged_repository_loses_nothing_that_was_read(rig):
    commit(rig, "Add the cart")
    visit(rig)
    (rig.project / ".git" / "config").write_text("[broken")
    visit(rig)
    assert texts(rig) == ["Add the cart"]


def test_without_git_the_commits_wait(rig, monkeypatch):
    commit(rig, "Add the cart")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(rig.folder / "nowhere"))
        visit(rig)
    assert stored(rig) == []
    visit(rig)
    assert texts(rig) == ["Add the cart"]


def test_the_daemons_environment_does_not_choose_the_repository(rig, monkeypatch):
    commit(rig, "Add the cart")
    monkeypatch.setenv("GIT_DIR", str(rig.folder / "elsewhere"))
    visit(rig)
    assert texts(rig) == ["Add the cart"]


def test_a_repository_cannot_make_git_run_a_program(rig):
    (rig.project / ".gitattributes").write_text("* diff=x filter=x\n")
    name = commit(rig, "Add the cart")
    signed = git(rig.project, "cat-file", "commit", name).replace(
        "\n\n", "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n", 1
    )
    (rig.folder / "signed").write_text(signed)
    name = git(rig.project, "hash-object", "-w", "-t", "commit", rig.folder / "signed").strip()
    git(rig.project, "update-ref", "HEAD", name)
    program, sprung = trap(rig)
    settings = "core.fsmonitor core.pager core.alternateRefsCommand pager.rev-list pager.diff-tree diff.external"
    for setting in (*settings.split(), "diff.x.textconv", "diff.x.command", "filter.x.clean", "gpg.program"):
        git(rig.project, "config", setting, program)
    git(rig.project, "config", "log.showSignature", "true")
    visit(rig)
    assert [(each.content, each.details["paths"]) for each in stored(rig)] == [
        ("Add the cart", [".gitattributes", "cart.py"])
    ]
    assert not sprung.exists()
    git(rig.project, "log", "-1")
    assert sprung.exists(), "the trap works on an ordinary git command"


def test_a_partial_clone_fetches_nothing(rig):
    for number in range(2):
        commit(rig, f"Change {number}")
    git(rig.project, "config", "uploadpack.allowFilter", "true")
    git(rig.folder, "clone", "-q", "--no-checkout", "--filter=tree:0", f"file://{rig.project}", "partial")
    program, sprung = trap(rig)
    git(partial := rig.folder / "partial", "config", "remote.origin.uploadpack", program)
    git(partial, "config", "protocol.file.allow", "always")
    visit(rig, partial)
    assert texts(rig) == ["Change 0", "Change 1"]
    assert not sprung.exists()


def test_a_git_that_hangs_is_ended(rig, monkeypatch):
    monkeypatch.setattr(git_log, "TIMEOUT_SECONDS", 0.2)
    os.mkfifo(pipe := rig.folder / "pipe")
    git(rig.project, "config", "include.path", str(pipe))
    with pytest.raises(GitError):
        GitLog(str(rig.project)).latest(10)


def test_a_repository_that_is_gone_keeps_its_commits(rig):
    commit(rig, "Add the cart")
    visit(rig)
    shutil.rmtree(rig.project)
    rig.services.history.read(stored(rig)[0].project_id)
    assert texts(rig) == ["Add the cart"]
