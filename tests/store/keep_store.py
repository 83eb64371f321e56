"""Writes a small store, with made-up records of every kind, to `tests/fixtures/stores`.

    python tests/store/keep_store.py

The Holdover that is installed for that Python writes it, through its own commands, and its export is kept beside it.
The store of a released schema is never made again.
"""

import gzip
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

TESTS = Path(__file__).parent.parent
sys.path.append(str(TESTS))

from support.claude import Chat, repository  # noqa: E402

from holdover.events import now  # noqa: E402
from holdover.store.schema import REVISION  # noqa: E402

# What the download of the embedding model may need.
NETWORK = re.compile(r"(?i)^HF_(?:HUB|ENDPOINT)|^SSL_CERT|_CA_BUNDLE$|_proxy$")


class Machine:
    def __init__(self, folder):
        self.folder, self.project = folder, repository(folder / "shop", "git@code.example.com:acme/shop.git")
        self.environment = {name: value for name, value in os.environ.items() if NETWORK.search(name)}
        self.environment |= {"HOME": str(folder), "PATH": os.defpath, "HOLDOVER_PORT": "0", "LANG": "C.UTF-8"}

    def run(self, *arguments, stdin=""):
        command, options = [sys.executable, "-m", "holdover", *arguments], {"text": True, "stdout": subprocess.PIPE}
        return subprocess.run(
            command, input=stdin, cwd=self.project, env=self.environment, check=True, **options
        ).stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def chat(self, key):
        def send(payload, _):
            printed = self.run("hook", "claude-code", stdin=json.dumps(payload))
            return json.loads(printed) if printed.startswith("{") else {}

        return Chat(send, key, self.project, now, self.folder / "transcripts")

    def settle(self):
        while self.json("status")["pending"]:
            time.sleep(1)


@contextmanager
def machine(folder, **settings):
    made = Machine(folder)
    made.environment |= {f"HOLDOVER_{name}": value for name, value in settings.items()}
    try:
        made.run("start")
        yield made
    finally:
        made.run("stop")


def work(home):
    chat = home.chat("discounts")
    chat.start()
    chat.prompt("Add percent discounts to the cart. From now on, always use Decimal for prices.")
    steps = [{"content": "Round totals", "status": "in_progress"}, {"content": "Update README", "status": "pending"}]
    chat.tool("TodoWrite", {"todos": steps}, {})
    chat.read("shop/prices.py", "def net_price(gross): ...")
    chat.run("pytest -q", error="Exit code 1\nModuleNotFoundError: No module named 'babel'")
    chat.run("pip install babel", "Successfully installed babel")
    chat.run("pytest -q", "3 passed")
    chat.edit("shop/cart.py", "total = round(total, 2)")
    chat.hook("SubagentStart", agent_id="scout", agent_type="Explore")
    chat.hook("SubagentStop", agent_id="scout", agent_type="Explore", last_assistant_message="Two callers round.")
    chat.reply("Discounts work, and the heron logo is untouched.")
    branch_point = chat.leaf
    chat.prompt("Try floats after all. Never touch the ledger.")
    chat.reply("Floats are a cent off.")
    chat.leaf = branch_point
    chat.prompt("Größe und 价格 go on the receipt. Don't add any dependencies.")
    chat.reply("The receipt has both.")
    chat.prompt("<private>My own note</private>")
    chat.reply("Noted.")
    chat.prompt("Now the coupons")
    chat.compact("Discounts and the receipt are done.")
    chat.reply("Coupons are next.")
    home.run("checkpoint", "Coupons stack in the order they were added")
    home.run("instructions", "--drop", home.json("instructions")[-1]["id"])
    chat.end()
    chat = home.chat("coupons")
    chat.start()
    chat.prompt("continue, and call it Project Nightjar")
    chat.edit("shop/coupons.py")
    chat.reply("Coupons stack.")


def remember(home):
    old = home.json("remember", "Orders are kept in Redis", "--type", "decision")["id"]
    new = home.json("remember", "Orders are kept in PostgreSQL", "--type", "decision", "--supersedes", old)["id"]
    home.run("remember", "The billing service uses port 8443", "--entity", "billing service", "--link", new, "--pin")
    home.run("remember", "Prefers short commit messages", "--user", "--type", "preference", "--tag", "git")
    home.run("agent", "reviewer", "--policy", "isolated")
    home.run("token", "create", "laptop", "--agent", "reviewer")
    home.run("forget", "--text", "Project Nightjar", "--yes")


def collaborate(home, folder):
    home.run("task", "add", "Fix the rounding", "--to", "codex", "--test", "test_rounding")
    home.run("message", "codex", "The release branch is frozen until Monday")
    home.run("doc", "write", "pricing", "Prices are in cents.")
    home.run("doc", "write", "pricing", "Prices are Decimals.")
    home.run("vault", "access", "reviewer", "read")
    with machine(folder / "server", SERVER__TEAM="true", EMBEDDINGS__ENABLED="false") as server:
        url = server.json("status")["url"]
        with machine(folder / "dana", EMBEDDINGS__ENABLED="false") as dana:
            for name, member in (("dana", dana), ("lee", home)):
                member.run("connect", url, stdin=server.run("token", "create", "--agent", name))
                member.run("share")
                member.run("remember", f"Refunds are {name}'s to approve")
                member.run("sync")
    home.run("remember", "This one waits in the outbox")


def keep(home):
    exported = home.run("export")
    home.run("stop")
    copy = home.folder / "copy.db"
    with closing(sqlite3.connect(home.folder / ".holdover" / "holdover.db")) as connection:
        connection.execute("VACUUM INTO ?", (str(copy),))
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    (stores := TESTS / "fixtures" / "stores").mkdir(exist_ok=True)
    for suffix, data in (("db", copy.read_bytes()), ("jsonl", exported.encode())):
        (stores / f"{REVISION}.{suffix}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, machine(Path(temporary, "lee")) as lee:
        work(lee)
        remember(lee)
        lee.settle()
        if REVISION > "0004":
            collaborate(lee, Path(temporary))
        keep(lee)
