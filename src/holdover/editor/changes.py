"""Compares a fork with the transcript that it came from, and warns its author of side effects."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from holdover.editor import records
from holdover.editor.records import SUMMARIES, Record
from holdover.editor.transcripts import Transcript, context_start, pair

# Shorter lines, such as "ok", turn up in a summary by chance.
_QUOTE_CHARS = 8


@dataclass(frozen=True, slots=True)
class Change:
    """One message or summary that an edit inserted, changed or deleted."""

    record_id: str
    role: str
    """The message's role, or `summary`."""
    before: str | None
    """None for an inserted message."""
    after: str | None
    """None for a deleted message."""

    def diff(self) -> list[str]:
        """Return the change as lines that start with `-`, `+` or a space, with `@@` between the parts."""
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return [line[:2] if line.startswith("@@") else line for line in difflib.unified_diff(before, after)][3:]


def shown(record: Record) -> str:
    """Return a record's text, followed by its attachments in brackets."""
    return "\n".join(filter(None, (records.text_of(record), *(f"[{each}]" for each in records.attachments(record)))))


def between(old: Transcript, new: Transcript) -> list[Change]:
    """List the changes from one transcript to another in the conversation's order, with insertions last."""
    same = set(old.branch).intersection(new.branch)
    before, after = (
        {r.id: r for r in each.branch if r not in same and (r.role or r.type in SUMMARIES)} for each in (old, new)
    )
    changes = []
    for record_id, record in (before | after).items():
        was, now = before.get(record_id), after.get(record_id)
        if was and now and was.line == now.line:
            continue
        texts = (shown(each) if each else None for each in (was, now))
        change = Change(records.printable(record_id), records.printable(record.role) or "summary", *texts)
        if change.before != change.after:
            changes.append(change)
    return changes


def warnings(old: Transcript, new: Transcript, changes: Sequence[Change]) -> list[str]:
    """List what the author should know: new faults, summaries that keep old text, and text that no model gets."""
    if found := list(_refusable(new)):
        known = set(_refusable(old))
        found = [each for each in found if each not in known]
    found += [*_in_summaries(old, new, changes), *_unsent(new, changes)]
    if new.gap or any(record.is_junk for record in new.records if not record.type):
        found.append("The transcript is damaged; `holdover editor check` says where.")
    return found


def _refusable(transcript: Transcript) -> Iterator[str]:
    """Describe each thing in the transcript for which a provider may refuse it."""
    branch, pairing = transcript.branch, pair(transcript.branch)
    advice = "which a provider may refuse. `holdover editor repair` mends that."
    for place, _ in pairing.unanswered:
        yield f"Message {branch[place].id} is left with a tool call that has no result, {advice}"
    for place in pairing.uncalled:
        yield f"Message {branch[place].id} is left as a tool result that has no call, {advice}"
    if next((record.role for record in branch if record.role), "") == "assistant" and not context_start(branch):
        yield "The conversation now opens with an assistant message, which some providers refuse."


def _in_summaries(old: Transcript, new: Transcript, changes: Sequence[Change]) -> Iterator[str]:
    """Warn of each summary that still quotes, or may retell, a text that was changed."""
    if not any(record.type in SUMMARIES for record in new.branch):
        return
    gone = {change.record_id: change for change in changes if change.before and change.role != "summary"}
    summarised = {record.id for record in old.branch[: context_start(old.branch)]}
    latest = [record for record in new.branch if record.type == "compaction"][-1:]
    for summary in (*latest, *(record for record in new.branch if record.type == "branch_summary")):
        text = " ".join(records.text_of(summary).split())
        quoted = [record_id for record_id, change in gone.items() if _quotes(text, change)]
        retold = [record_id for record_id in gone if record_id in summarised] if summary in latest else []
        if quoted or retold:
            how = "still quotes the old text of" if quoted else "may retell the old text of"
            yield (
                f"The {summary.type.removesuffix('_summary')} summary {summary.id} {how} {', '.join(quoted or retold)},"
                " and the model is sent it. Edit the summary too, by its id."
            )


def _quotes(summary: str, change: Change) -> bool:
    lines = (" ".join(line[1:].split()) for line in change.diff() if line.startswith("-"))
    return any(len(line) >= _QUOTE_CHARS and line in summary for line in lines)


def _unsent(new: Transcript, changes: Sequence[Change]) -> Iterator[str]:
    """Warn of the written messages that the model is not sent."""
    compacted = {record.id for record in new.branch[: context_start(new.branch)]}
    written = [change.record_id for change in changes if change.after and change.record_id in new.by_id]
    if early := [record_id for record_id in written if record_id in compacted]:
        yield f"The model is not sent {', '.join(early)}: the conversation has been compacted since."
    for record_id in written:
        if records.has_failed(message := new.by_id[record_id].message) or records.is_only_shown(message):
            yield f"The model is not sent {record_id}: it is a failed reply, or a notice of the gateway's."
