"""Measures whether the brief at a cut has the latest request, and names what the agent went back to next."""

import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from evaluation import timeline, transcripts
from evaluation.figures import Observation
from evaluation.run import Run
from evaluation.timeline import Step, Use

READ_CHARS = 2000
PROMPTS_APART = 10
CALLS_AROUND = 20
CALLS_AHEAD = 30
REQUEST_CHARS = 40
HALF_LIFE_CALLS = 30
LONGEST_COMMAND = 120


def measure(run: Run) -> Iterator[Observation]:
    projects = run.data.transcripts("transcripts")
    with run.sandbox() as sandbox:
        for project, paths in projects.items():
            for path in paths[: run.data.limit]:
                lines = transcripts.read_lines(path)
                session = timeline.read(lines)
                so_far = sandbox.folder / f"{session.key}.jsonl"
                for cut in _cuts(session.steps):
                    line = session.steps[cut].line
                    so_far.write_text("\n".join(lines[:line]) + "\n", encoding="utf-8")
                    sandbox.command("import", so_far)
                    brief = sandbox.command("brief", "--session", session.key).rstrip()[:READ_CHARS]
                    yield from _score(project, brief, session, cut)
                    missed = [use.name for use in _reused(session.steps, cut) if not _names(brief, use, session.root)]
                    run.show(f"{project} {path.name}, before line {line + 1}", brief, missed)


def _score(project: str, brief: str, session: timeline.Timeline, cut: int) -> Iterator[Observation]:
    """Score the brief, and the texts that it is compared with."""
    before = session.steps[:cut]
    prompts = [step.text for step in before if step.kind == "prompt"]
    texts = {
        "{}": brief,
        "baseline {}: a bare list": _bare_list(before, session.root),
        "baseline {}: the last ten prompts": "\n".join(prompts[-10:])[-READ_CHARS:],
    }
    if session.steps[cut].kind == "compaction" and session.steps[cut].text:
        texts["baseline {}: the harness's summary"] = session.steps[cut].text
    request, reused = _request_opening(prompts), _reused(session.steps, cut)
    for label, text in texts.items():
        for use in reused:
            yield Observation(project, label.format("reuse"), _names(text, use, session.root))
        if request:
            yield Observation(project, label.format("request"), request in " ".join(text.split()))
        yield Observation(project, label.format("chars"), len(text), median)


def _cuts(steps: list[Step]) -> Iterator[int]:
    """Yield the index of each compaction, and of every tenth prompt that has enough work on both sides."""
    all_calls = sum(step.kind == "call" for step in steps)
    calls = prompts = 0
    for index, step in enumerate(steps):
        if step.kind == "call":
            calls += 1
        elif step.kind == "compaction":
            yield index
        elif step.kind == "prompt":
            prompts += 1
            if prompts % PROMPTS_APART == 0 and min(calls, all_calls - calls) >= CALLS_AROUND:
                yield index


def _reused(steps: list[Step], cut: int) -> list[Use]:
    """Return what was used both before a cut and soon after it."""
    ahead = [step for step in steps[cut:] if step.kind == "call"][:CALLS_AHEAD]
    return sorted({use for step in steps[:cut] for use in step.uses} & {use for step in ahead for use in step.uses})


def _names(text: str, use: Use, root: str) -> bool:
    """Return whether a text has a command whole, or a file by its path in the project or by its last two parts."""
    if use.kind == "command":
        flat = " ".join(text.split()).replace(" 2>&1", "")
        return re.search(rf"(?<![\w-]){re.escape(use.name)}(?![\w/-])", flat) is not None
    ending = r"(?<![\w.-])" + re.escape("/".join(use.name.split("/")[-2:]))
    within = r"(?<![\w./-])" + re.escape(use.name.removeprefix(f"{root}/"))
    return re.search(rf"(?:{ending}|{within})(?![\w-]|\.\w)", text) is not None


def _request_opening(prompts: list[str]) -> str:
    """Return the opening of the latest prompt that is long enough to be a request."""
    for prompt in reversed(prompts):
        flat = " ".join(prompt.split())
        if len(flat) >= REQUEST_CHARS and not flat.startswith("<"):
            return flat[:REQUEST_CHARS]
    return ""


def _bare_list(steps: list[Step], root: str) -> str:
    """Return the files and commands that were used most and latest, in half of a brief's room."""
    weights: dict[Use, float] = defaultdict(float)
    for age, call in enumerate(step for step in reversed(steps) if step.kind == "call"):
        for use in dict.fromkeys(call.uses):
            weights[use] += 0.5 ** (age / HALF_LIFE_CALLS)
    text = ""
    for use in sorted(weights, key=lambda use: -weights[use]):
        line = use.name.removeprefix(f"{root}/") if use.kind == "file" else f"$ {use.name}"
        is_too_long = use.kind == "command" and len(use.name) > LONGEST_COMMAND
        if not is_too_long and len(text) + len(line) < READ_CHARS // 2:
            text += f"{line}\n"
    return text.rstrip()
