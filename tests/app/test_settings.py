import pytest

from holdover.app import settings
from holdover.errors import HoldoverError


def load(tmp_path, data=b""):
    (tmp_path / "config.toml").write_bytes(data)
    return settings.load(tmp_path / "config.toml")


def test_the_defaults_are_the_continuity_protocols(tmp_path):
    assert load(tmp_path)[0].continuity.model_dump() == {
        "enabled": True,
        "prompt_interval": 10,
        "time_interval_ms": 900000,
        "max_checkpoints_per_session": 50,
        "retention_days": 7,
        "recovery_budget_chars": 2000,
        "recovery_window_hours": 4,
    }


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDOVER_CONTINUITY__PROMPT_INTERVAL", "3")
    monkeypatch.setenv("HOLDOVER_PORT", "4000")
    chosen, _ = load(tmp_path, b"[continuity]\npromptInterval = 5\nretention_days = 1\n[daemon]\nport = 1")
    assert (chosen.continuity.prompt_interval, chosen.continuity.retention_days, chosen.daemon.port) == (3, 1, 4000)


def test_a_file_saved_on_windows_is_read(tmp_path):
    assert load(tmp_path, "[daemon]\r\nport = 1\r\n".encode("utf-8-sig"))[0].daemon.port == 1


def test_unknown_keys_are_reported_and_wrong_values_named(tmp_path):
    assert load(tmp_path, b"[continuity]\nenabld = false\n[other]")[1] == ["continuity.enabld", "other"]
    with pytest.raises(HoldoverError, match=r"continuity\.prompt_interval"):
        load(tmp_path, b"[continuity]\nprompt_interval = 0")
    with pytest.raises(HoldoverError, match="line 2"):
        load(tmp_path, b"[daemon]\nport = = 1\n")


def test_a_running_daemon_keeps_its_last_good_settings_and_says_so_once(rig):
    rig.configure("[continuity]\nprompt_interval = 3")
    assert rig.services.policy.prompt_interval == 3
    rig.configure("[continuity")
    assert "config.toml cannot be read" in rig.chat("a").hook("SessionStart")["systemMessage"]
    assert "systemMessage" not in rig.chat("b").hook("SessionStart")
    assert rig.services.policy.prompt_interval == 3


def test_every_setting_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "settings.md").read_text()

    def keys(values):
        for name, value in values.items():
            yield from (f"{name}.{key}" for key in keys(value)) if isinstance(value, dict) else [name]

    assert [key for key in keys(settings.Settings().model_dump()) if f"`{key}`" not in manual] == []
