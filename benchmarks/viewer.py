"""The time that each of the viewer's pages takes on a large store, from the request to the last byte.

The store is that of `scale.py`. One more session is added to it, as long as a very long day's, with Markdown replies,
edits and a compaction, and so are tasks, messages, a document and an OpenClaw conversation.
"""

import argparse
import html
import http.client
import json
import os
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import psutil
from scale import Corpus, fill, start_session
from sqlalchemy import delete, func, insert, select, update
from trial import Api, trial

from holdover.continuity import checkpoints
from holdover.daemon.home import Home
from holdover.daemon.wiring import wire
from holdover.events import SECOND, Body, Event, Reply, ToolCall, now
from holdover.memory.search import indexing
from holdover.store.database import new_uid
from holdover.store.schema import entries, sessions, unembedded, vectors

LONG = "a-long-session"
LONG_EVENTS = 20_000
REF = "agent:main:main"
MESSAGES = 1000
DISTILLED = 150
DIMENSIONS = 384


def long_body(corpus: Corpus, n: int, folder: str) -> Body:
    body = corpus.body(n, folder)
    if isinstance(body, Reply):
        return Reply(f"## Done\n\n{corpus.prose(3)}\n\n" + "\n".join(f"- **{k}** {corpus.prose(1)}" for k in range(6)))
    if isinstance(body, ToolCall) and body.paths and n % 2:
        change = {"old_string": body.output, "new_string": body.output.replace("self", "this")}
        return replace(body, name="Edit", action="edit", arguments=change, output="")
    return body


def add_long_session(home: Path, corpus: Corpus, folder: str) -> None:
    core, start = wire(Home(home)), now() - LONG_EVENTS * SECOND
    for first in range(0, LONG_EVENTS, 500):
        made = [
            Event(LONG, "claude-code", start + n * SECOND, long_body(corpus, n, folder), cwd=folder, ref=str(n))
            for n in range(first, first + 500)
        ]
        with core.database.write() as connection:
            recorded = core.journal.record(connection, core.journal.scrub(made))
    for session_id in recorded.sessions:
        checkpoints.roll(core.database, session_id, now())
    core.database.close()


def skip_backlog(home: Path) -> None:
    """Only the latest sessions are left to distil. A random vector takes a search as long as the model's does."""
    with closing((core := wire(Home(home))).database):
        latest = select(sessions.c.id).order_by(sessions.c.started_at.desc()).limit(DISTILLED)
        with core.database.write() as connection:
            connection.execute(update(sessions).where(sessions.c.id.not_in(latest)).values(undistilled_from=None))
        core.distiller.catch_up()
        indexing.catch_up(core.database)
        waiting = select(entries.c.id, entries.c.project_id, entries.c.kind, func.randomblob(DIMENSIONS))
        waiting = waiting.join(unembedded, unembedded.c.entry_id == entries.c.id)
        with core.database.write() as connection:
            connection.execute(insert(vectors).from_select(["entry_id", "project_id", "kind", "vector"], waiting))
            connection.execute(delete(unembedded))


def add_conversation(user: Path, corpus: Corpus) -> None:
    (folder := user / ".openclaw/agents/main/sessions").mkdir(parents=True)
    rows: list[dict[str, object]] = [{"type": "session", "version": 3, "id": "one"}]
    for n in range(MESSAGES):
        message = {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": corpus.prose(4)}]}
        rows.append({"type": "message", "id": f"r{n}", "parentId": f"r{n - 1}" if n else None, "message": message})
    (folder / "one.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "sessions.json").write_text(json.dumps({REF: {"sessionId": "one", "updatedAt": now() // 1000}}))


def add_work(api: Api, corpus: Corpus, project: str) -> None:
    for _ in range(100):
        api.post("/api/protocol/create_task", title=corpus.prose(1), project=project)
        api.post("/api/protocol/send_message", to="user", content=corpus.prose(3), project=project)
    for _ in range(2):
        text = "\n\n".join(corpus.prose(4) for _ in range(30))
        api.post("/api/protocol/write_document", documentType="notes", content=text, project=project)
    names = {"harness": "claude-code", "sessionKey": LONG}
    api.post("/api/hooks/compaction-complete", summary=corpus.prose(60), **names)
    api.post("/api/hooks/session-start", **names)
    first = {"insert": {"position": "end"}, "message": {"role": "user", "content": corpus.prose(1)}}
    api.post(f"/v1/sessions/{REF}/messages", **first)


class Pages:
    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(url.removeprefix("http://"))

    def get(self, path: str) -> tuple[str, float]:
        started = time.perf_counter()
        self._connection.request("GET", f"/ui/{path}")
        text = (response := self._connection.getresponse()).read().decode()
        assert response.status == 200, (path, response.status)
        return text, time.perf_counter() - started

    def link(self, path: str, pattern: str) -> str:
        found = re.search(rf'href="/ui/({pattern}[^"#]*)', self.get(path)[0])
        assert found, (path, pattern)
        return html.unescape(found[1])


def addresses(pages: Pages) -> Iterator[tuple[str, str]]:
    """A query of `?` stands for another one each time."""
    long = f"sessions/{LONG}"
    project = pages.link("", r"\?project=")
    month = pages.link(f"summaries{project}", r"summaries/[\w-]{36}").partition("?")[0]
    whole = pages.link(long, r"summaries/[\w-]{36}")
    yield from (("now", ""), ("now, one project", project), ("sessions", "sessions"))
    yield "session", "sessions/past100"
    yield from (("long session, first page", f"{long}?show=first"), ("long session, last page", f"{long}?show=last"))
    yield "long session, an earlier page", pages.link(f"{long}?show=last", r"sessions/s\d+\?before=")
    yield from (("context", "context"), ("context, a start", pages.link("context", r"context/\d+")))
    yield "context, a compaction", pages.link("context", r"context/compactions/")
    yield from (("memory", "memory"), ("memory, one project", f"memory{project}"))
    yield "memory, a filter that nothing passes", "memory?tag=none"
    yield from (("search", "memory?q=?"), ("search, one project", f"memory{project}&q=?"))
    yield "a memory", (memory := pages.link("memory?kind=observation", r"memory/m\d+"))
    yield from (("entities", "entities"), ("an entity", pages.link("entities", "entities/")))
    yield from (("MEMORY.md", "summaries"), ("MEMORY.md, one project", f"summaries{project}"))
    yield from (("summary of a month", month), ("summary of the long session", whole))
    yield from (
        ("forget a memory", memory.replace("memory", "forget")),
        ("forget a session", pages.link(long, "forget/s")),
    )
    yield from (("tasks", "tasks"), ("a task", "tasks/t1"), ("messages", "messages"), ("a message", "messages/msg1"))
    yield from (("documents", "documents"), ("a document", "documents/d2"), ("editor", "editor"))
    yield from (("conversation", f"editor/conversation?ref={REF}"), ("its history", f"editor/history?ref={REF}"))
    yield from (("preview of a delete", f"editor/delete?ref={REF}&record=r500"), ("health", "health"))


def processor_time(daemon: psutil.Process) -> float:
    """With that of the model's worker. Unlike the time on the clock, it hardly depends on the machine's other work."""
    return sum(sum(process.cpu_times()[:2]) for process in (daemon, *daemon.children()))


def main(memories: int, events: int, runs: int, keep: Path | None, hurry: bool) -> None:
    corpus = Corpus()
    with trial(**({"HOME": str(keep / "home")} if keep else {})) as full:
        root = keep or full.folder
        home, project = Path(full.environment.get("HOLDOVER_HOME", full.folder / ".holdover")), root / "project0"
        if not project.exists():
            fill(home, root, corpus, memories, events)
            project.mkdir()
        add_long_session(home, corpus, str(project))
        if hurry:
            skip_backlog(home)
        add_conversation(full.folder, corpus)
        full.run("install", "claude-code")
        full.run("start")
        url, daemon = (status := full.settle())["url"], psutil.Process(status["pid"])
        add_work(Api(url), corpus, str(project))
        start_session(full, new_uid(), project)
        full.settle()
        pages = Pages(url)
        print(f"{(home / 'holdover.db').stat().st_size / 1e6:,.0f} MB; load average {os.getloadavg()[0]:.1f}")
        print(f"the first page, which loads the viewer: {pages.get('')[1] * 1000:.0f} ms")
        print(f"the first search, which loads the model: {pages.get('memory?q=load+the+model')[1] * 1000:.0f} ms")
        print(f"{'':38}{'median ms':>10}{'p95 ms':>8}{'mean CPU ms':>13}")
        for name, path in list(addresses(pages)):
            before = processor_time(daemon)
            times = [pages.get(path.replace("q=?", urlencode({"q": corpus.query()})))[1] for _ in range(runs)]
            slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
            used = (processor_time(daemon) - before) / runs
            print(f"{name:38}{statistics.median(times) * 1000:10.1f}{slow * 1000:8.1f}{used * 1000:13.1f}", flush=True)
        print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--keep", type=lambda text: Path(text).resolve(), help="keep the store here for the next run")
    parser.add_argument("--hurry", action="store_true", help="distil only the latest sessions; use random vectors")
    main(**vars(parser.parse_args()))
