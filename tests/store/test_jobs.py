import pytest

from holdover.events import MINUTE
from holdover.store import jobs


@pytest.fixture
def connection(rig):
    with rig.services.database.write() as connection:
        yield connection


def test_requests_merge_and_never_delay(connection):
    jobs.enqueue(connection, "a", "x", 10)
    jobs.enqueue(connection, "a", "x", 20)
    assert jobs.count_pending(connection) == 1
    assert jobs.lease_next(connection, 9) is None and jobs.lease_next(connection, 10)


def test_a_leased_job_is_given_out_again_only_when_the_lease_is_over(connection):
    jobs.enqueue(connection, "a", "x", 0)
    assert jobs.lease_next(connection, 1) and jobs.lease_next(connection, 2) is None
    assert jobs.lease_next(connection, jobs.LEASE + 1)


def test_a_job_asked_for_while_it_runs_runs_again(connection):
    jobs.enqueue(connection, "a", "x", 0)
    job = jobs.lease_next(connection, 1)
    jobs.enqueue(connection, "a", "x", 2)
    jobs.finish(connection, job)
    jobs.finish(connection, jobs.lease_next(connection, 3))
    assert jobs.count_pending(connection) == 0


def test_a_job_that_keeps_failing_is_visibly_failed_until_retried(connection):
    jobs.enqueue(connection, "a", "x", 0)
    for minute in range(jobs.MAX_ATTEMPTS):
        jobs.fail(connection, jobs.lease_next(connection, minute * MINUTE), "broke", minute * MINUTE)
    assert [job.error for job in jobs.list_failed(connection)] == ["broke"] and jobs.count_pending(connection) == 0
    assert jobs.retry_failed(connection, 0) == 1 and jobs.lease_next(connection, 1)
