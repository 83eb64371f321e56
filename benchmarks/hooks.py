"""Times the installed hook command beside `python -S -I -c pass`: at rest, and during an import and an embedding.

The kinds take turns, so that the machine's load falls on all alike. A hook's time includes the shell that the
harness starts it with; the baseline has none.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Figure, median_ms, p95_ms, show
from homes import HOLDOVER, SOURCE, ThrowawayHome, throwaway_home, write_transcript

from holdover.store.database import new_uid

BASELINE = "python -S -I -c pass"
PROMPT, TOOL, START, COMPACT = "Prompt hook", "Tool hook", "Session start", "Start after a compaction"

GOING_ON = "Going on, with the brief and the excerpt"
FINDINGS = "\n".join(f"- Line {n} of PART was rounded before the sum. It now keeps whole cents." for n in range(20))

BEFORE, BEFORE_BANNED = "Hook before a command", "Hook before a command, with a ban in force"
BEFORE_WATCHED = "Hook before a command that has a banned word"


class Session:
    """This session starts with many tool calls and goes on through the hooks, which it times."""

    def __init__(self, home: ThrowawayHome, project: Path | None = None, calls: int = 1000) -> None:
        self._home, self._project, self._key = home, project or home.folder / "shop", new_uid()
        self._transcript, self._turns = home.folder / f"{self._key}.jsonl", 0
        self.times: dict[str, list[float]] = defaultdict(list)
        if project is None:
            subprocess.run(["git", "init", "-q", self._project], env=home.environment, check=True)
        write_transcript(self._transcript, self._key, self._project, calls=calls)
        home.run("install", "claude-code")
        home.run("import", self._transcript)
        settings = json.loads((home.folder / ".claude/settings.json").read_text())
        self._hook = ["/bin/sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"]]
        self._before = ["/bin/sh", "-c", settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]]

    def turn(self) -> None:
        self._turns += 1
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_response": {"stdout": SOURCE}}
        self.baseline()
        self._send(PROMPT, "UserPromptSubmit", prompt=f"Round part {self._turns} to cents", **self._turn)
        self._send(TOOL, "PostToolUse", tool_use_id=f"new{self._turns}", **call, **self._turn)

    def prompt(self, name: str, text: str, *, is_first: bool = False) -> bytes:
        """Time the hook of a prompt in this session, or else of the first prompt of a new one."""
        session = {"session_id": new_uid()} if is_first else self._turn | {"prompt_id": new_uid()}
        return self._send(name, "UserPromptSubmit", prompt=text, **session)

    def forbid(self) -> None:
        """Forbid a command, and check that it is stopped."""
        self._send(PROMPT, "UserPromptSubmit", prompt="Never run terraform apply.", **self._turn)
        assert b"deny" in self.before(BEFORE_WATCHED, "terraform apply"), "a forbidden command was not stopped"

    def before(self, name: str, command: str) -> bytes:
        """Time the hook before a shell command."""
        call = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}
        return self._timed(name, self._before, json.dumps(self._turn | {"cwd": str(self._project)} | call).encode())

    def baseline(self) -> None:
        self._timed(BASELINE, [sys.executable, "-S", "-I", "-c", "pass"], b"")

    def start_another(self) -> None:
        self._check(self._send(START, "SessionStart", session_id=new_uid()))

    def conclude(self) -> None:
        """End the turn with a reply of about 1,500 characters."""
        reply = FINDINGS.replace("PART", f"part {self._turns}")
        self._send("Stop", "Stop", last_assistant_message=reply, **self._turn)
        # The fold is saved at a turn's end only as far as the transcript goes, and these turns are in none.
        self._home.run("checkpoint", "--session", self._key)

    def go_on_in_another(self) -> None:
        """Time a "continue" in a session whose start brought no brief."""
        key = new_uid()
        self._send("Start after /clear", "SessionStart", session_id=key, source="clear")
        answer = self._send(GOING_ON, "UserPromptSubmit", session_id=key, prompt="continue")
        self._check(answer)
        assert b"Conversation Excerpt" in answer, "a session went on without the excerpt"

    def compact(self) -> None:
        self._check(self._send(COMPACT, "SessionStart", source="compact", **self._turn))

    def figure(self, name: str, when: str = "", at_most: float | None = None) -> Figure:
        ours, baseline = median_ms(self.times[name]), median_ms(self.times[BASELINE])
        return Figure(name + when, ours, "ms", baseline, BASELINE, at_most)

    @property
    def _turn(self) -> dict[str, str]:
        return {"session_id": self._key, "prompt_id": f"turn{self._turns}", "transcript_path": str(self._transcript)}

    def _check(self, answer: bytes) -> None:
        assert f"Round part {self._turns} ".encode() in answer, "a session started without the brief"

    def _send(self, name: str, event: str, **fields: object) -> bytes:
        payload = {"cwd": str(self._project), "hook_event_name": event, **fields}
        return self._timed(name, self._hook, json.dumps(payload).encode())

    def _timed(self, name: str, command: list[str], data: bytes) -> bytes:
        started = time.perf_counter()
        done = subprocess.run(command, input=data, env=self._home.environment, stdout=subprocess.PIPE, check=True)
        self.times[name].append(time.perf_counter() - started)
        return done.stdout


def _turns(session: Session, when: str, rounds: int, is_going_on: Callable[[], bool] = lambda: True) -> list[Figure]:
    session.times.clear()
    for _ in range(rounds):
        session.turn()
    assert is_going_on(), f"the work ended before the hooks{when} did"
    slow, usual = p95_ms(session.times[PROMPT] + session.times[TOOL]), p95_ms(session.times[BASELINE])
    # This prompt is searched for among the user's rules. `prompts.py` has one that is not.
    medians = [session.figure(TOOL, when, at_most=1.3), session.figure(PROMPT, when, at_most=4)]
    return [*medians, Figure("  p95 of both", slow, "ms", usual, "its p95")]


def _before_commands(session: Session, rounds: int) -> Iterator[Figure]:
    """The usual call does not ask the daemon. One that has a word of a ban does."""
    session.times.clear()
    for _ in range(rounds):
        session.baseline()
        session.before(BEFORE, "pytest -q")
    yield session.figure(BEFORE, at_most=1.25)
    session.forbid()
    session.times.clear()
    for _ in range(rounds):
        session.baseline()
        session.before(BEFORE_BANNED, "pytest -q")
        session.before(BEFORE_WATCHED, "git apply tax.patch")
    yield session.figure(BEFORE_BANNED, at_most=1.25)
    yield session.figure(BEFORE_WATCHED)


def _during_import(home: ThrowawayHome, session: Session, rounds: int) -> Iterator[Figure]:
    """Time the hooks during an import of many files, in which reading, distilling and indexing take turns."""
    (folder := home.folder / "old").mkdir()
    for n in range(rounds):
        write_transcript(folder / f"{n}.jsonl", f"old{n}", folder, calls=400)
    command = [*HOLDOVER, "import", str(folder)]
    with subprocess.Popen(
        command, env=home.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as importing:
        try:
            assert importing.stderr and importing.stderr.readline()  # It has begun on the first.
            yield from _turns(session, ", during an import", rounds, lambda: importing.poll() is None)
        finally:
            importing.terminate()


def _during_embedding(home: ThrowawayHome, session: Session, rounds: int) -> Iterator[Figure]:
    def embeddings() -> dict[str, int]:
        return dict(json.loads(home.run("status", "--json"))["embeddings"])

    said = ({"session": f"talk{n // 100}", "text": f"Step {n}: {SOURCE[:600]}"} for n in range(1000 + 20 * rounds))
    (path := home.folder / "talk.jsonl").write_text("".join(f"{json.dumps(turn)}\n" for turn in said))
    home.run("stop")
    home.run("import", path)
    home.run("start")
    if problem := embeddings()["problem"]:
        print(f"Hooks during embedding are not measured: {problem}", file=sys.stderr)
    else:
        yield from _turns(session, ", during embedding", rounds, lambda: embeddings()["waiting"] > 3 * rounds)


def in_a_long_session(rounds: int) -> Iterator[Figure]:
    """Time the hand-overs of a session of 5,000 tool calls."""
    with throwaway_home(EMBEDDINGS__ENABLED="false") as home:
        session = Session(home, calls=5000)
        home.run("start")
        home.settle()
        for _ in range(rounds):
            session.turn()
            session.conclude()
            home.settle()
            session.baseline()
            session.go_on_in_another()
            session.compact()
        yield from (session.figure(name, ", after 5,000 tool calls", at_most=3) for name in (GOING_ON, COMPACT))


def measure(rounds: int) -> Iterator[Figure]:
    with throwaway_home() as home:
        session = Session(home)
        home.run("start")
        home.settle()
        yield from _turns(session, "", rounds)
        session.times.clear()
        for _ in range(rounds):
            session.turn()
            session.start_another()
            session.compact()
        yield from (session.figure(name, ", on a small store") for name in (START, COMPACT))
        yield from _during_embedding(home, session, rounds)
    with throwaway_home(EMBEDDINGS__ENABLED="false") as home:
        session = Session(home)
        home.run("start")
        home.settle()
        yield from _before_commands(session, rounds)
        yield from _during_import(home, session, rounds)
    yield from in_a_long_session(max(rounds // 5, 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--long", action="store_true", help="time only the hand-overs of a long session")
    given = parser.parse_args()
    show(in_a_long_session(given.rounds) if given.long else measure(given.rounds))
