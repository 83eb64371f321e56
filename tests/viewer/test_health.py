"""Health believes `doctor` only for as long as nothing has changed."""

from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired
from types import SimpleNamespace

import pytest
from support.viewer import change
from typer.testing import CliRunner

from holdover.cli.app import app
from holdover.daemon import web
from holdover.events import HOUR


@pytest.fixture
def runs(monkeypatch):
    """Stand in for `doctor`, which needs a real daemon, and list the environment of each run."""
    made = []

    def run(command, env, **_):
        made.append(env)
        return CompletedProcess(command, 0, '[{"name": "hooks", "ok": true, "detail": "they answer", "remedy": ""}]')

    monkeypatch.setattr(web, "subprocess", SimpleNamespace(run=run, DEVNULL=None, TimeoutExpired=TimeoutExpired))
    return made


@pytest.mark.parametrize("changed", [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", "the time"])
def test_a_result_is_dropped_once_it_may_be_untrue(rig, runs, viewer, changed):
    assert "The daemon is well" not in viewer.text("/ui/health")
    change(viewer, "/health/examine")
    assert "The daemon is well" in viewer.text("/ui/health")
    if changed == "the time":
        rig.time += HOUR
    else:
        (path := Path.home() / changed).parent.mkdir()
        path.write_text("{}")
    page = viewer.get("/ui/health")
    assert "The daemon is well" not in page and "they answer" not in page and "data-at-once" in page


@pytest.mark.parametrize("known_by", ["install", "session"])
@pytest.mark.parametrize("name", [".claude-work", ".claude"])
def test_doctor_looks_where_claude_code_has_its_settings(rig, runs, viewer, known_by, name):
    (profile := Path.home() / name).mkdir()
    if known_by == "install":
        environment = {"CLAUDE_CONFIG_DIR": str(profile), "HOLDOVER_HOME": str(rig.home)}
        done = CliRunner().invoke(app, ["install", "claude-code", "--no-import"], env=environment)
        assert done.exit_code == 0, done.output
    else:
        payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": "Round the totals."}
        rig.send(payload | {"cwd": str(rig.project), "transcript_path": str(profile / "projects/shop/s1.jsonl")})
    change(viewer, "/health/examine")
    assert runs[0].get("CLAUDE_CONFIG_DIR") == (None if (known_by, name) == ("session", ".claude") else str(profile))
    assert "they answer" in viewer.get("/ui/health")
    (profile / "settings.json").write_text("{}")
    assert "they answer" not in viewer.get("/ui/health")


def test_a_second_tab_shares_the_first_ones_run(runs, viewer):
    for again in (False, False, True):
        change(viewer, "/health/examine", again=again)
    assert len(runs) == 2


def test_a_doctor_that_fails_is_shown_and_not_run_for_ever(monkeypatch, runs, viewer):
    def run(command, **_):
        raise TimeoutExpired(command, 600)

    monkeypatch.setattr(web.subprocess, "run", run)
    change(viewer, "/health/examine")
    page = viewer.get("/ui/health")
    assert "did not finish" in page and "data-at-once" not in page
