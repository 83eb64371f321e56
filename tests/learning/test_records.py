"""Observations, summaries, know-how and staleness."""

import json
import shutil

import pytest
from support.claude import git

from holdover.archive.rebuild import rebuild
from holdover.events import DAY, HOUR, now
from holdover.learning import turns

FAILING = "Exit code 1\nFAILED tests/test_cart.py::test_total - assert 8.991 == 8.99"


def made(rig, source):
    rig.run_jobs()
    found = map(json.loads, rig.exported().splitlines())
    return [each for each in found if each["record"] == "memory" and each["source_type"] == source]


def fix_the_cart(chat):
    chat.prompt("Fix the rounding of totals, but don't commit yet")
    chat.read("prices.py")
    chat.run("pytest", error=FAILING)
    chat.edit("cart.py")
    chat.run("pytest", "3 passed")
    chat.reply("The root cause was float arithmetic. Next: update the docs.")


def test_a_run_becomes_one_titled_record_that_is_listed_and_found(rig):
    fix_the_cart(rig.chat())
    (seen,) = made(rig, "run")
    details = seen["details"]
    assert (seen["type"], seen["made_by"], len(seen["sources"])) == ("bugfix", "rules", 5)
    assert details["title"] == "Changed cart.py for “Fix the rounding of totals”"
    assert (details["files_read"], details["files_modified"]) == (["prices.py"], ["cart.py"])
    assert "assert 8.991 == 8.99; it passed later" in details["facts"][0]
    rig.chat("between").prompt("Write the release notes")  # The brief's own session is not listed again.
    assert f"just now, bugfix: {details['title']}" in rig.chat("next").start()
    assert rig.found("rounding", kinds="observation") == [seen["content"]]


def test_a_turn_is_cut_where_the_work_moves_on(rig):
    chat = rig.chat()
    chat.prompt("Add coupons and gift cards")
    chat.tool("ExitPlanMode", {"plan": "# Coupons first"})
    chat.edit("coupons.py")
    chat.run("pytest")
    chat.edit("cards.py")
    chat.run("git commit -am 'Rename the card fields'", "[main 1a2b3c4] Rename the card fields")
    chat.reply()
    chat.prompt("How is tax worked out?")
    chat.read("tax.py")
    chat.reply()
    assert [each["type"] for each in made(rig, "run")] == ["decision", "feature", "refactor", "discovery"]


def test_a_summary_has_what_the_events_show(rig):
    fix_the_cart(rig.chat())
    fields = made(rig, "turn")[0]["details"]
    assert (fields["request"], fields["investigated"]) == (
        "Fix the rounding of totals, but don't commit yet",
        "Read prices.py",
    )
    assert "float arithmetic" in fields["learned"] and "update the docs" in fields["next_steps"]
    assert fields["completed"] == "Changed cart.py\n`pytest` passed"


def test_a_claim_is_no_evidence_and_a_failing_change_is_not_completed(rig):
    chat = rig.chat()
    chat.prompt("Deploy the shop to production")
    chat.reply("Deployed, and all tests pass.")
    chat.prompt("Fix the rounding of totals")
    chat.edit("cart.py")
    chat.run("pytest", error=FAILING)
    chat.hook("Stop")
    claimed, failing = (each["details"] for each in made(rig, "turn"))
    assert [claimed[name] for name in ("investigated", "learned", "completed", "next_steps")] == [""] * 4
    assert failing["completed"] == "" and failing["next_steps"].startswith("Still failing: `pytest`")


def test_a_session_that_never_ends_is_closed_and_summed_up_and_can_go_on(rig):
    chat = rig.chat()
    fix_the_cart(chat)
    chat.prompt("Now document the rounding rule")
    chat.edit("manual.py")
    rig.time += HOUR // 2
    assert len(made(rig, "turn")) == 1 and made(rig, "session") == []
    rig.time += HOUR
    (whole,) = made(rig, "session")
    assert rig.session().end_reason == "quiet" and "manual.py (not checked)" in whole["details"]["completed"]
    chat.edit("CHANGES.md")
    assert rig.session().ended_at is None
    chat.end()
    assert [(each["id"], "CHANGES.md" in each["content"]) for each in made(rig, "session")] == [(whole["id"], True)]


def test_records_keep_their_ids_through_a_rebuild_and_do_not_depend_on_when_jobs_ran(rig, monkeypatch):
    monkeypatch.setattr(turns, "MAX_EVENTS", 40)
    chat = rig.chat()
    for _ in range(3):
        fix_the_cart(chat)
        chat.prompt("Go through every module and tidy it")
        for n in range(100):
            chat.edit(f"part{n}.py")
            if n % 7 == 0:
                rig.time += 2_000_000
                rig.run_jobs()
        chat.reply()
    chat.end()
    assert len(made(rig, "run")) == 12
    before = rig.exported()
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert rig.exported() == before


def test_a_record_whose_evidence_has_expired_is_left_alone(rig):
    chat = rig.chat()
    chat.prompt("Commit it all")
    chat.run("git commit -F message.txt", "[main 1a2b3c4] Round totals")
    chat.reply()
    (before,) = made(rig, "run")
    rig.time += 100 * DAY
    rig.run_jobs()
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
    assert "output expired" in rig.exported() and made(rig, "run") == [before] and "Round totals" in before["content"]


def test_an_import_learns_too_and_an_export_brings_nothing_twice(box):
    chat = box.chat()
    chat.hooks = False
    fix_the_cart(chat)
    box.cli("import", chat.path)
    (export := box.folder / "export.jsonl").write_text(before := box.cli("export").stdout)
    box.environment["HOLDOVER_HOME"] = str(box.folder / "second")
    box.cli("import", export)

    def memories(text):
        return sorted(line for line in text.splitlines() if '"record":"memory"' in line)

    assert len(memories(before)) == 3 and memories(box.cli("export").stdout) == memories(before)


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("uv run pytest -q 2>&1 | tail -5", "3 passed", ["Test with `uv run pytest -q`"]),
        (
            "cd web && npm run lint && npm run build",
            "",
            ["Lint with `cd web && npm run lint`", "Build with `cd web && npm run build`"],
        ),
        ("source .venv/bin/activate && mypy src", "", ["Type-check with `source .venv/bin/activate && mypy src`"]),
        ("pytest tests/test_cart.py::test_total", "", []),
        ("pytest | tail", "sh: pytest: command not found", []),
        ("pytest || true", "", []),
        ("npm test | tail", "sh: 1: jest: not found", []),
        ("npx eslint . | tail", "✖ 1 problem (1 error, 0 warnings)", []),
        *((each, "", []) for each in ("cargo test parse", "mvn test -Dtest=Cart", "make -n test", "npx jest -u")),
        ("echo make test", "", []),
        ("pip install pytest", "", []),
    ],
)
def test_know_how_is_a_command_that_really_passed_on_the_whole_project(rig, command, output, expected):
    chat = rig.chat()
    chat.run("make test", error="Exit code 2\nNo rule to make target")
    chat.run(command, output)
    chat.reply()
    assert [each["content"] for each in made(rig, "know-how")] == expected
    handed = rig.chat("next").start("clear")
    assert all(line in handed for line in expected)


def test_know_how_follows_a_habit_not_a_one_off(rig):
    chat = rig.chat()
    for commands, expected in ((["npm test"] * 3 + ["yarn test"], "npm"), (["yarn test"] * 3, "yarn")):
        for command in commands:
            chat.run(command)
        chat.reply()
        assert [each["content"] for each in made(rig, "know-how")] == [f"Test with `{expected} test`"]


def test_a_memory_about_a_file_says_when_it_has_changed_gone_or_is_of_another_branch(rig):
    (cart := rig.project / "cart.py").write_text("RATE = 1")
    rig.remember("The tax rate is a constant in cart.py.")

    def remark():
        handed, (hit,) = rig.chat(f"s{rig.clock()}").start(), rig.search("tax rate").hits
        assert (
            (f"[may be stale: {hit.record.stale}]" in handed) == ("stale" in rig.show("m1")) == bool(hit.record.stale)
        )
        return hit.record.stale

    cart.write_text("RATE = 1")
    assert remark() == ""
    cart.write_text("RATE = 2")
    assert remark() == "cart.py changed since"
    rig.remember("The tax rate is a constant in cart.py.")
    git(rig.project, "checkout", "-qb", "other")
    assert remark() == "from branch main"
    cart.unlink()
    assert remark() == "cart.py gone; from branch main"
    shutil.rmtree(rig.project)
    assert "stale" not in rig.show("m1")


def test_an_observation_goes_stale_with_its_file(rig):
    (rig.project / "cart.py").write_text("one")
    rig.time = now()
    fix_the_cart(rig.chat())
    rig.run_jobs()
    rig.chat("between").prompt("Write the release notes")  # The brief's own session is not listed again.
    assert "stale" not in rig.chat("b").start()
    (rig.project / "cart.py").write_text("two")
    assert "totals” [may be stale: cart.py changed since]" in rig.chat("c").start()


def test_nothing_is_marked_for_a_workspace_on_another_machine(rig):
    fix_the_cart(rig.chat("a", "/elsewhere/shop"))
    rig.run_jobs()
    assert [hit.record.stale for hit in rig.search("rounding", kinds="observation", project="all").hits] == [""]
