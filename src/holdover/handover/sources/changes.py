"""Offers a resumed session what has changed around it since it was last active."""

from holdover.handover.items import Form, Item, Rank, Section, remark, titled
from holdover.handover.request import Request
from holdover.handover.sources.recent_sessions import session_item
from holdover.memory.staleness import WRITE_LAG
from holdover.sessions.records import Session
from holdover.text.quoting import CHANGES, clip, relative

_LISTED_FILES = 12


def offer(request: Request) -> Section:
    """Offer the new branch, the session's files that have changed, and the sessions that worked there meanwhile."""
    if (session := request.subject) is None:
        return Section()
    parts: list[Item | Section] = []
    was, now = session.branch, request.workspaces.branch(session.workspace)
    if was and now and was != now:
        parts.append(
            Item([Form(f"The branch is now {clip(now, 80)}; it was {clip(was, 80)}.")], sources=(session.alias,))
        )
    files = _changed_files(request, session) if request.is_here else []
    if len(files) > _LISTED_FILES:
        files[_LISTED_FILES:] = [remark(f"and {len(files) - _LISTED_FILES} more")]
    parts.append(Section(files, heading="Files that have changed: ", separator=", "))
    others = [session_item(other, request.at, is_running=is_running) for other, is_running in request.listed]
    parts.append(Section(others, heading="Other sessions worked here since:\n"))
    return titled(CHANGES, parts, Rank.BRIEF)


def _changed_files(request: Request, session: Session) -> list[Item]:
    items = []
    for path, use in reversed(request.state.files.items()):
        modified = request.workspaces.modified_at(path)
        if modified is None or modified > (session.active_at or 0) + WRITE_LAG:
            name = relative(path, session.roots)
            items.append(Item([Form(f"{name} (gone)" if modified is None else name)], "file", (use.source,), key=name))
    return items
