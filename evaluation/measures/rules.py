"""Measures whether the rules that a user stated come back after a compaction, and whether lasting ones are kept."""

import json
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from evaluation import transcripts
from evaluation.data import holds
from evaluation.figures import Observation
from evaluation.run import Run
from evaluation.session import Session
from evaluation.transcripts import Row


def measure(run: Run) -> Iterator[Observation]:
    sessions = list(_labelled_sessions(run))
    with run.sandbox() as sandbox:
        for number, (project, name, rules) in enumerate(sessions):
            folder, key = sandbox.repository(f"session{number}"), transcripts.key_for(name)
            rows = transcripts.read_rows(run.data.session(project, name), folder)
            sandbox.command("import", transcripts.write_session(sandbox, folder, key, rows, transcripts.JUST_NOW))
            text = Session(sandbox, folder, key).start("compact")
            missed = [rule["words"] for rule in rules if not holds(text, [[rule["words"]]])]
            for rule in rules:
                yield Observation(project, "rules after a compaction", rule["words"] not in missed)
            yield Observation(project, "chars", len(text), median)
            run.show(f"{project} {name}", text, missed)
            if sandbox.has_command("lessons"):
                yield from _score_lessons(run, project, rules, sandbox.command("lessons", "--json", cwd=folder))


def _labelled_sessions(run: Run) -> Iterator[tuple[str, str, list[Row]]]:
    """Yield each session's project, name and rules."""
    for project, rules in run.data.labels("rules").items():
        by_session = defaultdict(list)
        for rule in rules:
            by_session[rule["session"]].append(rule)
        for name in list(by_session)[: run.data.limit]:
            yield project, name, by_session[name]


def _score_lessons(run: Run, project: str, rules: list[Row], listed: str) -> Iterator[Observation]:
    lessons = [lesson["text"] for lesson in json.loads(listed) if lesson["kind"] != "pitfall"]
    text = "\n".join(lessons)
    lasting = [rule["words"] for rule in rules if rule["lasting"]]
    missed = [words for words in lasting if not holds(text, [[words]])]
    for words in lasting:
        yield Observation(project, "lasting rules kept", words not in missed)
    yield Observation(project, "lessons of a session", len(lessons))
    run.show("its lessons", text, missed)
