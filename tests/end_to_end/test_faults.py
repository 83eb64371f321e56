"""What goes wrong with tools like this one, done to the real daemon."""

import os
import shutil
import socket
import sqlite3
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
from support.sandbox import Sandbox, wait_for

import holdover
from holdover.daemon import control
from holdover.hook import launch, spool


def processes_in(box):
    """Whatever was started for this home works in it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if process.cwd() == str(box.home) else []
    return found


def sql(box, statement):
    with closing(sqlite3.connect(box.home.database, isolation_level=None, timeout=30)) as connection:
        connection.execute(statement)


def test_300_events_from_6_senders_survive_3_kills_exactly_once(box):
    box.start()
    chats = [box.chat(f"s{n}") for n in range(6)]

    def send(chat):
        for n in range(50):
            chat.run(f"echo {chat.key}-{n}") if n % 5 else chat.prompt(f"echo {chat.key}-{n}")
            if n % 7 == 0:
                box.send(chat.sent[-1])
            # The senders hold back for each kill, so that all three fall among them however fast they are.
            wait_for(lambda n=n: len(killed) >= n // 15, 120)

    killed = []
    with ThreadPoolExecutor(6) as pool:
        senders = [pool.submit(send, chat) for chat in chats]
        for round_ in range(3):
            wait_for(lambda round_=round_: sum(len(chat.sent) for chat in chats) >= 90 * round_ + 40, 120)
            box.start()
            killed.append(box.daemon().pid) or box.kill()
        for sender in senders:
            sender.result()

    def stored():
        bodies = (event["body"] for event in box.events())
        return Counter(body.get("text") or body["arguments"]["command"] for body in bodies)

    expected = Counter(f"echo s{sender}-{n}" for sender in range(6) for n in range(50))
    assert len(set(killed)) == 3 and stored() == expected
    assert "Imported 0 new events" in box.cli("import", box.folder / "transcripts").stdout
    assert stored() == expected


def test_50_acknowledged_and_50_sent_while_down_are_100(box):
    box.start()
    chat = box.chat()
    for n in range(50):
        chat.run(f"echo {n}")
    box.kill()
    lock = launch.take_lock(str(box.home), patience=10)
    for n in range(50, 100):
        chat.run(f"echo {n}")
    os.close(lock)
    status = box.json("status")
    assert status["running"] is False and status["pending"] >= 50
    assert [event["body"]["arguments"]["command"] for event in box.events()] == [f"echo {n}" for n in range(100)]


def test_racing_starts_and_kills_leave_one_daemon(box):
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: box.chat(f"race{n}").start(), range(20)))
    assert len(box.events("session_started")) == 20 and len(processes_in(box)) == 1
    for n in range(10):
        box.kill()
        box.chat(f"restart{n}").start()
    url = box.start()

    def sessions(name):
        def one(n):
            chat = box.chat(f"{name}{n}")
            chat.prompt("Round the totals")
            chat.compact()

        with ThreadPoolExecutor(25) as pool:
            list(pool.map(one, range(25)))
        assert httpx.get(f"{url}/health", trust_env=False, timeout=30).json()["status"] == "ok"
        wait_for(lambda: box.json("status")["pending"] == 0)

    sessions("first")
    sessions("second")
    assert processes_in(box) == [box.daemon()]
    box.cli("stop")
    wait_for(lambda: processes_in(box) == [])


def test_when_writes_fail_health_doctor_and_one_session_start_say_so(box):
    box.cli("install")
    url = box.start()
    sql(box, "CREATE TRIGGER broken BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    box.chat().prompt("Round the totals")
    health = httpx.get(f"{url}/health", trust_env=False, timeout=30)
    assert (health.status_code, health.json()["status"]) == (503, "failing")
    assert "disk is full" in box.chat("a").hook("SessionStart")["systemMessage"]
    assert "systemMessage" not in box.chat("b").hook("SessionStart")
    report = box.cli("doctor", check=False).stdout
    assert "disk is full" in report and "Free some disk space" in report
    sql(box, "DROP TRIGGER broken")
    wait_for(lambda: control.health(box.home)["status"] == "ok")
    assert len(box.events("prompt")) == 1
    box.cli("doctor")


def test_when_jobs_fail_health_doctor_and_a_session_start_say_so(box):
    box.cli("install")
    box.start()
    sql(box, "CREATE TRIGGER broken BEFORE INSERT ON cursors BEGIN SELECT RAISE(ABORT, 'no cursors'); END")
    box.chat().reply()
    wait_for(lambda: control.health(box.home)["status"] == "degraded")
    assert "job keeps failing (no cursors)" in box.chat("new").hook("SessionStart")["systemMessage"]
    assert "holdover rebuild" in box.cli("doctor", check=False).stdout
    sql(box, "DROP TRIGGER broken")
    box.cli("rebuild")
    box.cli("doctor")


def test_a_daemon_that_cannot_start_is_reported_once_and_events_wait(box):
    box.cli("sessions")
    sql(box, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer Holdover" in box.chat("a").hook("SessionStart")["systemMessage"]
    assert box.chat("b").hook("SessionStart") == {}
    assert "newer Holdover" in box.cli("doctor", check=False).stdout
    assert "newer Holdover" in box.cli("start", check=False).stderr
    assert len(spool.listing(str(box.home))) == 2


def test_a_spool_file_that_cannot_be_read_is_set_aside_and_holds_up_nothing(box):
    spool.write(str(box.home), "0", b"rubbish")
    box.chat().prompt("go")
    assert len(box.events()) == 1 and "1 of the spooled events" in box.json("status")["problems"][0]


def test_a_daemon_whose_home_is_deleted_ends(box):
    box.start()
    daemon = box.daemon()
    for path in box.home.path.glob("holdover.db*"):
        path.unlink()
    box.chat().prompt("go")
    wait_for(lambda: box.daemon() != daemon)
    assert len(box.events()) == 1


def test_a_newer_version_replaces_a_running_older_one(box, tmp_path):
    older = tmp_path / "older" / "holdover"
    shutil.copytree(Path(holdover.__file__).parent, older, ignore=shutil.ignore_patterns("__pycache__"))
    (older / "__init__.py").write_text('__version__ = "0.0.9"')
    with psutil.Popen([sys.executable, "-m", "holdover", "serve"], cwd=older.parent, env=box.environment) as old:
        assert wait_for(lambda: control.health(box.home))["version"] == "0.0.9"
        box.chat().prompt("Round the totals")
        assert "Round the totals" in box.chat("new").start()
        assert old.wait(30) == 0
    newer = control.health(box.home)
    assert newer["version"] == holdover.__version__
    box.command = box.command.replace(str(Path(holdover.__file__).parent), str(older))
    box.chat().prompt("From the older hook")
    assert len(box.events("prompt")) == 2 and control.health(box.home)["pid"] == newer["pid"]


def test_a_long_home_with_spaces_and_accents_works_and_restarts_at_once_on_its_port(tmp_path):
    box = Sandbox(tmp_path, "José d'Água/" + "a long folder name/" * 8)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box.environment |= {"HOLDOVER_PORT": str(port), "HOLDOVER_HOME": str(box.home)}
    with closing(box):
        box.cli("install")
        box.cli("doctor")
        box.chat().prompt("Round the totals")
        with httpx.Client(trust_env=False, timeout=30) as client:
            assert client.get(f"http://127.0.0.1:{port}/health").status_code == 200
            box.kill()
            assert "Round the totals" in box.chat("new").start()
            assert box.json("status")["url"] == f"http://127.0.0.1:{port}"


def test_the_web_framework_is_loaded_for_the_first_caller_who_is_answered(box):
    imports = box.folder / "imports.txt"
    command = [sys.executable, "-X", "importtime", "-m", "holdover", "serve"]
    with imports.open("w") as listing, psutil.Popen(command, env=box.environment, stderr=listing) as daemon:
        with closing(box):
            url = wait_for(lambda: control.health(box.home))["url"]
            box.chat().prompt("Round the totals")
            box.settle()
            assert "fastapi" not in imports.read_text()
            assert httpx.get(f"{url}/health", timeout=60, trust_env=False).json()["pid"] == daemon.pid
        assert "fastapi" in imports.read_text()
