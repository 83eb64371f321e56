"""A few made-up days for `demo --ui`. They go through the daemon's own intake, with a clock that is set back."""

import json
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from holdover.access.callers import Caller
from holdover.app.home import Home
from holdover.app.wiring import wire
from holdover.collab import documents, messages, tasks
from holdover.daemon.service import Daemon
from holdover.editor.folders import MAIN, AgentFolder, state_folder
from holdover.events import (
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    Body,
    Compaction,
    Event,
    Prompt,
    Reply,
    SessionEnded,
    SessionStarted,
    Setting,
    Subagent,
    ToolCall,
    now,
    to_iso,
)
from holdover.harnesses.base import Hooked
from holdover.harnesses.registry import harness_named
from holdover.ingest import pipeline
from holdover.ingest.delivery import Delivery
from holdover.memory.requests import Statement, checked
from holdover.store.database import new_uid

_TESTS = "uv run pytest -q"
_ENCODING = """E   UnicodeEncodeError: 'ascii' codec can't encode character '\\xe9' in position 3
FAILED tests/test_export.py::test_names_with_accents - UnicodeEncodeError
1 failed, 8 passed in 0.34s"""
_TIMEOUT = """E   TimeoutError: no answer from the payment gateway in 30 s
FAILED tests/test_checkout.py::test_slow_gateway - TimeoutError
1 failed, 10 passed in 31.02s"""
_SUMMARY = """The user wants checkout to survive a slow payment gateway.

- The cause is in shop/gateway.py: `charge` waits 30 seconds and never tries again.
- A shorter timeout is in place. Retries are next."""


@dataclass
class _Days:
    """Sends made-up events to the daemon's service, moving its clock on with each."""

    folder: Path
    daemon: Daemon = field(init=False)
    today: int = field(default_factory=now)
    at: int = 0
    session: tuple[str, str, Setting] = ("", "", Setting())
    subagent: str | None = None

    def send(self, body: Body, seconds: int = 25) -> None:
        self.at += seconds * SECOND
        (key, harness, setting), services = self.session, self.daemon.services
        names = {"delivery": new_uid(), "ref": new_uid(), "subagent": self.subagent}
        event = Event(key, harness, self.at, body, cwd=setting.folder, setting=setting, **names)  # type: ignore[arg-type]
        delivery = Delivery(harness_named(harness), Hooked(body.kind, (event,)), time.monotonic() + 60)
        pipeline.process(services, delivery)
        if isinstance(body, Reply | SessionEnded):
            self.at += 3 * SECOND
            while self.daemon.run_next_job() == 0:
                self.at += 1
            self.daemon.gauges.save_if_due(services)

    def start(self, ago: int, harness: str, project: str, branch: str, request: str) -> None:
        self.at, self.session = (
            self.today - ago,
            (new_uid(), harness, Setting(str(self.folder / project), attended=True)),
        )
        self.write(".git/HEAD", f"ref: refs/heads/{branch}")
        self.send(SessionStarted())
        self.send(Prompt(request))

    def write(self, name: str, text: str) -> str:
        path = Path(self.session[2].folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, ns=(self.at * 1000, self.at * 1000))
        return str(path)

    def read(self, name: str, text: str) -> None:
        self.send(ToolCall("Read", "read", paths=(self.write(name, text),), output=text), 8)

    def edit(self, name: str, before: str, after: str) -> None:
        change = {"old_string": before, "new_string": after}
        self.send(ToolCall("Edit", "edit", paths=(self.write(name, after),), arguments=change), 40)

    def run(self, command: str, output: str, code: int = 0) -> None:
        self.send(ToolCall("Bash", "run", "failed" if code else "ok", (), {"command": command}, output, code or None))

    def end(self, reply: str) -> None:
        self.send(Reply(reply))
        self.send(SessionEnded("exit"), 90)

    def remember(self, content: str, **fields: object) -> None:
        said = checked(Statement, {"content": content, "project": self.session[2].folder, **fields})
        self.daemon.services.memory_service.remember(said, Caller(person=True))


def make(home: Home, folder: Path) -> None:
    """Record the made-up days in `home`, with their projects in `folder`."""
    days = _Days(folder)
    days.daemon = Daemon(wire(home, clock=lambda: days.at))
    try:
        for day in (_export, _handbook, _checkout, _stock, _collaboration, _today):
            day(days)
    finally:
        days.daemon.services.database.close()
    _conversation(days.today - 2 * HOUR)


def _export(days: _Days) -> None:
    days.start(5 * DAY, "codex", "shop", "order-export", "Add a CSV export of orders for the accountant.")
    days.read("shop/orders.py", "@dataclass\nclass Order:\n    number: int\n    customer: str\n    total: Decimal\n")
    opened = (
        'def export(orders, path):\n    with open(path, "w", {}) as file:\n        csv.writer(file).writerows(orders)'
    )
    days.edit("shop/export.py", "", opened.format('encoding="ascii"'))
    days.edit(
        "tests/test_export.py", "", 'def test_names_with_accents(tmp_path):\n    export([(1, "Café")], tmp_path / "a")'
    )
    days.run(_TESTS, _ENCODING, 1)
    days.edit("shop/export.py", opened.format('encoding="ascii"'), opened.format('encoding="utf-8-sig", newline=""'))
    days.run(_TESTS, "9 passed in 0.31s")
    days.send(
        Reply("The export is in `shop/export.py`. It writes UTF-8 with a byte order mark, because Excel needs one.")
    )
    days.send(Prompt("Good. From now on, always run the tests before you commit. Commit this."), 200)
    days.run('git commit -am "Export orders as CSV"', "[order-export 3f2a91c] Export orders as CSV")
    days.end("Committed as 3f2a91c.")
    days.remember(
        "The accountant imports the CSV from shop/export.py, so its columns must keep their order.", type="constraint"
    )
    days.remember("Staging runs PostgreSQL 16 and is reset every night.", tags="staging", entities="Staging")


def _handbook(days: _Days) -> None:
    days.start(4 * DAY + HOUR, "gemini-cli", "handbook", "main", "Write the page on refunds for the support team.")
    days.edit("pages/refunds.md", "", "# Refunds\n\nAn order can be refunded for 30 days, in whole or in part.")
    days.run("make check-links", "42 links, none broken")
    days.send(Reply("The page is written, and its links are checked."))
    days.send(Prompt("Link it from the index. Always use British spelling in the handbook."), 150)
    days.edit("pages/index.md", "- [Orders](orders.md)", "- [Orders](orders.md)\n- [Refunds](refunds.md)")
    days.end("It is linked from the index.")
    days.remember("Prefers small commits, each with its test.", type="preference", scope="user")


def _checkout(days: _Days) -> None:
    request = "Checkout hangs when the payment gateway is slow. Find out why and fix it. Never log card numbers."
    days.start(2 * DAY + 3 * HOUR, "claude-code", "shop", "slow-checkout", request)
    days.subagent = "explorer"
    days.send(Subagent("started", "Explore"))
    days.read("shop/checkout.py", "def pay(order):\n    return gateway.charge(order.total)\n")
    days.run('rg -n "timeout" shop', "shop/gateway.py:2:    return post(URL, amount, timeout=30)")
    days.send(Subagent("stopped", "Explore", "Only `shop/gateway.py` sets a timeout, and nothing tries again."))
    days.subagent = None
    charge = "def charge(amount):\n    return post(URL, amount, timeout={})"
    days.edit("shop/gateway.py", charge.format(30), charge.format(5))
    days.run("uv run ruff check shop", "All checks passed!")
    days.run(_TESTS, _TIMEOUT, 1)
    days.send(
        Reply("It hangs because `charge` waits 30 seconds and never tries again. A shorter wait alone is not enough.")
    )
    days.send(Prompt("Retry twice then, with an idempotency key. Don't change the public API of the gateway."), 240)
    days.send(Compaction("before", "auto"))
    days.send(SessionStarted("compact"))
    days.send(Compaction("after", "auto", _SUMMARY), 1)
    retried = "def charge(amount):\n    key = uuid4().hex\n    return retry(2, post, URL, amount, key=key, timeout=5)"
    days.edit("shop/gateway.py", charge.format(5), retried)
    days.run(_TESTS, "11 passed in 0.52s")
    days.end("Checkout now waits **5 seconds** and tries twice more under one key, so nobody is charged twice.")
    days.remember("The payment gateway allows 10 requests a second.", entities="payment gateway", pinned=True)


def _stock(days: _Days) -> None:
    days.start(DAY + HOUR, "cursor", "shop", "main", "Show “only 3 left” on a product when its stock is low.")
    days.read("shop/prices.py", 'PRICES = {"tea": 4.5, "mug": 9.99}\n')
    days.remember("Every price is in shop/prices.py, and none in the database.", type="decision", tags="money")
    days.edit("shop/product.html", "<h1>{{ name }}</h1>", "<h1>{{ name }}</h1>\n<p>Only {{ stock }} left</p>")
    days.send(Reply("It shows below the name."))
    days.send(Prompt("Only when there are fewer than five."), 70)
    days.edit(
        "shop/product.html", "<p>Only {{ stock }} left</p>", "{% if stock < 5 %}<p>Only {{ stock }} left</p>{% endif %}"
    )
    days.run(_TESTS, "11 passed in 0.49s")
    days.end("It shows only for a stock of four or less.")


def _collaboration(days: _Days) -> None:
    services, shop = days.daemon.services, str(days.folder / "shop")
    with services.database.write() as connection:
        person = services.memory_service.actor(connection, Caller(person=True), shop, None, writes=True)
        agent = services.memory_service.actor(connection, Caller(), shop, None, writes=True)
        tasks.create(connection, person, tasks.Change("Round totals to cents", test="test_rounds_to_cents"))
        tasks.create(
            connection, person, tasks.Change("Send a receipt by email", "Plain text is enough.", assignee="codex")
        )
        messages.send(connection, person, "codex", "The release branch is frozen until Monday.")
        messages.send(connection, agent, "user", "The gateway's sandbox key expires next week, and needs renewing.")
        rules = "# Working on the shop\n\n- Run `uv run pytest -q` before a commit."
        for text in (rules, f"{rules}\n- Keep migrations reversible."):
            documents.write(connection, person, "instructions", text)


def _today(days: _Days) -> None:
    days.start(14 * MINUTE, "codex", "handbook", "main", "Document how long checkout waits for the payment gateway.")
    days.edit("pages/payments.md", "Checkout waits 30 seconds.", "Checkout waits 5 seconds, and tries twice more.")
    days.run("make check-links", "44 links, none broken")
    days.send(Reply("The page is up to date. Should the refunds page mention the retries too?"))


def _conversation(at: int) -> None:
    """Write a short conversation where OpenClaw would keep it, for the editor to show."""
    said = (
        "Remind me of the stock count on Thursday at 9.",
        "Done: Thursday at 9, the stock count.",
        "Our supplier of mugs is in Porto.",
        "Noted. Mugs come from Porto.",
    )
    folder, session_id, stamp = AgentFolder(state_folder(os.environ), MAIN), new_uid(), to_iso(at)
    rows: list[dict[str, object]] = [{"type": "session", "version": 3, "id": session_id, "timestamp": stamp}]
    for n, text in enumerate(said):
        message = {"role": ("user", "assistant")[n % 2], "content": [{"type": "text", "text": text}]}
        names = {"id": f"turn{n + 1}", "parentId": f"turn{n}" if n else None}
        rows.append({"type": "message", **names, "timestamp": stamp, "message": message})
    folder.sessions.mkdir(parents=True)
    (folder.sessions / f"{session_id}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    folder.index.write_text(json.dumps({"agent:main:main": {"sessionId": session_id, "updatedAt": at // 1000}}))
