import json

import pytest

from holdover.access import audit, tokens
from holdover.access.callers import Caller
from holdover.collab import documents, tasks
from holdover.errors import NotFoundError
from holdover.mcp import tools
from holdover.memory import edits
from holdover.memory.requests import Statement, checked

PLANT = "quokkaberry7719"


def entries(rig):
    with rig.services.database.read() as connection:
        return audit.latest(connection, None)[::-1]


@pytest.fixture
def ann(rig):
    with rig.services.database.write() as connection:
        _, secret = tokens.create(connection, "Ann's laptop", "default", "", ["remember", "modify", "forget"], 0)
        return tokens.caller_for_secret(connection, secret)


@pytest.mark.databases("sqlite", "postgresql")
def test_changes_to_a_memory_are_put_down_to_the_token_without_their_text(rig, ann, monkeypatch):
    monkeypatch.setattr("holdover.app.wiring.Services.wait_for", lambda *_: True)
    memory_service, old = rig.services.memory_service, rig.remember(f"Herons {PLANT} are shy")
    edits.pin(memory_service, ann, old.alias, True)
    edits.reword(memory_service, ann, old.alias, checked(Statement, {"content": f"Herons {PLANT} are bold"}))
    new, _ = memory_service.remember(checked(Statement, {"content": f"No {PLANT}", "supersedes": [old.alias]}), ann)
    tools.call(rig.services, "memory_forget", {"text": f"No {PLANT}", "confirm": True}, ann)
    found = entries(rig)
    assert [(entry.action, entry.ids, entry.details) for entry in found] == [
        ("pin", [old.uid], {}),
        ("edit", [old.uid], {}),
        ("supersede", [old.uid], {"successor": new.uid}),
        ("forget", [new.uid], {"memories": 1}),
    ]
    assert {entry.who for entry in found} == {f"token {ann.token} (Ann's laptop) as default"}
    assert PLANT not in str(found)


def test_changes_to_anothers_task_and_document_are_recorded(rig, ann):
    with rig.person() as (connection, person):
        task = tasks.create(connection, person, tasks.Change(f"Count {PLANT}"))
        first = documents.write(connection, person, PLANT, "One")
    rig.call("update_task", ann, taskId=task.alias, status="cancelled", project=str(rig.project))
    rig.call("write_document", Caller("bob"), documentType=PLANT, content="Two", project=str(rig.project))
    of_task, of_document = entries(rig)
    assert (of_task.token, of_task.ids, of_task.details) == (ann.token, [task.uid], {"status": "cancelled"})
    assert (of_document.who, of_document.ids) == ("agent bob", [first.uid]) and PLANT not in str(entries(rig))


def test_a_change_and_its_entry_are_made_together_or_not_at_all(rig, ann, monkeypatch):
    memory = rig.remember("Herons are shy")
    with pytest.raises(NotFoundError):
        edits.pin(rig.services.memory_service, ann, "m99", True)
    monkeypatch.setattr(audit, "record", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        edits.pin(rig.services.memory_service, ann, memory.alias, True)
    assert entries(rig) == [] and not rig.search("herons").hits[0].record.memory.pinned


def test_the_command_lists_access_changes_and_a_forgotten_project_without_its_name(box):
    made = box.json("token", "create", "ci")
    box.cli("token", "revoke", made["id"])
    box.cli("agent", "bob", "--policy", "isolated")
    box.cli("vault", "access", "bob", "read")
    box.cli("remember", "Herons are shy")
    box.cli("forget", "--project", box.project, "--yes")
    found = box.json("audit")
    assert [each["action"] for each in found] == ["forget", "set-access", "set-policy", "revoke-token", "create-token"]
    assert all(each["person"] for each in found) and found[0]["details"] == {"memories": 1}
    assert not any(word in json.dumps(found) for word in ("shop", "Herons", made["token"]))
    assert "the user  forget  memories=1" in box.cli("audit", "--limit", "1").stdout


@pytest.mark.databases("sqlite")
def test_restoring_a_backup_does_not_take_back_the_record(box):
    backup = box.cli("backup").stdout.strip()
    box.cli("agent", "bob", "--policy", "isolated")
    box.cli("restore", backup)
    assert [each["action"] for each in box.json("audit")] == ["restore", "set-policy"]
