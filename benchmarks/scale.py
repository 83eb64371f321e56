"""Recall, session start and memory on a large store, beside an empty one in the same run.

The store is filled through the journal and embedded by the daemon. Its prose is the docstrings of Python's standard
library and its tool output is their source, so that words are as unevenly common as in real work. Half of it is one
project, in which everything is measured. One event in ten is a turn.
"""

import argparse
import ast
import json
import random
import re
import statistics
import subprocess
import sysconfig
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil
from trial import Api, Trial, trial

from holdover.continuity import checkpoints
from holdover.daemon.home import Home
from holdover.daemon.wiring import wire
from holdover.events import MINUTE, SECOND, Body, Event, Prompt, Reply, ToolCall, now
from holdover.memory import saving
from holdover.memory.memories import TYPES, Memory
from holdover.memory.search import indexing
from holdover.sessions import projects
from holdover.store.database import new_uid

SESSION_EVENTS = 500


class Corpus:
    def __init__(self) -> None:
        self.random, self.sentences, self.code = random.Random(1), list[str](), list[tuple[str, list[str]]]()
        library = Path(sysconfig.get_path("stdlib"))
        for path in sorted((*library.glob("*.py"), *library.glob("[a-h]*/*.py"))):
            source = path.read_text(errors="replace")
            self.code.append((str(path.relative_to(library)), source.splitlines() or [""]))
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    sentences = re.split(r"(?<=\.) ", " ".join((ast.get_docstring(node) or "").split()))
                    self.sentences += [each for each in sentences if 30 < len(each) < 160]

    def prose(self, sentences: int) -> str:
        return " ".join(self.random.choices(self.sentences, k=sentences))

    def query(self) -> str:
        said = re.findall(r"[A-Za-z]+", self.prose(1))
        start = self.random.randrange(max(len(said) - 3, 1))
        return " ".join(said[start : start + self.random.randint(2, 10)])

    def body(self, n: int, folder: str) -> Body:
        if n % 20 in (0, 19):
            return Reply(self.prose(2)) if n % 20 else Prompt(self.prose(1))
        name, lines = self.random.choice(self.code)
        start, path = self.random.randrange(len(lines)), f"{folder}/{name}"
        output = "\n".join(lines[start : start + 12])
        if n % 3 == 0:
            return ToolCall("Bash", "run", arguments={"command": f"grep -n def {name}"}, output=output)
        return ToolCall("Read", "read", "ok", (path,), {"file_path": path}, output)


def folders(root: Path) -> Iterator[str]:
    while True:
        for n in range(1, 10):
            yield from (str(root / "project0"), str(root / f"project{n}"))


def fill(home: Path, root: Path, corpus: Corpus, memories: int, events: int) -> None:
    core, place, count = wire(Home(home)), folders(root), events // SESSION_EVENTS
    for session in range(count):
        folder, start = next(place), now() - (count - session) * 20 * MINUTE
        made = [
            Event(f"past{session}", "claude-code", start + n * SECOND, corpus.body(n, folder), cwd=folder, ref=str(n))
            for n in range(SESSION_EVENTS)
        ]
        with core.database.write() as connection:
            (recorded,) = core.journal.record(connection, core.journal.scrub(made)).sessions.values()
            project = projects.find(connection, core.journal.workspaces.locate(folder))
            for _ in range(memories // count):
                kind, importance = corpus.random.choice(TYPES), corpus.random.random()
                memory = Memory(new_uid(), corpus.prose(2), start, project_id=project, type=kind, importance=importance)
                saving.save(connection, memory)
            indexing.index_events(connection, SESSION_EVENTS)
        checkpoints.roll(core.database, recorded.id, now())  # As the end of a turn does.
    core.database.close()


def resident(status: dict[str, int]) -> float:
    daemon = psutil.Process(status["pid"])
    return sum(process.memory_info().rss for process in (daemon, *daemon.children())) / 1e6


def start_session(home: Trial, key: str, folder: Path) -> float:
    settings = json.loads((home.folder / ".claude/settings.json").read_text())
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": key, "cwd": str(folder)}).encode()
    started = time.perf_counter()
    subprocess.run(command, shell=True, input=payload, env=home.environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main(memories: int, events: int, keep: Path | None) -> None:
    corpus = Corpus()
    with trial(**({"HOME": str(keep / "home")} if keep else {})) as full, trial() as empty:
        root = keep or full.folder
        home = Path(full.environment.get("HOLDOVER_HOME", full.folder / ".holdover"))
        if not (root / "project0").exists():
            fill(home, root, corpus, memories, events)
            (root / "project0").mkdir()
        for each in (full, empty):
            each.run("install")
            each.run("start")
        status, times, project = full.settle(), defaultdict(list), root / "project0"
        api, corpus.random = Api(status["url"]), random.Random(2)
        started = time.perf_counter()
        assert api.post("/api/search", query="load the model")["method"] == "hybrid"
        first = time.perf_counter() - started
        for n in range(300):
            for name, path, scope in (
                ("recall, one project", "/api/memory/recall", {"project": str(project)}),
                ("recall, all projects", "/api/memory/recall", {}),
                ("search of everything, one project", "/api/search", {"project": str(project)}),
            ):
                query, started = corpus.query(), time.perf_counter()
                api.post(path, query=query, **scope)
                times[name].append(time.perf_counter() - started)
            times["session start, empty store"].append(start_session(empty, new_uid(), project))
            times["session start"].append(start_session(full, f"{new_uid()}-{n}", project))
        print(f"{memories:,} memories, {events:,} events, {(home / 'holdover.db').stat().st_size / 1e6:,.0f} MB")
        print(f"{'':36}{'median ms':>10}{'p95 ms':>8}")
        for name, samples in times.items():
            slow = statistics.quantiles(samples, n=20)[-1]
            print(f"{name:36}{statistics.median(samples) * 1000:10.1f}{slow * 1000:8.1f}")
        ratio = statistics.median(times["session start"]) / statistics.median(times["session start, empty store"])
        print(f"session start is {ratio:.2f} times that on the empty store; the first search took {first:.1f} s")
        print(f"daemon and model: {resident(status):.0f} MB resident")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--keep", type=lambda text: Path(text).resolve(), help="keep the store here for the next run")
    main(**vars(parser.parse_args()))
