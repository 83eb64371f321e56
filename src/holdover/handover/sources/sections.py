"""The sections other than the brief. Each is empty when it has nothing to say."""

from collections.abc import Sequence

from holdover.analysis.prompts.directives import Instruction
from holdover.handover.frame import size
from holdover.sessions.records import Session
from holdover.text.quoting import CHANGES, INSTRUCTIONS, RECENT, age, clip, escape

SUMMARISER = (
    "Keep in the summary, word for word: the user's latest request, and their instructions that still apply.\n"
    "Keep what is failing now with its error line, what was tried and failed, and what is done and not yet done.\n"
    "Keep file paths, and commands exactly as they were run."
)

_LISTED_FILES = 12


def instructions(standing: Sequence[Instruction], max_bytes: int) -> str:
    """Where not all fit, the latest are kept. None is shortened."""
    top = f"{INSTRUCTIONS}\nThe user's own words in this session, oldest first. Where two conflict, the later holds."
    lines = [f'- "{escape(instruction.text)}"{_occasion(instruction)}' for instruction in standing]
    kept: list[str] = []
    left = max_bytes - size(top) - 70
    for line in reversed(lines):
        if size(line) < left:
            kept.insert(0, line)
            left -= size(line) + 1
    if not kept:
        return ""
    more = [f"({len(lines) - len(kept)} more did not fit: `holdover instructions` lists them.)"] * (
        len(kept) < len(lines)
    )
    return "\n".join([top, *kept, *more])


def _occasion(instruction: Instruction) -> str:
    if not instruction.about:
        return ""
    return f" ({'answering' if instruction.via == 'answer' else 'rejecting'}: {clip(instruction.about, 140)})"


def recent(sessions: Sequence[tuple[Session, bool]], at: int) -> str:
    """Each session comes with whether it is running."""
    if not sessions:
        return ""
    hint = (
        'Earlier work in this folder, as background only. A first prompt of "continue" brings the full brief, and so'
        " does `holdover show ID`."
    )
    return "\n".join([RECENT, hint, *(session_line(session, running, at) for session, running in sessions)])


def session_line(session: Session, running: bool, at: int) -> str:
    facts = [age(at - (session.active_at or 0)), session.harness, session.branch, "still running" * running]
    return f'- [{session.alias}] {clip(", ".join(filter(None, facts)), 140)}: "{clip(session.title, 100)}"'


def changes(branches: tuple[str, str], files: Sequence[str], others: Sequence[tuple[Session, bool]], at: int) -> str:
    was, now = branches
    lines = [f"The branch is now {clip(now, 80)}; it was {clip(was, 80)}."] if was and now and was != now else []
    if files:
        more = f", and {len(files) - _LISTED_FILES} more" if len(files) > _LISTED_FILES else ""
        lines.append(f"Files that have changed: {', '.join(files[:_LISTED_FILES])}{more}")
    if others:
        lines += ["Other sessions worked here since:", *(session_line(*other, at) for other in others)]
    return "\n".join([CHANGES, *lines]) if lines else ""
