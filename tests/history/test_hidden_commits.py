"""A commit is scrubbed, stays out if it was made while nothing was recorded, and can be forgotten for good."""

import pytest
from support.claude import files_holding, git
from support.history import commit, dated_git, days_ago, stored, texts, visit

from holdover.archive.rebuild import rebuild
from holdover.events import DAY, HOUR, now

pytestmark = pytest.mark.usefixtures("with_history")
on_both = pytest.mark.databases("sqlite", "postgresql")

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def rebase(rig):
    """Give every commit a new hash."""
    dated_git(rig, "rebase", "-q", "--force-rebase", "--root")


def test_secrets_and_private_spans_are_scrubbed(rig):
    commit(rig, f"Deploy with {TOKEN}\n\nAsk <private>Quillfeather</private> about it", f"keys/{TOKEN}.txt")
    visit(rig)
    assert texts(rig) == ["Deploy with [REDACTED]\n\nAsk  about it"]
    assert files_holding(rig.home.path, TOKEN) == files_holding(rig.home.path, "Quillfeather") == []


def test_a_sessions_private_words_are_scrubbed_even_from_a_rebase_after_they_expired(rig):
    chat = visit(rig)
    chat.prompt("Set up the client <private>Quillfeather</private>")
    commit(rig, "Add the Quillfeather account", "clients/quillfeather.py")
    chat.run("git commit -qm 'Add the Quillfeather account'"), chat.reply()
    rig.run_jobs()
    assert [(each.content, each.session_key) for each in stored(rig)] == [("Add the [REDACTED] account", chat.key)]
    rig.services.journal.private_words.delete(chat.key)
    rebase(rig)
    visit(rig)
    assert files_holding(rig.home.path, "uillfeather") == []


@on_both
def test_a_commit_from_a_private_turn_stays_out_and_those_around_it_do_not(rig):
    chat = visit(rig)
    chat.prompt("Begin"), commit(rig, "Before"), chat.reply()
    chat.prompt("<private>Do the thing</private>")
    name = commit(rig, "Prepare the merger")
    chat.run("git commit -m 'Prepare the merger'", f"[main {name[:7]}] Prepare the merger"), chat.reply()
    rig.run_jobs()
    chat.prompt("Go on"), commit(rig, "After"), chat.reply()
    rig.run_jobs()
    assert texts(rig) == ["Before", "After"]
    rebase(rig)
    visit(rig)
    assert texts(rig) == ["Before", "After"]


def test_a_private_turn_hides_neither_another_sessions_commit_nor_tomorrows(rig):
    chat, other = visit(rig), visit(rig)
    chat.prompt("<private>Do the thing</private>"), other.prompt("Commit it")
    commit(rig, "Add the till")
    other.run("git commit -qm 'Add the till'"), other.reply()
    rig.time += DAY
    commit(rig, "Next day")
    visit(rig)
    assert texts(rig) == ["Add the till", "Next day"]


def test_a_private_turn_that_is_imported_later_takes_its_commit_back(rig):
    chat = rig.chat("old")
    chat.hooks = False
    chat.prompt("Begin"), chat.reply(), chat.prompt("<private>Do the thing</private>")
    commit(rig, "Prepare the merger")
    chat.reply(), chat.prompt("Go on"), chat.reply()
    rig.time += 3 * DAY
    visit(rig)
    [record] = stored(rig)
    rig.read(chat.path)
    rig.services.history.read(record.project_id, thoroughly=True)
    rig.run_jobs()
    assert files_holding(rig.home.path, "merger") == []


def test_nothing_is_read_while_a_project_is_off_nor_later_what_its_sessions_committed(rig):
    commit(rig, "Before")
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    chat = visit(rig)
    chat.prompt("Do the thing"), commit(rig, "Prepare the merger"), chat.reply()
    rig.run_jobs()
    assert stored(rig) == []
    rig.configure("")
    commit(rig, "After")
    visit(rig)
    assert texts(rig) == ["Before", "After"]


def test_a_known_project_that_is_off_is_not_read_by_the_housekeeping(rig):
    visit(rig)
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    commit(rig, "Prepare the merger")
    rig.time += 2 * HOUR
    rig.run_jobs()
    assert stored(rig) == []


def test_a_commit_from_a_turn_with_the_hook_disabled_stays_out(rig):
    marker = {"session_id": "quiet", "prompt_id": "p1", "holdover_hidden": "off"}
    rig.send(marker | {"hook_event_name": "UserPromptSubmit"})
    commit(rig, "Prepare the merger")
    rig.send(marker | {"hook_event_name": "Stop"})
    commit(rig, "After")
    visit(rig)
    assert texts(rig) == ["After"]


def test_a_commit_that_touches_a_folder_that_is_off_stays_out(rig):
    rig.configure(f'[projects]\noff = ["{rig.project}/clients"]')
    commit(rig, "Prepare the merger", "clients/acme.py"), commit(rig, "Add the cart")
    visit(rig)
    assert texts(rig) == ["Add the cart"]


@on_both
@pytest.mark.parametrize("by", ["id", "hash", "text", "text in a project", "date"])
def test_a_forgotten_commit_stays_forgotten(rig, by):
    commit(rig, "Add the cart", at=days_ago(rig, 9))
    name = commit(rig, "Prepare Project Nightjar", at=days_ago(rig, 5))
    visit(rig)
    record = stored(rig)[1]
    choices = {
        "id": {"ids": [record.alias]},
        "hash": {"ids": [name[:8]]},
        "text": {"text": "nightjar"},
        "text in a project": {"text": "nightjar", "project_id": record.project_id},
        "date": {"since": days_ago(rig, 6), "until": days_ago(rig, 4)},
    }
    rig.forget(**choices[by])
    visit(rig)
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    rebase(rig)
    visit(rig)
    assert texts(rig) == ["Add the cart"]
    assert files_holding(rig.home.path, "Nightjar") == []


def test_a_forgotten_project_is_read_again_only_from_then_on(rig):
    git(rig.project, "checkout", "-qb", "unread")
    commit(rig, "On a branch that was never read")
    git(rig.project, "checkout", "-q", "main")
    commit(rig, "Add the cart")
    visit(rig)
    rig.forget(project_id=stored(rig)[0].project_id)
    visit(rig)
    git(rig.project, "checkout", "-q", "unread")
    commit(rig, "Afterwards")
    visit(rig)
    assert texts(rig) == ["Afterwards"]


def test_a_forgotten_session_takes_its_commits_along(rig):
    chat = visit(rig)
    chat.prompt("Commit it"), commit(rig, "Add the till"), chat.run("git commit -qm 'Add the till'"), chat.reply()
    rig.run_jobs()
    rig.forget(session=rig.session(chat.key))
    visit(rig)
    assert stored(rig) == []


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize("how", ["in the open", "private turn", "private word"])
def test_a_brief_quotes_from_git_only_what_may_be_kept(rig, how, is_read):
    prompts = {
        "in the open": "Set it up",
        "private turn": "<private>Set it up</private>",
        "private word": "Set up <private>Quillfeather</private>",
    }
    chat = visit(rig)
    chat.prompt("Add the cart"), chat.edit("cart.py"), chat.reply(), chat.prompt(prompts[how])
    commit(rig, "Add the Quillfeather account")
    chat.reply()
    if is_read:
        rig.run_jobs()
    assert ("Quillfeather" in rig.brief(chat.key)) == (how == "in the open")


def test_a_brief_does_not_quote_a_forgotten_commit_from_git(rig):
    chat = visit(rig)
    chat.prompt("Add the cart"), chat.edit("cart.py")
    name = commit(rig, "Add the Quillfeather account")
    chat.reply()
    rig.run_jobs()
    assert "Quillfeather" in rig.brief(chat.key)
    rig.forget(ids=[name])
    assert "Quillfeather" not in rig.brief(chat.key)


def read_by_import(box, rig, key):
    """Have the real command read the sandbox's commits, by importing a new transcript of that project."""
    chat = rig.chat(key, box.project)
    chat.hooks = False
    chat.prompt("Look around"), chat.reply()
    box.cli("import", str(chat.path))


def test_a_restore_does_not_bring_a_forgotten_commit_back(box, rig):
    name = commit(rig, "Prepare Project Nightjar", folder=box.project, at=days_ago(rig, 1))
    read_by_import(box, rig, "first")
    box.cli("backup", str(backup := rig.folder / "backup.db"))
    box.cli("forget", name, "--yes")
    box.cli("restore", str(backup))
    read_by_import(box, rig, "second")
    assert "Nightjar" not in box.cli("search", "Nightjar").stdout
    assert files_holding(box.home.path, "Nightjar") == []


def test_what_is_committed_between_project_off_and_on_stays_out(box, rig):
    commit(rig, "Add the cart", folder=box.project, at=days_ago(rig, 1))
    box.cli("project", "off")
    commit(rig, "Add the merger", folder=box.project, at=now())
    box.cli("project", "on")
    read_by_import(box, rig, "first")
    assert "cart" in box.cli("search", "cart", "--kind", "commit").stdout
    assert files_holding(box.home.path, "merger") == []
