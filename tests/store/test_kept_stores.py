"""Stores that earlier versions wrote. `keep_store.py` makes one, and makes it again if an unreleased schema changes."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.claude import files_holding
from support.rig import Rig

from holdover.archive.rebuild import rebuild
from holdover.events import from_iso
from holdover.store.schema import metadata

STORES = Path(__file__).parent.parent / "fixtures" / "stores"
KEPT = sorted(path.name[:4] for path in STORES.glob("*.db.gz"))
# A migration may ask for work.
QUEUES = ("jobs", "unindexed", "unembedded", "facts")


def counts(path):
    with closing(sqlite3.connect(path)) as connection:
        names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
        tables = sorted(names & metadata.tables.keys() - set(QUEUES))
        return {name: connection.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in tables}


def within(then, now):
    """Later versions may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return all(name in now and within(value, now[name]) for name, value in then.items())
    return then == now


def lost(rig, records):
    exported = list(map(json.loads, rig.exported().splitlines()))
    return [record for record in records if not any(within(record, each) for each in exported)]


@pytest.mark.parametrize("revision", KEPT)
def test_a_kept_store_opens_whole_and_goes_on_working(tmp_path, revision):
    records = list(map(json.loads, gzip.decompress((STORES / f"{revision}.jsonl.gz").read_bytes()).splitlines()))
    (tmp_path / "home").mkdir()
    path = tmp_path / "home" / "holdover.db"
    path.write_bytes(gzip.decompress((STORES / f"{revision}.db.gz").read_bytes()))
    before = counts(path)
    with closing(Rig(tmp_path)) as rig:
        rig.time = max(from_iso(record["at"]) for record in records if record["record"] == "event") + 60_000_000
        assert before.items() <= counts(path).items()
        assert lost(rig, records) == []
        rig.run_jobs()
        assert "Coupons stack in the order they were added" in rig.brief("discounts")
        assert any("heron logo" in text for text in rig.found("heron", project="all"))
        assert any("价格" in text for text in rig.found("价格", project="all"))
        assert rig.found("orders kept", project="all", kinds=["memory"]) == ["Orders are kept in PostgreSQL"]

        rig.chat("coupons").prompt("Expire the coupons")
        assert "Expire the coupons" in rig.brief("coupons")
        rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
        primary = [each for each in records if each["record"] != "checkpoint" and each.get("made_by") != "rules"]
        assert lost(rig, primary) == []
        rig.forget(text="heron logo")
        assert rig.daemon.problems() == []
    assert files_holding(rig.home.path, "heron") == []
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
