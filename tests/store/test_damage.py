import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.claude import files_holding
from support.rig import Rig

from holdover.archive.repair import repair_into
from holdover.events import now
from holdover.hook import spool
from holdover.store import damage, files, migrate
from holdover.workspace.absent import AbsentWorkspaces

pytestmark = pytest.mark.databases("sqlite")

RELEASED = Path(__file__).parent.parent / "fixtures" / "stores" / "0004.db.gz"
PAGE = 4096


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def root_of(path, table):
    return (sql(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")[0][0] - 1) * PAGE


def wipe(table):
    return lambda path: overwrite(path, root_of(path, table), bytes(PAGE))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home").mkdir()
    (path := tmp_path / "home" / "holdover.db").write_bytes(gzip.decompress(RELEASED.read_bytes()))
    return path


def repaired(path):
    return repair_into(path, path.with_name("new.db"), AbsentWorkspaces(), now())


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: overwrite(path, 0, b"x" * 100),
        lambda path: path.write_bytes(path.read_bytes()[: PAGE * 3]),
        lambda path: path.write_bytes(b""),
        lambda path: Path(f"{path}-wal").write_bytes(b"x" * PAGE),
    ],
    ids=["header", "cut short", "emptied", "log"],
)
def test_a_damaged_database_is_set_aside_as_it_is_and_no_new_one_is_begun(tmp_path, harm):
    migrate.migrate(path := tmp_path / "holdover.db", tmp_path / "backups")
    harm(path)
    before = {part.name: part.read_bytes() for part in (path, Path(f"{path}-wal")) if part.exists()}
    for _ in range(2):
        with pytest.raises(damage.SetAsideError, match="holdover repair"):
            migrate.open_database(path, tmp_path / "backups")
    assert not path.exists()
    assert {name: (tmp_path / name.replace(".db", ".db.damaged")).read_bytes() for name in before} == before


@pytest.mark.parametrize(
    ("harm", "lost", "error"),
    [
        (lambda path: overwrite(path, 0, b"x" * 100), [], files.DamagedError),
        (wipe("sessions"), ["sessions"], files.DamagedError),
        (
            lambda path: sql(path, "UPDATE text_turn_data SET block = x'ffff' WHERE id > 10"),
            [],
            files.DamagedIndexError,
        ),
        (lambda path: sql(path, "UPDATE text_turn_data SET block = x'' WHERE id = 10"), [], files.DamagedIndexError),
    ],
    ids=["header", "sessions", "search index", "list of segments"],
)
def test_repair_keeps_every_event_when_something_else_is_damaged(path, harm, lost, error):
    query = "SELECT key, events.uid FROM events JOIN sessions ON sessions.id = session_id ORDER BY 2"
    events, origin = sql(path, query), sql(path, "SELECT value FROM facts WHERE name = 'origin'")
    harm(path)
    damaged = path.read_bytes()
    with pytest.raises(error):
        files.verify(path)
    assert repaired(path).lost == lost
    files.verify(new := path.with_name("new.db"))
    assert sql(new, query) == events and sql(new, "SELECT value FROM facts WHERE name = 'origin'") == origin
    assert path.read_bytes() == damaged


def test_repair_loses_only_the_events_of_a_lost_page_and_those_that_make_no_sense(path):
    kept = {uid for (uid,) in sql(path, "SELECT uid FROM events WHERE body NOT LIKE '%Coupons stack.%'")}
    sql(path, "UPDATE events SET body = '{' WHERE body LIKE '%Coupons stack.%'")
    data = path.read_bytes()
    start = data.index(b'{"text":"Add percent discounts') // PAGE * PAGE
    kept -= {uid for uid in kept if uid.encode() in data[start : start + PAGE]}
    overwrite(path, start, bytes(PAGE))
    assert repaired(path).lost == ["events"]
    assert kept and {uid for (uid,) in sql(path.with_name("new.db"), "SELECT uid FROM events")} == kept


def test_a_database_that_is_emptied_in_use_is_not_written_to_again(tmp_path):
    with closing(Rig(tmp_path)) as rig:
        rig.chat().prompt("Round the totals")
        rig.home.database.write_bytes(b"")
        assert not rig.services.database.is_in_place()
    assert damage.aside(rig.home.database).read_bytes() == b"" and not rig.home.database.exists()


def test_damage_in_use_is_told_hooks_go_on_and_doctor_leads_back(box):
    chat = box.chat()
    chat.prompt("Round the totals for Project Nightjar")
    box.cli("start")
    box.settle()
    box.cli("stop")
    sql(box.home.database, "PRAGMA wal_checkpoint(TRUNCATE)")
    wipe("events_by_digest")(box.home.database)
    damaged = box.home.database.read_bytes()
    box.cli("start")
    chat.prompt("Now the coupons")
    assert damage.is_aside(box.home.database) and len(spool.listing(str(box.home))) == 1
    assert "holdover repair" in box.chat("new").hook("SessionStart")["systemMessage"]
    failed = [check for check in json.loads(box.cli("doctor", "--json", check=False).stdout) if not check["ok"]]
    assert failed[0]["remedy"] == "Run `holdover repair`."

    assert "Every table could be read" in box.cli("repair").stdout
    (kept,) = box.home.backups.glob("before-repair-*.db")
    assert kept.read_bytes() == damaged
    assert "Now the coupons" in box.chat("later").start() and len(box.events("prompt")) == 2
    box.cli("forget", "--text", "Project Nightjar", "--yes")
    assert files_holding(box.home.path, "Nightjar") == []


def test_repair_says_when_the_log_is_lost(box):
    box.cli("remember", "Prices are kept in cents")
    box.cli("stop")
    sql(box.home.database, "PRAGMA wal_checkpoint(TRUNCATE)")
    Path(f"{box.home.database}-wal").write_bytes(b"x" * PAGE)
    said = box.cli("repair").stdout
    assert "1 memory" in said and "the latest changes are lost" in said
