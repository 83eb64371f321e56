import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from support.rig import Rig

from holdover.errors import HoldoverError
from holdover.store import damage, files, migrate
from holdover.store.schema import REVISION, metadata
from holdover.store.sqlite import make_engine

REVISIONS = sorted(path.name[:4] for path in (migrate.SCRIPTS / "versions").glob("0*.py"))
NEXT = f"{int(REVISION) + 1:04}"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "holdover.db"
    migrate.migrate(path, tmp_path / "backups")
    sql(path, "INSERT INTO facts VALUES ('kept', 'yes')")
    return path


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def with_next(tmp_path, last_step):
    """The real migrations and one more, which changes the schema and the data and then does `last_step`."""
    scripts = tmp_path / "scripts"
    shutil.copytree(migrate.SCRIPTS, scripts, dirs_exist_ok=True)
    (scripts / "versions" / "next.py").write_text(
        f"import os\nfrom alembic import op\nrevision, down_revision = {NEXT!r}, {REVISION!r}\ndef upgrade():\n"
        f"    op.execute('CREATE TABLE added (x)')\n"
        f"    op.execute(\"UPDATE facts SET value = 'changed'\")\n    {last_step}\n"
    )
    return scripts


def in_child(path, scripts, first=""):
    code = f"from holdover.store.migrate import *\n{first}\nmigrate(Path({str(path)!r}), Path({str(path.parent / 'backups')!r}), {NEXT!r}, Path({str(scripts)!r}))"  # noqa: E501
    return subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)


def assert_unchanged(path):
    assert files.revision_of(path) == REVISION
    assert sql(path, "SELECT value FROM facts WHERE name = 'kept'") == [("yes",)]
    assert sql(path, "SELECT name FROM sqlite_master WHERE name = 'added'") == []


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_database_of_every_schema_opens_and_ends_as_a_new_one_does(tmp_path, revision):
    assert REVISIONS[-1] == REVISION
    old = tmp_path / "old.db"
    engine = make_engine(old)
    with engine.begin() as connection:
        migrate._upgrade(connection, revision, migrate.SCRIPTS)
    migrate.open_database(old, tmp_path / "backups").close()
    with engine.connect() as connection:
        # The text index is not in the metadata. It is compared below.
        options = {"include_name": lambda name, *_: not (name or "").startswith("text_")}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
    engine.dispose()
    migrate.migrate(new := tmp_path / "new.db", tmp_path / "backups")
    indexes = "SELECT sql FROM sqlite_master WHERE type = 'index' OR name LIKE 'text_%' ORDER BY 1"
    assert sql(old, indexes) == sql(new, indexes)


def test_events_of_the_first_schema_are_kept_and_become_searchable(tmp_path):
    (tmp_path / "home").mkdir()
    engine = make_engine(old := tmp_path / "home" / "holdover.db")
    with engine.begin() as connection:
        migrate._upgrade(connection, "0001", migrate.SCRIPTS)
    engine.dispose()
    given = {"id": 1, "session_id": 1, "agent": "default", "key": "s1", "kind": "prompt", "body": '{"text": "a heron"}'}
    for table in ("sessions", "events"):
        columns = [(name, kind) for _, name, kind, required, *_ in sql(old, f"PRAGMA table_info({table})") if required]
        values = [repr(given.get(name, "" if kind == "TEXT" else 0)) for name, kind in columns]
        sql(old, f"INSERT INTO {table} ({', '.join(name for name, _ in columns)}) VALUES ({', '.join(values)})")
    with closing(Rig(tmp_path)) as rig:
        rig.run_jobs()
        assert rig.texts("prompt") == rig.found("heron", project="all") == ["a heron"]


def test_a_migration_backs_up_first(path, tmp_path):
    migrate.migrate(path, tmp_path / "backups", NEXT, with_next(tmp_path, "pass"))
    assert files.revision_of(path) == NEXT
    (backup,) = (tmp_path / "backups").iterdir()
    assert_unchanged(backup)


def test_a_migration_that_is_killed_changes_nothing_and_its_backups_do_not_pile_up(path, tmp_path):
    scripts = with_next(tmp_path, "os.kill(os.getpid(), 9)")
    for _ in range(3):
        assert in_child(path, scripts).returncode == -signal.SIGKILL
        assert_unchanged(path)
    assert len(os.listdir(tmp_path / "backups")) == 1


def test_a_migration_on_a_full_disk_changes_nothing(path, tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))"
    assert "HoldoverError: could not copy the database" in in_child(path, with_next(tmp_path, "pass"), full).stderr
    assert_unchanged(path)
    assert os.listdir(tmp_path / "backups") == []


@pytest.mark.parametrize("revision", ["9999", "ae1027a6acf"])
def test_a_newer_database_is_refused_untouched(path, tmp_path, revision):
    sql(path, f"UPDATE alembic_version SET version_num = '{revision}'")
    before = path.read_bytes()
    with pytest.raises(HoldoverError, match="newer Holdover"):
        migrate.open_database(path, tmp_path / "backups")
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_set_aside_untouched(path, tmp_path):
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(HoldoverError, match="damaged"):
        migrate.open_database(path, tmp_path / "backups")
    assert damage.aside(path).read_bytes() == b"not a database" * 100
