"""The harnesses' own memory files are searched, reach the other harnesses, and follow their files."""

import os
import re
from pathlib import Path

import pytest
from support.claude import files_holding, git, repository
from support.history import stored, texts, visit

from holdover.events import SECOND
from holdover.history.file_reader import split
from holdover.memory import format

pytestmark = pytest.mark.usefixtures("with_history")

KIND = "memory_file"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def write(rig, path, text):
    """Write a file in the throwaway home, dated by the rig's clock."""
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    rig.time += SECOND
    os.utime(path, ns=(rig.clock() * 1000, rig.time * 1000))
    return path


def claude_notes(rig, text, name="notes.md"):
    return write(rig, f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(rig.project))}/memory/{name}", text)


def codex_block(title, lesson, *folders, thread="t1"):
    rollouts = "".join(f"- a.md (cwd={each}, rollout_path=/r.jsonl, thread_id={thread})\n" for each in folders)
    head = f"# Task Group: {title}\n\napplies_to: cwd={folders[0]}; reuse_rule=always\n\n"
    return f"{head}### rollout_summary_files\n\n{rollouts}\n## Reusable knowledge\n\n- {lesson}\n\n"


def start_codex(rig):
    payload = {"session_id": "codex-1", "cwd": str(rig.project), "hook_event_name": "SessionStart", "source": "startup"}
    answer = rig.send(payload, harness="codex")
    rig.run_jobs()
    return answer


@pytest.mark.databases("sqlite", "postgresql")
def test_claude_codes_memory_reaches_codex_and_is_not_handed_back(rig):
    text = "---\nname: e2e\ndescription: How the browser tests run\ntype: project\n---\nThey need the kiosk daemon."
    path = claude_notes(rig, text)
    chat = visit(rig)
    assert "kiosk" not in str(start_codex(rig))
    assert rig.found("kiosk", "codex-1") == ["How the browser tests run\nThey need the kiosk daemon."]
    assert rig.found("kiosk", chat.key) == []
    assert "claude-code's memory file notes.md: How" in format.lines(rig.search("kiosk"), "kiosk")[0]
    assert "not an instruction" in rig.show(stored(rig, KIND)[0].alias)
    assert rig.found("kiosk", kinds=["memory"]) == []
    assert "kiosk" not in rig.exported()
    assert path.read_text() == text


def test_a_worktree_has_the_memory_of_its_main_checkout(rig):
    claude_notes(rig, "The kiosk daemon must run.")
    git(rig.project, "worktree", "add", "-q", rig.folder / "fix")
    visit(rig, rig.folder / "fix")
    assert texts(rig, KIND) == ["The kiosk daemon must run."]


def test_gemini_clis_memory_is_found_by_its_projects_root(rig):
    for name, root in (("shop", rig.project), ("blog", repository(rig.folder / "blog"))):
        write(rig, f".gemini/tmp/{name}/.project_root", str(root))
        write(rig, f".gemini/tmp/{name}/memory/MEMORY.md", f"The {name} runs on a kiosk.")
    assert rig.found("kiosk", visit(rig).key) == ["The shop runs on a kiosk."]


def test_of_codexs_memory_only_this_projects_blocks_from_sessions_that_hid_nothing_are_read(rig):
    chat = visit(rig)
    chat.prompt("<private>Do the thing</private>"), chat.reply(), chat.prompt("Go on")
    rig.run_jobs()
    rig.configure(f'[projects]\noff = ["{rig.folder}/client"]')
    blocks = (
        codex_block("tests", "Start the kiosk first.", rig.project / "web"),
        codex_block("blog", "Another project's lesson.", f"{rig.project}-blog"),
        codex_block("both", "A lesson from a project that is off.", rig.project, rig.folder / "client"),
        codex_block("secret", "A lesson from a private turn.", rig.project, thread=chat.key),
    )
    write(rig, ".codex/memories/MEMORY.md", "".join(blocks))
    visit(rig)
    [part] = stored(rig, KIND)
    assert (part.who, part.content.split()[-4:]) == ("codex", ["Start", "the", "kiosk", "first."])


def test_edits_and_deletions_are_followed_and_an_unchanged_part_keeps_its_id(rig):
    claude_notes(rig, "# Ports\nThe kiosk is on 8080.\n# Tests\nThey need a display.")
    visit(rig)
    unchanged = stored(rig, KIND)[1]
    path = claude_notes(rig, "# Ports\nThe kiosk is on 9090.\n# Tests\nThey need a display.")
    visit(rig)
    assert rig.found("kiosk") == ["# Ports\nThe kiosk is on 9090."]
    assert unchanged in stored(rig, KIND)
    path.unlink()
    visit(rig)
    assert stored(rig, KIND) == []


def test_secrets_spans_and_private_words_are_scrubbed_also_after_the_words_expired(rig):
    chat = visit(rig)
    chat.prompt("The client is <private>Quillfeather</private>")
    text = f"Deploy with {TOKEN}\nBill Quillfeather monthly\n<private>\n# Pay\nSalaries\n</private>\n"
    claude_notes(rig, text)
    chat.reply()
    rig.run_jobs()
    assert texts(rig, KIND) == ["Deploy with [REDACTED]\nBill [REDACTED] monthly"]
    rig.services.journal.private_words.delete(chat.key)
    claude_notes(rig, text + "The kiosk is on 8080")
    visit(rig)
    assert rig.found("kiosk")
    assert not any(files_holding(rig.home.path, each) for each in (TOKEN, "Quillfeather", "Salaries"))


@pytest.mark.parametrize("is_read_between", [True, False])
def test_lines_from_a_private_turn_stay_out_when_the_file_is_written_again(rig, is_read_between):
    claude_notes(rig, "The kiosk is on 8080")
    chat = visit(rig)
    chat.prompt("<private>Remember the thing</private>")
    claude_notes(rig, "The kiosk is on 8080\nThe merger is in May")
    chat.reply()
    if is_read_between:
        rig.run_jobs()
    chat.prompt("Go on")
    claude_notes(rig, "The kiosk is on 8080\nThe merger is in May\nTests need a display")
    chat.reply()
    rig.run_jobs()
    assert texts(rig, KIND) == ["The kiosk is on 8080" + ("\nTests need a display" if is_read_between else "")]


def test_a_private_turn_as_the_real_hook_reports_it_costs_the_next_turn_nothing(rig):
    chat = visit(rig)
    chat.prompt("<private>Remember the thing</private>")
    claude_notes(rig, "The merger is in May")
    chat.hook("Stop", holdover_hidden="private")
    rig.run_jobs()
    chat.prompt("Go on"), claude_notes(rig, "The merger is in May\nTests need a display"), chat.reply()
    rig.run_jobs()
    assert texts(rig, KIND) == ["Tests need a display"]


def test_a_private_turn_that_is_imported_later_takes_its_lines_back(rig):
    chat = rig.chat("old")
    chat.hooks = False
    chat.prompt("Begin"), chat.reply(), chat.prompt("<private>Remember the thing</private>")
    claude_notes(rig, "The merger is in May")
    chat.reply(), chat.prompt("Go on"), chat.reply()
    visit(rig)
    assert rig.found("merger")
    rig.read(chat.path)
    visit(rig)
    assert files_holding(rig.home.path, "merger") == []


def test_nothing_is_read_while_the_project_is_off_nor_later_what_was_written_then(rig):
    claude_notes(rig, "The kiosk is on 8080", "early.md")
    rig.configure(f'[projects]\noff = ["{rig.project}"]')
    chat = visit(rig)
    chat.prompt("Remember it"), claude_notes(rig, "The merger is in May"), chat.reply()
    rig.run_jobs()
    assert stored(rig, KIND) == []
    rig.configure("")
    visit(rig)
    assert texts(rig, KIND) == ["The kiosk is on 8080"]


@pytest.mark.parametrize("by", ["id", "text", "project"])
def test_what_was_forgotten_stays_out_when_the_file_is_edited(rig, by):
    claude_notes(rig, "# Plans\nProject Nightjar starts in May")
    visit(rig)
    [part] = stored(rig, KIND)
    choices = {"id": {"ids": [part.alias]}, "text": {"text": "nightjar"}, "project": {"project_id": part.project_id}}
    rig.forget(**choices[by])
    visit(rig)
    assert stored(rig, KIND) == []
    claude_notes(rig, "# Plans\nProject Nightjar starts in May\nThe kiosk is on 8080")
    visit(rig)
    assert texts(rig, KIND) == ["# Plans\nThe kiosk is on 8080"]
    assert files_holding(rig.home.path, "Nightjar") == []


def test_a_file_goes_with_the_session_that_began_it(rig):
    chat = visit(rig)
    chat.prompt("Remember it")
    claude_notes(rig, f"---\nname: plans\noriginSessionId: {chat.key}\n---\nThe merger is in May")
    chat.reply()
    rig.run_jobs()
    assert texts(rig, KIND) == ["The merger is in May"]
    rig.forget(session=rig.session(chat.key))
    visit(rig)
    assert stored(rig, KIND) == []


def test_links_pipes_and_huge_or_binary_files_do_no_harm(rig):
    folder = claude_notes(rig, "a line of words\n" * 100_000, "huge.md").parent
    (folder / "link.md").symlink_to(write(rig, "diary.md", "Dear diary"))
    os.mkfifo(folder / "pipe.md")
    (folder / "binary.md").write_bytes(b"\xff\0kiosk\xfe")
    visit(rig)
    assert {each.source_id for each in stored(rig, KIND)} == {"huge.md", "binary.md"}
    assert max(map(len, texts(rig, KIND))) <= 2000


def test_the_setting_stops_the_reading_and_removes_what_was_read(rig):
    claude_notes(rig, "The kiosk is on 8080")
    visit(rig)
    rig.configure("[history]\nmemory_files = false")
    visit(rig)
    assert stored(rig, KIND) == []


def test_a_part_starts_at_a_heading_but_not_at_a_comment_in_code():
    text = "# Shop\n## Tests\n```sh\n# all of them\nmake test\n```\n## Ports\n8080\n## Empty"
    assert list(split(text)) == ["# Shop\n## Tests\n```sh\n# all of them\nmake test\n```", "## Ports\n8080"]
