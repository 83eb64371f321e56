"""A clock that is set back, as after a wrong time zone or a dead battery."""

import json
import os
import time

from holdover.events import DAY, SECOND
from holdover.hook import error_flags, spool, wire


def test_work_that_was_asked_for_before_the_clock_went_back_is_not_put_off(rig):
    rig.run_jobs()
    rig.chat().prompt("Feed the heron")
    rig.time -= DAY
    rig.daemon.run_next_job()
    rig.time += 2 * SECOND
    rig.run_jobs()
    with rig.services.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM unindexed").scalar() == 0


def test_a_spooled_event_stays_after_those_from_before_the_clock_went_back(rig):
    chat = rig.chat()
    chat.prompt("Round the totals")
    rig.time -= DAY
    chat.hooks = False
    chat.prompt("Now the coupons")
    spool.write(str(rig.home), "0", wire.frame(rig.head(), json.dumps(chat.sent[-1]).encode()))
    rig.daemon.drain()
    assert rig.texts("prompt") == ["Round the totals", "Now the coupons"]


def test_a_failure_noted_before_the_clock_went_back_does_not_keep_the_daemon_down(tmp_path):
    error_flags.report(str(tmp_path), "its daemon cannot start")
    assert error_flags.failed_just_now(str(tmp_path))
    os.utime(tmp_path / "problem.txt", (time.time() + 3600,) * 2)
    assert not error_flags.failed_just_now(str(tmp_path))
