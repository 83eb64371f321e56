"""What is particular to PostgreSQL: its messages, its locks, and several servers on one store."""

import json
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import get_args

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, select
from support.api import Api
from support.postgres import Postgres
from support.rig import Rig
from support.sandbox import Sandbox, wait_for
from support.stored import holding

from holdover.archive import export
from holdover.daemon import job_handlers
from holdover.errors import HoldoverError, TooLargeError
from holdover.events import SECOND, now
from holdover.ingest import journal_sync
from holdover.memory import saving
from holdover.store import address, jobs, migrate, postgresql, vector_index
from holdover.store.database import fact, new_uid, set_fact
from holdover.store.leases import Leases
from holdover.store.memories import Memory
from holdover.store.postgresql import pgvector
from holdover.store.schema import REVISION, entities, entry_counts, memories, metadata

pytestmark = pytest.mark.databases("postgresql")
SECRET, PLANT = "hunter2hunter2", "quokkaberry7719"


@pytest.fixture
def database(rig):
    return rig.services.database


@pytest.fixture
def other(tmp_path, rig, database_url):
    """A second server on the same store."""
    (tmp_path / "other").mkdir()
    with closing(Rig(tmp_path / "other", database_url)) as other:
        yield other


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


def refusal(url):
    with pytest.raises(HoldoverError) as refused:
        migrate.open_database(address.read(url), None).close()
    return str(refused.value)


def waiting(postgres):
    return postgres.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0]


def note(database, key, name):
    with database.write(key) as connection:
        set_fact(connection, name, "yes")


def test_the_migrations_end_at_the_schema(database):
    with database.read() as connection:
        options = {"include_name": lambda name, *_: not (name or "").startswith("text_")}
        with pytest.warns(match="halfvec"):
            found = compare_metadata(MigrationContext.configure(connection, opts=options), metadata)
        partial = connection.exec_driver_sql("SELECT pg_get_indexdef('events_by_delivery'::regclass)").scalar()
    # An integer has 64 bits, as in SQLite.
    found = [each for each in found if not (each[0][0] == "modify_type" and str(each[0][5]) == "BIGINT")]
    assert {each[1].name for each in found} == {"memories_by_time", "vectors_by_project"} and "WHERE" in partial


def test_servers_that_start_at_once_migrate_once(postgres):
    code = "import os; from holdover.store import address as a, migrate as m"
    code += "; print(m.open_database(a.read(os.environ[a.VARIABLE]), None).origin)"
    with postgres.database(empty=True) as url:
        with postgresql.connector(address.read(url)) as gate:
            postgresql.begin_alone(gate)
            command, environment = [sys.executable, "-c", code], {address.VARIABLE: url}
            servers = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(2)]
            wait_for(lambda: waiting(postgres) == 2)
        (origin,) = {server.communicate()[0] for server in servers}
        assert origin.strip() and migrate.revision_of(address.read(url)) == REVISION


def test_a_migration_that_fails_changes_nothing(database, tmp_path):
    scripts, after = shutil.copytree(migrate.SCRIPTS, tmp_path / "scripts"), f"{int(REVISION) + 1:04}"
    (scripts / "versions" / "next.py").write_text(
        f"from alembic import op\nrevision, down_revision = {after!r}, {REVISION!r}\n"
        "def upgrade():\n    op.execute('DELETE FROM facts')\n    op.execute('DROP TABLE nowhere')\n"
    )
    with pytest.raises(HoldoverError, match="It is unchanged"):
        migrate.migrate(database.address, None, after, scripts)
    with database.read() as connection:
        assert fact(connection, "origin") == database.origin and migrate.revision_of(database.address) == REVISION


@pytest.mark.parametrize(
    "url",
    [
        *(f"mysql://ann:{SECRET}@127.0.0.1/x", f"ann:{SECRET}", f"postgresql://ann:{SECRET}@127.0.0.1"),
        *(f"postgresql://ann:a@{SECRET}@127.0.0.1/x", f"postgresql://ann:{SECRET}/x", "sqlite:///relative.db"),
        f"postgresql://ann:{SECRET}@127.0.0.1:99999/x",
    ],
)
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(HoldoverError, match="must be postgresql://") as refused:
        address.read(url)
    assert SECRET not in str(refused.value)


def test_what_keeps_a_store_from_opening_is_told_with_its_remedy_and_no_password(postgres, postgres_url, monkeypatch):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        away = f"postgresql://ann@127.0.0.1:{refusing.getsockname()[1]}/x?password={SECRET}"
        said = {"PostgreSQL is running": refusal(away)}
    said["Check the user and the password"] = refusal(postgres_url.replace(postgres.password, SECRET))
    said["createdb"] = refusal(postgres.url("nowhere"))
    postgres.sql("UPDATE alembic_version SET version_num = '9999'", postgres_url)
    said["Upgrade Holdover"] = refusal(postgres_url)
    with postgres.database(empty=True) as url:
        postgres.sql(f"CREATE ROLE ann LOGIN PASSWORD '{SECRET}'")
        said["CREATE EXTENSION vector"] = refusal(url.replace(f"holdover:{postgres.password}", f"ann:{SECRET}"))
        # The server's own list of extensions is hidden behind an empty one.
        postgres.sql("CREATE VIEW pg_available_extensions AS SELECT * FROM pg_available_extensions LIMIT 0", url)
        said["Install pgvector"] = refusal(f"{url}?options=-csearch_path%3Dpublic,pg_catalog")
        postgres.sql("CREATE TABLE invoices ()", url)
        said["Name an empty database"] = refusal(url)
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "psycopg", None)
        without.delitem(sys.modules, "holdover.store.postgresql.dialect")
        without.delattr(postgresql, "dialect")
        said['pip install ".[postgres]"'] = refusal(postgres_url)
    for remedy, message in said.items():
        assert remedy in message and SECRET not in message and postgres.password not in message


def test_sqlite_imports_nothing_of_postgresql(tmp_path):
    code = "import sys, pathlib, holdover.cli.app, holdover.daemon.web, holdover.app.wiring as w"
    code += "; w.wire(w.Home(pathlib.Path('home')))"
    code += "; print([name for name in sys.modules if 'psycopg' in name or 'dialects.postgresql' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[]\n"


@pytest.mark.parametrize(("first", "second"), [("a", "a"), ("a", None), (None, "a"), (None, None)])
def test_a_write_waits_for_one_with_its_key_or_none(postgres, database, other, pool, first, second):
    with database.write(first):
        later = pool.submit(note, other.services.database, second, "later")
        wait_for(lambda: waiting(postgres))
        assert not later.done()
    later.result()


def test_writes_with_different_keys_run_side_by_side_and_share_their_jobs(database, other):
    with database.write("a") as one, other.services.database.write("b") as two:
        for connection, subjects, at in ((one, "xy", 5), (two, "yx", 9), (two, "y", 3)):
            for subject in subjects:
                jobs.enqueue(connection, "job", subject, at)
    with database.write() as connection:
        assert [jobs.lease_next(connection, at).subject for at in (3, 5)] == ["y", "x"] and not jobs.lease_next(
            connection, 9
        )


def test_two_projects_learn_of_one_entity_at_once(postgres, database, pool):
    def save(connection, content):
        saving.save(connection, Memory(new_uid(), content, now(), entities=("Atlas",)))

    def beside():
        with database.write("b") as connection:
            save(connection, "Atlas renders invoices")

    with database.write("a") as connection:
        save(connection, "Atlas runs on port 9090")
        later = pool.submit(beside)
        wait_for(lambda: waiting(postgres))
    later.result()
    with database.read() as connection:
        assert connection.scalars(select(entities.c.name)).all() == ["Atlas"]


def test_a_cursor_does_not_pass_an_id_that_is_yet_to_commit(database, pool):
    def add(connection):
        return connection.scalar(insert(entities).values(uid=new_uid(), agent="", name="").returning(entities.c.id))

    with database.write("a") as slow:
        add(slow)
        with database.write("b") as quick:
            greatest = add(quick)
        settled = pool.submit(database.settled, entities.c.id)
        with pytest.raises(TimeoutError):
            settled.result(0.3)
    assert settled.result() == greatest


def test_a_job_that_another_is_claiming_is_skipped(database):
    with database.write() as connection:
        for subject in "xy":
            jobs.enqueue(connection, "job", subject, 0)
    with database.write("a") as one, database.write("b") as two:
        assert [jobs.lease_next(connection, 1).subject for connection in (one, two)] == ["x", "y"]


def test_a_lease_outlasts_another_servers_start_and_lapses_when_its_holder_dies(database):
    one, two = (Leases(database, home, now) for home in ("one", "two"))
    with database.write() as connection:
        jobs.enqueue(connection, "job", "", 0)
    lost = one.lease_next(1, None)
    two.take_over()
    assert two.lease_next(2, None) is None
    taken = two.lease_next(1 + jobs.SHARED_LEASE, None)
    with database.write() as connection:
        jobs.finish(connection, lost)
        assert jobs.is_waiting(connection, "job", "")
    two.take_over()
    assert two.lease_next(2, None).id == taken.id


def test_a_long_job_keeps_its_lease(database, monkeypatch):
    monkeypatch.setattr(jobs, "SHARED_LEASE", SECOND // 10)
    one, two = Leases(database, "one", lambda: 60 * SECOND), Leases(database, "two", now)
    with database.write() as connection:
        jobs.enqueue(connection, "job", "", 0)

    def due():
        with database.read() as connection:
            return jobs.next_due(connection)

    with one.kept(one.lease_next(1, None)):
        wait_for(lambda: due() > 60 * SECOND)
        assert two.lease_next(60 * SECOND, None) is None


def test_servers_are_woken_by_each_others_jobs_and_run_each_once(rig, other, database, monkeypatch):
    ran, stopping = [], threading.Event()
    monkeypatch.setitem(job_handlers.HANDLERS, journal_sync.JOB, lambda _, subject: ran.append(subject))
    with ExitStack() as running:
        for server in (rig, other):
            (thread := threading.Thread(target=server.daemon.work, args=(stopping,))).start()
            for step in (thread.join, server.daemon.wake, stopping.set):
                running.callback(step)
        heard = wait_for(other.services.database.changes)
        for n in range(30):
            with database.write() as connection:
                jobs.enqueue(connection, journal_sync.JOB, str(n), 0)
        # Left alone, a runner looks only every half minute.
        wait_for(lambda: len(ran) >= 30, seconds=20)
    assert sorted(map(int, ran)) == list(range(30)) and other.services.database.changes() > heard


def test_a_daemon_outlasts_a_restart_of_postgresql(postgres, tmp_path):
    with (
        Postgres() as server,
        closing(Sandbox(tmp_path, database_url=server.create())) as box,
        closing(Api(box)) as api,
    ):
        api.post("/api/memory/remember", content="Herons wade")
        pid = box.daemon().pid
        server.stop(crash=True)
        assert "database" in api.post("/api/memory/recall", 503, query="herons")["error"]
        box.chat().prompt("Count the egrets")
        wait_for(lambda: api.client.get("/health").json().get("status") == "failing")
        doctor = box.cli("doctor", check=False).stdout
        assert "Check that PostgreSQL is running" in doctor
        server.start()
        wait_for(lambda: api.client.get("/health").json().get("status") == "ok")
        assert len(api.post("/api/memory/recall", query="herons")["results"]) == len(box.events("prompt")) == 1
        assert box.daemon().pid == pid and server.password not in doctor + box.logs()


def test_a_store_with_every_kind_of_record_moves_to_postgresql_and_back(box, tmp_path):
    with closing(Sandbox(tmp_path, "first")) as first, closing(Sandbox(tmp_path, "last")) as last:
        chat = first.chat()
        chat.prompt("Round the totals. Never use floats.")
        chat.run("pytest", error="Exit code 1\nKeyError: 'cents'")
        chat.reply()
        chat.compact()
        herons = first.json("remember", "Herons wade", "--tag", "birds", "--pin")["id"]
        first.cli("remember", "Egrets wade too", "--link", herons)
        first.cli("forget", first.json("remember", "Storks bring babies")["id"], "--yes")
        for command in (
            ("checkpoint", "Halfway there"),
            ("task", "add", "Count the herons"),
            ("message", "codex", "Mind the herons"),
            ("doc", "write", "birds", "Herons"),
            ("doc", "write", "birds", "Herons and egrets"),
            ("vault", "access", "bob", "read"),
            ("agent", "bob", "--policy", "isolated"),
        ):
            first.cli(*command)
        first.settle()
        exports = [first.cli("export").stdout]
        for there in (box, last):
            (path := tmp_path / "store.jsonl").write_text(exports[-1])
            there.cli("import", path)
            exports.append(there.cli("export").stdout)
    assert exports[0] == exports[1] == exports[2]
    every_kind = {kind.model_fields["record"].default for kind in get_args(export.Record)}
    assert {json.loads(line)["record"] for line in exports[0].splitlines()} == every_kind
    box.cli("rebuild")
    assert box.json("search", "KeyError") and not list(box.home.path.glob("*.db"))
    assert "pg_dump" in box.cli("backup", check=False).stderr
    assert "pg_restore" in box.cli("restore", path, check=False).stderr


def test_what_is_forgotten_is_in_no_row_and_after_vacuum_full_in_no_tables_file(postgres, rig, database_url):
    rig.chat().prompt(f"Who is {PLANT}?")
    for text in (f"{PLANT} is a customer", "Herons wade"):
        rig.remember(text, type="constraint")
    rig.run_jobs()
    assert {"events", "memories", "text_memory", "text_turn", "MEMORY.md"} <= set(holding(rig.home, PLANT))
    rig.forget(text=PLANT)
    assert not holding(rig.home, PLANT) and rig.found("herons") == ["Herons wade"]
    for statement in ("VACUUM FULL", "CHECKPOINT"):
        postgres.sql(statement, database_url)
    ((oid,),) = postgres.sql("SELECT oid FROM pg_database WHERE datname = current_database()", database_url)
    stored = b"".join(path.read_bytes() for path in (postgres.data / "base" / str(oid)).iterdir())
    assert b"Herons wade" in stored and PLANT.encode() not in stored


def test_long_and_odd_values_are_kept_or_refused_plainly(rig, database):
    words = [new_uid().replace("-", "") for _ in range(40_000)]
    with database.write() as connection:
        saving.save(connection, Memory(new_uid(), "a " * 20_000 + " ".join(words), now(), tags=tuple(words[:300])))
    assert len(rig.found(words[9])) == 1 and rig.found("') | !(:* <-> \\") == []
    with database.read() as connection:
        assert connection.scalar(select(memories.c.id).where(memories.c.uid == "a\0b")) is None
    with pytest.raises(TooLargeError, match="too long"):
        note(database, None, "".join(words[:300]))


def test_the_hnsw_index_finds_within_a_project_and_after_a_change_of_model(database, monkeypatch):
    monkeypatch.setattr(pgvector, "FEW", 0)
    random = np.random.default_rng(1)
    with database.write() as connection:
        connection.execute(insert(entry_counts).values(kind="memory", project_id=3, entries=30, length=30))
    for first, size in ((0, 16), (1000, 24)):
        given = random.normal(size=(300, size)).astype(np.float32)
        rows = [{"entry_id": first + n, "project_id": n % 10, "kind": "memory", "vector": given[n]} for n in range(300)]
        with database.write() as connection:
            vector_index.add(connection, rows)
        with database.read() as connection:
            connection.exec_driver_sql("SET LOCAL enable_sort = off")  # The table is too small to need the index.
            found = vector_index.Finder().nearest(connection, given[0], ["memory"], [3], 5)
            exact = vector_index.similarity(connection, given[0], range(first + 3, first + 300, 10))
            scans = f"SELECT pg_stat_get_xact_numscans('vectors_near_{size}'::regclass)"
            assert connection.exec_driver_sql(scans).scalar() == 1
        assert set(found) == set(sorted(exact, key=exact.get)[-5:])
