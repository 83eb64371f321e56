"""Real servers, homes and PostgreSQL, with one server killed and the database crashed while events are on their way."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from support.balancer import balancing
from support.claude import git
from support.postgres import Postgres, missing
from support.sandbox import Sandbox, wait_for
from support.team import REMOTE

EVENTS, MEMBERS = 10_000, ("ann", "ben", "cho")
PER_SESSION, PER_TURN = 200, 20


def record(home, numbers):
    """Events with these numbers, in transcripts for the home to import."""
    for done, number in enumerate(numbers):
        if done % PER_SESSION == 0:
            chat = home.chat(f"session-{number}")
            chat.hooks = False
        if done % PER_TURN == 0:
            chat.prompt(f"Change the price of item {number}")
        elif done % PER_TURN == PER_TURN - 1:
            chat.reply(f"Item {number} has its new price.")
        elif done % 2:
            chat.edit(f"src/item{number}.py")
        else:
            chat.run(f"pytest tests/test_item{number}.py", "1 passed")


def exported(home, record):
    return [each for each in map(json.loads, home.cli("export").stdout.splitlines()) if each["record"] == record]


@pytest.mark.skipif(bool(missing()), reason=missing() or "")
def test_10000_events_arrive_once_though_a_server_is_killed_and_postgresql_crashes(tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        url = postgres.create()
        servers = [stack.enter_context(closing(Sandbox(tmp_path / f"server{n}", database_url=url))) for n in (1, 2)]
        homes = [stack.enter_context(closing(Sandbox(tmp_path / name))) for name in MEMBERS]
        for server in servers:
            server.configure("[server]\nteam = true\n")
        address = stack.enter_context(balancing([server.start() for server in servers]))

        def stored():
            return postgres.sql("SELECT count(*) FROM events", url)[0][0]

        for n, (name, home) in enumerate(zip(MEMBERS, homes, strict=True)):
            git(home.project, "remote", "add", "origin", REMOTE)
            token = servers[0].cli("token", "create", "--agent", name).stdout
            home.cli("connect", address, stdin=token.encode())
            home.cli("share", "--sessions")
            record(home, range(n, EVENTS, len(homes)))
            home.start()
        pool = stack.enter_context(ThreadPoolExecutor(len(homes)))
        imports = pool.map(lambda home: home.cli("import", home.folder / "transcripts"), homes)
        wait_for(lambda: stored() > EVENTS // 10, 120, pause=0.1)
        servers[0].kill()
        at_the_kill = stored()
        wait_for(lambda: stored() > at_the_kill + EVENTS // 10, 120, pause=0.1)
        postgres.restart(crash=True)
        assert stored() < EVENTS
        list(imports)
        wait_for(lambda: stored() >= EVENTS, 180, pause=0.3)

        def is_quiet(status):
            return not (status["pending"] or status["problems"])

        for each in (*homes, servers[1]):
            wait_for(lambda each=each: is_quiet(each.json("status")), 120, pause=0.5)

        def column(query):
            return Counter(value for (value,) in postgres.sql(query, url))

        sent = Counter(event["id"] for home in homes for event in exported(home, "event"))
        assert sent.total() == EVENTS and column("SELECT uid FROM events") == sent
        learned = [memory for home in homes for memory in exported(home, "memory") if memory["agent"] == "default"]
        assert len(learned) > EVENTS // PER_TURN
        assert column("SELECT uid FROM memories") == Counter(memory["id"] for memory in learned)
        # The servers' jobs index each record, and add it to the counts.
        assert column("SELECT uid FROM entries JOIN events ON events.id = event_id") == sent
        counted = postgres.sql("SELECT kind, sum(entries) FROM entry_counts WHERE entries > 0 GROUP BY kind", url)
        assert dict(counted) == column("SELECT kind FROM entries")
        assert postgres.sql("SELECT kind, error FROM jobs WHERE failed", url) == []
