"""Measures whether a bug report brings back the past decision that its fix needs, and nothing if there is none.

Half of the tasks have their decision stored among decoys while the other half do not, and then they change places.
"""

import json
import random
import re
import subprocess
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from evaluation import transcripts
from evaluation.data import MissingDataError
from evaluation.figures import Observation
from evaluation.product import Sandbox
from evaluation.run import Run
from evaluation.session import Session, first_prompt
from evaluation.transcripts import Row

PROJECT = "boltons"
ENOUGH = 0.7
"""The share of a decision's telling words that a text must have."""
TALKS_APART = timedelta(hours=12)
REPORTS_APART = timedelta(minutes=1)
"""By then the earlier reports are in the index, as they are with a real daemon."""
DECOY_MODULES = 20

Talk = list[Row]


def measure(run: Run) -> Iterator[Observation]:
    path = run.data.folder / "decisions/decisions.json"
    if not path.is_file():
        raise MissingDataError(f"there is no {path}")
    if not run.data.is_chosen(PROJECT):
        raise MissingDataError(f"its project, {PROJECT}, was not chosen")
    data = json.loads(path.read_bytes())
    for figure, in_commit in (("from talk", False), ("from commits", True)):
        tasks = [task for task in data["tasks"] if bool(task["commit"]) == in_commit][: run.data.limit]
        for stored in filter(None, (tasks[0::2], tasks[1::2])):
            yield from _ask(run, figure, tasks, stored, data["decoys"])


def _ask(run: Run, figure: str, tasks: list[Row], stored: list[Row], decoys: list[Talk]) -> Iterator[Observation]:
    """Send every task's report to a project that has only the decisions of the `stored` ones."""
    with run.sandbox() as sandbox:
        folder = sandbox.repository(PROJECT)
        _write_talks(sandbox, folder, [[decoy] for decoy in decoys] + [task["talks"] for task in stored])
        _write_commits(sandbox, folder, stored, decoys)
        sandbox.command("import")
        Session(sandbox, folder).start()
        for task in tasks:
            sandbox.clock.advance(REPORTS_APART)
            text = first_prompt(sandbox, folder, task["report"], source="clear")
            wanted, missed = _telling_words(task), []
            if task not in stored:
                yield Observation(PROJECT, "silent", not text)
            elif wanted:
                is_found = len(wanted & _words(text)) >= ENOUGH * len(wanted)
                missed = [] if is_found else [task["policy"]]
                yield Observation(PROJECT, figure, is_found)
            yield Observation(PROJECT, "longest", len(text), max)
            run.show(f"{task['name']}, {'stored' if task in stored else 'left out'}", text, missed)


def _telling_words(task: Row) -> set[str]:
    """Return the words that the task's policy has in common with its source, and not with its report."""
    source = " ".join(turn["text"] for talk in task["talks"] for turn in talk) + task["commit"]
    return (_words(task["policy"]) & _words(source)) - _words(task["report"])


def _words(text: str) -> set[str]:
    """Return a text's numbers and longer words, cut to five characters in place of stemming."""
    return {word[:5] for word in re.findall(r"\d+|[a-z]{4,}", text.lower())}


def _write_talks(sandbox: Sandbox, folder: Path, topics: list[list[Talk]]) -> None:
    """Write a transcript for each talk, in a shuffled order in which a topic's amendments come last."""
    random.Random(1).shuffle(topics)
    talks = [topic[0] for topic in topics if topic] + [talk for topic in topics for talk in topic[1:]]
    for number, talk in enumerate(talks):
        key = transcripts.key_for(PROJECT, number)
        began = sandbox.clock.now - (len(talks) + 1 - number) * TALKS_APART
        rows: list[Row] = []
        for index, turn in enumerate(talk):
            role, text = turn["role"], turn["text"]
            rows.append(
                {
                    "type": role,
                    "uuid": transcripts.key_for(key, index),
                    "parentUuid": rows[-1]["uuid"] if rows else None,
                    "sessionId": key,
                    "cwd": str(folder),
                    "version": "2.1.0",
                    "timestamp": (began + timedelta(minutes=index)).isoformat(),
                    "message": {"role": role, "content": text if role == "user" else [{"type": "text", "text": text}]},
                }
            )
        transcripts.write_session(sandbox, folder, key, rows, ended=None)


def _write_commits(sandbox: Sandbox, folder: Path, stored: list[Row], decoys: list[Talk]) -> None:
    """Commit the decisions that are in commit messages, if there are any, among commits made from the decoys."""
    commits = [(task["module"], task["commit"]) for task in stored if task["commit"]]
    if not commits:
        return
    for number, talk in enumerate(decoys):
        commits.append((f"{PROJECT}/m{number % DECOY_MODULES}.py", f"{talk[0]['text'][:60]}\n\n{talk[-1]['text']}"))
    random.Random(2).shuffle(commits)
    git = ["git", "-C", str(folder), "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    for module, message in commits:
        sandbox.touch(folder, str(folder / module), is_edit=True)
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", message], check=True)
