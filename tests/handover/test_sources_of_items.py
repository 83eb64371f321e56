"""Each item names the event that it came from, and the log, the viewer and forgetting go by that."""

import json

from sqlalchemy import update
from support.claude import files_holding
from typer.testing import CliRunner

from holdover.cli.app import app
from holdover.events import Plan, Step
from holdover.memory import saving
from holdover.sessions import delivered, records
from holdover.store import schema
from holdover.viewer import sheets


def worked(rig):
    chat = rig.chat()
    chat.prompt("Make the lighthouse blink twice a second. Never touch the lens.")
    chat.edit("lamp.py")
    chat.read("lamp.py")
    chat.read("keeper.py")
    chat.run("pytest -k blink", error="Exit code 1\nFAILED test_blink - too dim")
    chat.reply("The wick is too short for that.")
    return chat


def copies(rig):
    with rig.services.database.read() as connection:
        return delivered.copies_where(connection)


def calls(rig):
    return [event.alias for event in rig.events(kind="tool_call")]


def test_a_changed_files_source_is_its_edit_even_after_a_read(rig):
    worked(rig).compact()
    edit, _, read, _ = calls(rig)
    files = {item.key: item.sources for item in copies(rig)[0].content.items() if item.kind == "file"}
    assert files == {"lamp.py": (edit,), "keeper.py": (read,)}


def test_each_line_of_the_context_page_leads_to_its_event(rig):
    worked(rig).compact()
    with rig.services.database.read() as connection:
        sheet = sheets.lay_out(connection, delivered.copies_where(connection)[0].content, 5000)
    origins = {line.text.partition(":")[0]: line.origin for _, lines in sheet.sections for line in lines}
    assert origins["Latest request"] == rig.events(kind="prompt")[0].alias
    assert origins["Files changed"] == calls(rig)[0]
    assert origins["Failing"] == calls(rig)[3]


def test_each_open_step_cites_the_event_that_worded_it(rig):
    rig.chat().prompt("Build the lighthouse")
    for step in (Step("1", "Lay the stones"), Step("2", "Fit the lamp"), Step("1", status="in_progress")):
        rig.services.notes.record(rig.session(), Plan((step,), whole=False))
    with rig.services.database.read() as connection:
        items = rig.services.handovers(connection).of_session(records.require(connection, "s1")).content.items()
    first, second, _ = (event.alias for event in rig.events(kind="plan"))
    assert [item.sources for item in items if item.kind == "plan"] == [(first,), (second,)]


def test_forgetting_an_event_erases_only_the_items_that_cite_it(rig):
    worked(rig).compact()
    (before,), reply = copies(rig), rig.events(kind="reply")[0].alias
    rig.forget(ids=[reply])
    (after,) = copies(rig)
    assert not files_holding(rig.home.path, "wick is too short")
    lost = [item for item in before.content.items() if item not in after.content.items()]
    assert lost and all(reply in item.sources for item in lost)


def test_an_item_whose_source_was_replaced_goes_with_the_next_erasure(rig):
    chat = worked(rig)
    other, replaced = rig.remember("The oil is colza"), rig.remember("The keeper is Ida")
    chat.compact()
    with rig.services.database.write() as connection:
        saving.erase(connection, replaced, "withdrawn")
    rig.forget(ids=[other.alias])
    assert "Ida" not in copies(rig)[0].text


def test_a_copy_that_is_only_prose_is_shown_and_goes_whole(rig):
    handed = worked(rig).compact()
    with rig.services.database.write() as connection:
        connection.execute(update(schema.copies).values(text=handed, packed=""))
        sheet = sheets.lay_out(connection, delivered.copies_where(connection)[0].content, 5000)
    assert [line.text for _, lines in sheet.sections for line in lines] == handed.split("\n")
    rig.forget(ids=[rig.events(kind="reply")[0].alias])
    assert not files_holding(rig.home.path, "wick is too short")


def test_brief_prints_its_items_as_json(rig, monkeypatch):
    worked(rig)
    monkeypatch.setenv("HOLDOVER_HOME", str(rig.home.path))
    printed = json.loads(CliRunner().invoke(app, ["brief", "--project", str(rig.project), "--json"]).stdout)
    assert all(item["text"] in printed["text"] for item in printed["items"])
    changed = next(item for item in printed["items"] if item["text"].startswith("Files changed"))
    assert (changed["section"], changed["sources"]) == ("Session Recovery Context", [calls(rig)[0]])
