"""Measures a team server on PostgreSQL under 50 agents, at several sizes of its store.

The store is filled through the route that members' machines use, and indexed and embedded by the server. The text is
that of `large_store.py`, in ten projects, with a memory for every 50 events. Each agent has a token and a connection of
its own. Everything runs on this machine, the agents too, so processor time is also given: it is what a larger one
scales.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
from grow_store import multiply
from homes import Api, ThrowawayHome, throwaway_home
from large_store import SESSION_EVENTS, Corpus
from sqlalchemy import func, select

from holdover.access import tokens
from holdover.access.callers import PERMISSIONS
from holdover.app.home import Home
from holdover.daemon import control
from holdover.events import now
from holdover.sessions.records import dump_body
from holdover.store import address, migrate
from holdover.store.database import Database, new_uid
from holdover.store.schema import events
from holdover.team.wire import PROTOCOL

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres import Postgres

AGENTS, PROJECTS, EVENTS_PER_MEMORY = 50, 10, 50
TUNED = {"shared_buffers": "1GB", "max_wal_size": "4GB"}


class Agent:
    """An agent sends the requests of one member's machine."""

    def __init__(self, number: int, url: str, token: str, corpus: Corpus) -> None:
        self.name, self.project, self.corpus = f"member{number}", f"project{number % PROJECTS}", corpus
        self.url, self.token, self.head = url, token, {"protocol": PROTOCOL, "origin": new_uid()}
        self.where = self.head | {"repository": f"code.example.com/acme/{self.project}"}
        self.sent, self.session, self.pulled, self.found = 0, "", 0, 0

    def begin(self) -> None:
        self.api = Api(self.url, self.token)
        self.pulled = self.hello()

    def hello(self) -> int:
        repository = self.where["repository"]
        return int(
            self.api.post("/api/team/hello", **self.head, repositories={repository: self.project})["latest"][repository]
        )

    def poll(self) -> None:
        if self.hello() > self.pulled:
            self.pulled = self.api.post("/api/team/pull", **self.where, after=self.pulled)["through"]

    def push(self, count: int) -> None:
        if self.sent % SESSION_EVENTS < count:
            self.session = new_uid()
        whose, folder = {"agent": self.name, "harness": "claude-code"}, f"/home/{self.name}/{self.project}"
        header = {"id": self.session, "key": self.session, "workspace": folder, "started_at": now()}
        records: list[dict[str, Any]] = [{"record": "session", **header, **whose}]
        for n in range(self.sent, self.sent + count):
            body, at = self.corpus.body(n, folder), now()
            event = {"session": self.session, "kind": body.kind, "at": at, "position": at, "ref": str(n), "cwd": folder}
            records.append({"record": "event", "id": new_uid(), "body": json.loads(dump_body(body)), **event, **whose})
            if n % EVENTS_PER_MEMORY == 0:
                said = {"content": self.corpus.prose(2), "created_at": at, "agent": self.name}
                records.append({"record": "memory", "id": new_uid(), **said})
        self.sent += count
        assert not self.api.post("/api/team/push", **self.where, pulled=self.pulled, records=records)["refused"]

    def recall(self) -> None:
        self.found += bool(
            self.api.post("/api/memory/recall", query=self.corpus.query(), project=self.project)["results"]
        )

    def search(self) -> None:
        self.api.post("/api/team/search", **self.where, search={"query": self.corpus.query(), "limit": 5})


def count_events(database: Database) -> int:
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(events)) or 0


def run_for_each(agents: list[Agent], work: Callable[[Agent], None]) -> None:
    def begun(agent: Agent) -> None:
        agent.begin()
        work(agent)

    with ThreadPoolExecutor(len(agents)) as pool:
        list(pool.map(begun, agents))


def fill(agents: list[Agent], missing: int) -> None:
    def work(agent: Agent) -> None:
        agent.begin()
        agent.push(200)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, itertools.islice(itertools.cycle(agents), max(missing, 0) // 200)))


def work_at_pace(agents: list[Agent], seconds: float, every: dict[str, float]) -> dict[str, list[float]]:
    """Have each agent do each thing at random, `every` so many seconds. Return the times from when each was due."""
    times, start = defaultdict(list), time.perf_counter() + 1

    def work(agent: Agent) -> None:
        chance, doing = random.Random(agent.name), {"push": lambda: agent.push(1)}
        plan = [(chance.uniform(0, seconds), name) for name, gap in every.items() for _ in range(round(seconds / gap))]
        for due, name in sorted(plan):
            if (idle := start + due - time.perf_counter()) > 0:
                time.sleep(idle)
            if idle > 4:
                agent.api = Api(agent.url, agent.token)  # The server closes an idle connection.
            doing.get(name, getattr(agent, name))()
            times[name].append(time.perf_counter() - start - due)

    run_for_each(agents, work)
    return times


def flood(agents: list[Agent], seconds: float, batch: int) -> int:
    before, end = sum(agent.sent for agent in agents), time.monotonic() + seconds

    def work(agent: Agent) -> None:
        while time.monotonic() < end:
            agent.push(batch)

    run_for_each(agents, work)
    return sum(agent.sent for agent in agents) - before


def processor_seconds(pids: list[int]) -> float:
    processes = [each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))]
    return sum(sum(each.cpu_times()[:4]) for each in processes if each.is_running())


def measure(server: ThrowawayHome, agents: list[Agent], pids: list[int], seconds: float) -> None:
    def spent(work: Callable[[], int]) -> tuple[int, float, float, float]:
        used, started = processor_seconds(pids), time.monotonic()
        count, taken = work(), time.monotonic() - started
        while control.call(Home(server.folder / ".holdover"), "status", seconds=60)["pending"]:
            time.sleep(0.2)
        return count, taken, time.monotonic() - started, processor_seconds(pids) - used

    spent(lambda: run_for_each(agents, Agent.recall) or 0)  # It loads the model.
    assert sum(agent.found for agent in agents) > AGENTS / 2, "recall finds too little to be worth timing"
    for batch in (1, 50):
        count, taken, settled, used = spent(lambda batch=batch: flood(agents, seconds / 3, batch))
        rates = f"{count / taken:,.0f} events/s taken, {count / settled:,.0f}/s also indexed and embedded"
        print(f"  as fast as they can, {batch} to a request: {rates}; {used / count * 1000:.1f} ms of processor each")
    for name in ("recall", "search", "poll"):
        agents[0].begin()
        getattr(agents[0], name)()
        count, _, _, used = spent(lambda name=name: len([getattr(agents[0], name)() for _ in range(100)]))
        print(f"  one {name}: {used / count * 1000:.1f} ms of processor")
    times = work_at_pace(agents, seconds, {"push": 5, "poll": 5, "recall": 20, "search": 60})
    for name, samples in times.items():
        median, slow = statistics.median(samples) * 1000, statistics.quantiles(samples, n=20)[-1] * 1000
        print(f"  at work, {len(samples) / seconds:.1f} {name}/s: median {median:.0f} ms, p95 {slow:.0f} ms")
    family = (daemon := psutil.Process(pids[0]), *daemon.children())
    print(f"  server and model: {sum(each.memory_info().rss for each in family) / 1e6:.0f} MB", flush=True)


@contextmanager
def serving(url: str) -> Iterator[tuple[ThrowawayHome, dict[str, Any]]]:
    with throwaway_home(DATABASE_URL=url, SERVER__TEAM="true", LIMITS__TOKEN_REQUESTS_PER_MINUTE="0") as server:
        server.run("start")
        yield server, server.settle()


def main(sizes: list[int], seconds: float, hurry: bool, url: str, pid: int) -> None:
    corpus = Corpus()
    with ExitStack() as stack:
        if not url:
            postgres = stack.enter_context(Postgres(TUNED))
            url, pid = postgres.create(), postgres.process.pid
        server, status = stack.enter_context(serving(url))
        database = stack.enter_context(closing(migrate.connect(address.read(url))))
        with database.write() as connection:
            secrets = [tokens.create(connection, "", f"member{n}", "", PERMISSIONS, now())[1] for n in range(AGENTS)]
        agents = [Agent(n, status["url"], secret, corpus) for n, secret in enumerate(secrets)]
        for size in sizes:
            if hurry and 0 < (held := count_events(database)) <= size // 2:
                with database.apart() as connection:
                    multiply(connection, size // held)
            fill(agents, size - count_events(database))
            problem = server.settle()["embeddings"]["problem"]
            assert not problem, problem
            with database.apart() as connection:
                connection.exec_driver_sql("VACUUM ANALYZE")
            print(
                f"{count_events(database):,} events, {database.size() / 1e6:,.0f} MB; load {psutil.getloadavg()[0]:.1f}"
            )
            if seconds:
                measure(server, agents, [status["pid"], pid], seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="in events")
    parser.add_argument("--seconds", type=float, default=60, help="of work at each size; 0 only fills the store")
    parser.add_argument("--hurry", action="store_true", help="reach the second size by copying the first one's rows")
    parser.add_argument("--url", default="", help="of a database to keep, on this machine. Default: a throwaway one")
    parser.add_argument("--pid", type=int, default=0, help="of that database's server")
    main(**vars(parser.parse_args()))
