"""Background work goes on as soon as a full disk has room again."""

import pytest

from holdover.daemon import job_handlers
from holdover.events import SECOND
from holdover.store import jobs


@pytest.mark.parametrize("has_failed", [False, True])
def test_a_job_whose_outcome_could_not_be_stored_runs_again_without_waiting_for_its_lease(rig, monkeypatch, has_failed):
    database, runs = rig.services.database, []
    write = database.write

    def full(key=None):
        raise OSError("No space left on device")

    def fills_the_disk_once(services, subject):
        runs.append(subject)
        if len(runs) == 1:
            monkeypatch.setattr(database, "write", full)
            if has_failed:
                full()

    def request():
        with database.write() as connection:
            jobs.enqueue(connection, "filling", "", rig.clock())

    monkeypatch.setitem(job_handlers.HANDLERS, "filling", fills_the_disk_once)
    request()
    for _ in range(2):
        with pytest.raises(OSError, match="No space"):
            rig.daemon.run_next_job(("filling",))

    monkeypatch.setattr(database, "write", write)
    request()
    for _ in range(2):
        rig.time += 2 * SECOND
        rig.daemon.run_next_job(("filling",))
    assert len(runs) == 2
    with database.read() as connection:
        assert not jobs.count_pending(connection, "filling")
