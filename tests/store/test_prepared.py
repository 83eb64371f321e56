import pytest
from sqlalchemy import bindparam, event, insert, select, update
from sqlalchemy.exc import IntegrityError

from holdover.store import jobs, schema
from holdover.store.prepared import Prepared

TABLE = schema.jobs
JOB = {"kind": "a", "subject": "hush", "run_at": 1, "requests": 1, "attempts": 0, "leased_until": 0, "failed": True}


def test_it_gives_what_sqlalchemy_gives(rig):
    query = select(TABLE).where(TABLE.c.kind == "a", TABLE.c.run_at < bindparam("before")).order_by(TABLE.c.id)
    change = Prepared(update(TABLE).where(TABLE.c.subject == bindparam("its")))
    with rig.services.database.write() as connection:
        Prepared(insert(TABLE)).run_many(connection, [JOB, JOB | {"subject": "other"}])
        change.run(connection, {"its": "other", "failed": False})
        change.run(connection, {"its": "hush", "error": "é"})
        ours, theirs = Prepared(query).run(connection, {"before": 2}), connection.execute(query, {"before": 2})
        assert [repr(row._asdict()) for row in ours] == [repr(row._asdict()) for row in theirs]
        assert [(row.failed, row.error) for row in ours] == [(True, "é"), (False, None)]
        assert Prepared(query).first(connection, {"before": 1}) is None


def test_a_failure_is_sqlalchemys_quotes_no_value_and_undoes_the_transaction(rig):
    heard = []
    with pytest.raises(IntegrityError) as raised, rig.services.database.write() as connection:
        event.listen(connection.engine, "handle_error", lambda context: heard.append(context.original_exception))
        Prepared(insert(TABLE)).run_many(connection, [JOB, JOB])
    assert heard == [raised.value.orig]
    assert rig.services.database.is_shared or "hush" not in str(raised.value)
    with rig.services.database.read() as connection:
        assert not jobs.is_waiting(connection, "a", "hush")
