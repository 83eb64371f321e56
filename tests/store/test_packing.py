from contextlib import closing

import pytest
from sqlalchemy import select, text
from support.claude import files_holding

from holdover.store import salvage, schema
from holdover.store.migrate import open_database

LONG = "".join(f"line {n} of the ledger, café\n" for n in range(300)) + "Owed to Quokkaberry"


def stored(database):
    with database.read() as connection:
        return connection.scalars(select(schema.events.c.body).where(schema.events.c.kind == "tool_call")).all()


def test_a_long_event_is_read_searched_and_forgotten_like_a_short_one(rig):
    rig.chat().run("cat ledger", LONG)
    rig.run_jobs()
    assert rig.events(kind="tool_call")[0].body.output == LONG and rig.found("quokkaberry")
    assert rig.services.database.is_shared or files_holding(rig.services.home.path, "Owed to Quokkaberry")
    rig.forget(text="owed to quokkaberry")
    rig.run_jobs()
    assert not stored(rig.services.database) and not files_holding(rig.services.home.path, "uokkaberry")


@pytest.mark.databases("sqlite")
def test_it_takes_less_than_half_the_room_and_a_repair_keeps_it_unless_it_is_damaged(rig, tmp_path):
    chat, database = rig.chat(), rig.services.database
    chat.run("cat ledger", LONG)
    chat.run("cat copy", LONG)
    whole, _ = stored(database)
    with database.write() as connection:
        assert connection.scalar(text("SELECT max(length(body)) FROM events")) < len(LONG) / 2
        connection.execute(text("UPDATE events SET body = substr(body, 1, 99) WHERE id = (SELECT max(id) FROM events)"))
    assert salvage.salvage(database.path, tmp_path / "new.db") == ["events"]
    with closing(open_database(tmp_path / "new.db", None)) as repaired:
        assert stored(repaired) == [whole]
