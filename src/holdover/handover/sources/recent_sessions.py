"""Offers a list of the folder's latest sessions, where it would be a guess whose brief to give."""

from holdover.handover.items import Form, Item, Rank, Section, titled
from holdover.handover.request import Request
from holdover.sessions.records import Session
from holdover.text.quoting import RECENT, age, clip

_INTRODUCTION = (
    'Earlier work in this folder, as background only. A first prompt of "continue" brings the full brief, and so'
    " does `holdover show ID`."
)


def offer(request: Request) -> Section:
    """Offer a line for each listed session."""
    items = [session_item(session, request.at, is_running=is_running) for session, is_running in request.listed]
    return titled(RECENT, items, Rank.BRIEF, _INTRODUCTION)


def session_item(session: Session, at: int, *, is_running: bool = False, worth: float = 0) -> Item:
    """Make the line that names a session."""
    facts = [age(at - (session.active_at or 0)), session.harness, session.branch, "still running" if is_running else ""]
    text = f'[{session.alias}] {clip(", ".join(filter(None, facts)), 140)}: "{clip(session.title, 100)}"'
    return Item([Form(text, worth)], "record", (session.alias,), label="- ")
