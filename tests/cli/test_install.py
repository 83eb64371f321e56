import json

import pytest

from holdover.harnesses.claude_code.hooks import TIMEOUTS

FOREIGN = b'{\n    "env": {"TOKEN": "quokka99"},\n    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "beep"}]}]}\n}'  # noqa: E501


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@pytest.mark.quick
def test_install_twice_then_uninstall_leaves_the_settings_and_the_data(box, tmp_path):
    write(real := tmp_path / "dotfiles" / "settings.json", FOREIGN)
    real.chmod(0o640)
    box.settings.parent.mkdir()
    box.settings.symlink_to(real)
    box.cli("install")
    once = real.read_bytes()
    assert "already" in box.cli("install", "claude-code").stdout and real.read_bytes() == once
    settings = json.loads(once)
    assert set(settings) == {"env", "hooks"} and set(settings["hooks"]) == set(TIMEOUTS)
    assert [set(group["hooks"][0]) for group in settings["hooks"]["Stop"]] == [
        {"type", "command"},
        {"type", "command", "timeout"},
    ]
    box.command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    box.chat().prompt("go")
    box.cli("uninstall")
    assert real.read_bytes() == FOREIGN and box.settings.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert box.daemon() is None and len(box.events()) == 1
    assert not any(b"quokka99" in path.read_bytes() for path in box.home.path.rglob("*") if path.is_file())


def test_a_dry_run_changes_nothing(box):
    assert '"PostToolUse"' in box.cli("install", "--dry-run").stdout
    assert list(box.user.iterdir()) == []


def test_install_says_so_when_it_finds_no_harness(box):
    assert "No harness was found" in box.cli("install").stdout
    assert "No harness was found" not in box.cli("install").stdout


@pytest.mark.parametrize("data", [b'{"a": 1,}', b"[]", b'{"hooks": []}', b"\xff\xfe{\0}\0"])
def test_settings_that_cannot_be_parsed_are_left_untouched(box, data):
    write(box.settings, data)
    assert "left untouched" in box.cli("install", check=False).stderr
    assert box.settings.read_bytes() == data


def test_install_offers_past_sessions_without_asking_a_pipe(box):
    chat = box.chat()
    chat.hooks, chat.path = False, box.user / ".claude" / "projects" / "shop" / "s1.jsonl"
    chat.prompt("go")
    assert "`holdover import` reads them" in box.cli("install").stdout and box.json("sessions") == []
    assert "Imported 1 new event" in box.cli("install", "--import").stdout


def test_doctor_names_the_remedy_for_missing_and_for_dead_hooks(box):
    assert "holdover install claude-code" in box.cli("doctor", check=False).stdout
    box.cli("install")
    assert all(check["ok"] for check in box.json("doctor")) and box.json("sessions") == []
    box.settings.write_text(box.settings.read_text().replace("-S -I ", "-S -I /moved"))
    report = box.cli("doctor", check=False).stdout
    assert "another installation" in report and "holdover install claude-code" in report
    box.cli("install")
    box.cli("doctor")


def test_an_unknown_harness_is_named(box):
    assert "no harness 'emacs'. Known: claude-code" in box.cli("install", "emacs", check=False).stderr
