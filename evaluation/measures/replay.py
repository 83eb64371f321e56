"""Measures whether a project's history makes its next session better, by playing its sessions in order."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from statistics import fmean, median

from evaluation import transcripts
from evaluation.figures import Observation
from evaluation.mistakes import Mistake, command_words, find_mistakes
from evaluation.product import Sandbox
from evaluation.run import Run
from evaluation.session import Handed, Session

OPENING_CALLS = 30
CALLS_TO_FIX = 12
SHORTEST_COMMAND = 9
SHOWN_CHARS = 600


def measure(run: Run) -> Iterator[Observation]:
    for project, paths in run.data.transcripts("projects").items():
        made_before: set[str] = set()
        opened_before: set[str] = set()
        warnings = defaultdict(list)
        with run.sandbox() as sandbox:
            folder = sandbox.repository("project")
            for number, path in enumerate(transcripts.in_order(paths, only_claude_code=True)[: run.data.limit]):
                session = Session(sandbox, folder, transcripts.key_for(path.name))
                session.play(transcripts.read_rows(path, folder))
                for handed in session.handed:
                    title = f"{project}, session {number}, {handed.occasion} {handed.about[:SHOWN_CHARS]}"
                    run.show(title.rstrip(), handed.reply.text)

                first_of_kind: dict[str, Mistake] = {}
                for mistake in find_mistakes(session.calls):
                    first_of_kind.setdefault(mistake.kind, mistake)
                for kind in sorted(first_of_kind.keys() & made_before):
                    was_warned = _was_warned(session, first_of_kind[kind])
                    warnings[kind].append(was_warned)
                    yield Observation(project, "warned", was_warned)
                    if not was_warned:
                        command = session.calls[first_of_kind[kind].index].command
                        run.show(f"{project}, session {number}, repeated a mistake", command[:SHOWN_CHARS], [kind])
                made_before.update(first_of_kind)

                yield from _score_texts(project, session)
                yield from _score_files(project, session, opened_before)
                opened_before.update(call.path for call in session.calls if call.path)
            if run.outputs:
                run.show(f"{project}, all that was learned", _memories(sandbox))
        for outcomes in warnings.values():
            yield Observation(project, "warned, by kind", fmean(outcomes))


def _was_warned(session: Session, mistake: Mistake) -> bool:
    """Return whether a warning was in the session's context, which a compaction empties, when it ran the command."""
    earlier = [each for each in session.handed if each.calls_before <= mistake.index]
    since = max((each.calls_before for each in earlier if each.occasion == "compact"), default=0)
    return any(mistake.is_warned_of(each.reply.text) for each in earlier if each.calls_before >= since)


def _score_texts(project: str, session: Session) -> Iterator[Observation]:
    """Count what a session was handed."""
    answered = sum(each.occasion == "UserPromptSubmit" for each in session.handed)
    for number in range(len(session.prompts)):
        yield Observation(project, "spoke", number < answered)
    at_calls = [each for each in session.handed if "ToolUse" in each.occasion]
    yield Observation(project, "hints", sum(not each.reply.is_denial for each in at_calls), sum)
    yield Observation(project, "stopped", sum(each.reply.is_denial for each in at_calls), sum)
    for hint in at_calls:
        if hint.occasion == "PostToolUseFailure":
            yield Observation(project, "hints after a failure that were right", _proved_right(session, hint))
    chars = sum(len(each.reply.text) for each in session.handed if each.occasion != "compact")
    yield Observation(project, "chars", chars, median)


def _proved_right(session: Session, hint: Handed) -> bool:
    """Return whether a hint names a file that was edited soon after, or another command that then worked."""
    failed = command_words(session.calls[hint.calls_before - 1].command)
    for call in session.calls[hint.calls_before :][:CALLS_TO_FIX]:
        if call.is_edit and call.path and PurePosixPath(call.path).name in hint.reply.text:
            return True
        words = command_words(call.command)
        command = " ".join(words)
        if not call.failed and words != failed and len(command) >= SHORTEST_COMMAND and command in hint.reply.text:
            return True
    return False


def _score_files(project: str, session: Session, opened_before: set[str]) -> Iterator[Observation]:
    """Score the opening texts on the known files that the session went to first, without being told by its prompt."""
    request = session.prompts[0] if session.prompts else ""
    early = {PurePosixPath(call.path) for call in session.calls[:OPENING_CALLS] if call.path in opened_before}
    opening = "\n".join(each.reply.text for each in session.handed if each.calls_before == 0)
    if named := ["/".join(path.parts[-2:]) in opening for path in early if path.name not in request]:
        yield Observation(project, "files", fmean(named))


def _memories(sandbox: Sandbox) -> str:
    """Return the memories in the store, without the observations and summaries of single sessions."""
    lines = []
    for record in map(json.loads, filter(None, sandbox.command("export").split("\n"))):
        if record["record"] == "memory" and record.get("kind", "memory") == "memory":
            state = ", superseded" if record.get("superseded_by") else ""
            lines.append(f"- ({record.get('source_type', 'manual')}{state}) {record['content']}")
    return "\n".join(lines)
