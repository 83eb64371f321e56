"""Times each of the viewer's pages on a large store, from the request to the last byte.

The store is that of `large_store.py`. One more session is added to it, as long as a very long day's, with Markdown
replies, edits and a compaction, and so are tasks, messages, a document and an OpenClaw conversation.
"""

import html
import http.client
import json
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlencode

import psutil
from figures import Figure, median_ms, p95_ms, show
from homes import Api
from hooks import Session
from large_store import Corpus, large_store, parser_for, skip_backlog

from holdover.app.home import Home
from holdover.app.wiring import wire
from holdover.events import SECOND, Body, Event, Reply, ToolCall, now
from holdover.state import checkpoints

LONG = "a-long-session"
LONG_EVENTS = 20_000
REF = "agent:main:main"
MESSAGES = 1000


def long_body(corpus: Corpus, n: int, folder: str) -> Body:
    body = corpus.body(n, folder)
    if isinstance(body, Reply):
        return Reply(f"## Done\n\n{corpus.prose(3)}\n\n" + "\n".join(f"- **{k}** {corpus.prose(1)}" for k in range(6)))
    if isinstance(body, ToolCall) and body.paths and n % 2:
        change = {"old_string": body.output, "new_string": body.output.replace("self", "this")}
        return replace(body, name="Edit", action="edit", arguments=change, output="")
    return body


def add_long_session(home: Path, corpus: Corpus, folder: str, events: int) -> None:
    services, start = wire(Home(home)), now() - events * SECOND
    for first in range(0, events, 500):
        made = [
            Event(LONG, "claude-code", start + n * SECOND, long_body(corpus, n, folder), cwd=folder, ref=str(n))
            for n in range(first, first + 500)
        ]
        with services.database.write() as connection:
            recorded = services.journal.record(connection, services.journal.scrub(made))
    for session_id in recorded.sessions:
        checkpoints.roll(services.database, session_id, now())
    services.database.close()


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
    """Yield each page's name and address. A query of `?` stands for another one each time."""
    long = f"sessions/{LONG}"
    project = pages.link("", r"\?project=")
    month = pages.link(f"summaries{project}", r"summaries/[\w-]{36}").partition("?")[0]
    whole = pages.link(long, r"summaries/[\w-]{36}")
    yield from (("now", ""), ("now, one project", project), ("sessions", "sessions"))
    yield "session", "sessions/past1"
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
    """Return the seconds used by the daemon and the model's worker, which hardly depend on the machine's load."""
    return sum(sum(process.cpu_times()[:2]) for process in (daemon, *daemon.children()))


def measure(stores: Path, events: int, runs: int, hurry: bool) -> Iterator[Figure]:
    corpus = Corpus()
    with large_store(stores, events, hurry) as (home, project):
        add_long_session(home.database.parent, corpus, str(project), min(LONG_EVENTS, events // 10))
        skip_backlog(home.database.parent)
        add_conversation(home.folder, corpus)
        session = Session(home, project)
        home.run("start")
        add_work(Api(url := home.settle()["url"]), corpus, str(project))
        session.turn()
        session.start_another()
        daemon = psutil.Process(home.settle()["pid"])
        (pages := Pages(url)).get("memory?q=load+the+model")
        for name, path in list(addresses(pages)):
            before = processor_time(daemon)
            times = [pages.get(path.replace("q=?", urlencode({"q": corpus.query()})))[1] for _ in range(runs)]
            used = (processor_time(daemon) - before) / runs * 1000
            yield Figure(name, median_ms(times), "ms", None, f"p95 {p95_ms(times):.0f}, processor {used:.0f}", 150)


def slowest(pages: Iterable[Figure]) -> Figure:
    page = max(pages, key=lambda figure: figure.value)
    return replace(page, name=f"Slowest page: {page.name}")


if __name__ == "__main__":
    (parser := parser_for(__doc__)).add_argument("--runs", type=int, default=30)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        show(measure(given.keep or Path(folder), given.events, given.runs, given.hurry))
