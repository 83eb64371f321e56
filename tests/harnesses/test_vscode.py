from support.actors import actor_of

from holdover.harnesses.base import Stamp
from holdover.harnesses.vscode import HARNESS


def test_nothing_is_handed_over_where_no_model_would_get_it(rig):
    rig.remember("The shop's prices are in Swiss francs.", pinned=True)
    window = {"session_id": "s1", "cwd": str(rig.project)}
    for fields in ({"hook_event_name": "SessionStart"}, {"hook_event_name": "UserPromptSubmit", "prompt": "Prices"}):
        assert not HARNESS.parse(window | fields, Stamp("id", 1, {}), frozenset()).injects
        assert rig.send(window | fields, harness="vscode") == {}
    assert "Swiss francs" in actor_of("vscode")(rig.send, "s1", rig.project, rig.clock, rig.folder).start()


def test_it_is_present_and_in_order_only_with_the_extension(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    (extensions := tmp_path / "user" / ".vscode-server" / "extensions").mkdir(parents=True)
    (obstacle,) = HARNESS.obstacles()
    assert not HARNESS.is_present() and "make vsix" in obstacle.remedy
    (extensions / "holdover.holdover-0.1.0").mkdir()
    assert HARNESS.is_present() and not list(HARNESS.obstacles())
