"""Now: the live sessions, the last day's work, the latest events and the projects."""

from collections import defaultdict
from dataclasses import dataclass

from fastapi import APIRouter, Response
from sqlalchemy import func, literal_column, select

from holdover.collab import messages, tasks
from holdover.events import DAY, Prompt
from holdover.sessions import liveness, records
from holdover.sessions.records import Session
from holdover.store.schema import events, sessions
from holdover.viewer import charts, entries
from holdover.viewer.entries import Entry
from holdover.viewer.page import Opened, Page
from holdover.viewer.pages import review

router = APIRouter()
_CARDS, _EARLIER, _FEED, _FED_BY, _PROJECTS = 12, 6, 24, 6, 6
_LIVE = ("working", "waiting", "idle", "bypassed")


@dataclass(frozen=True, slots=True)
class Card:
    """A live session as the front page shows it."""

    session: Session
    state: str
    latest: list[Entry]
    """Its latest events, the newest first."""


@router.get("/")
def now(page: Opened) -> Response:
    connection, ours = page.connection, page.within.own(sessions)
    query = records.SESSIONS.where(*ours).order_by(sessions.c.position.desc()).limit(_CARDS + _EARLIER)
    latest = [Session(*row) for row in connection.execute(query)]
    if not latest and not page.project:
        return page.render("welcome")
    live = [each for each in liveness.live(connection, page.at, *ours, limit=4 * _CARDS) if state(page, each) in _LIVE]
    fed = {each.id: entries.read(connection, each, limit=_FEED, backwards=True) for each in latest[:_FED_BY]}
    # In the order in which they began, so that the cards do not change places as they work.
    cards = [
        Card(each, state(page, each), fed.get(each.id) or entries.read(connection, each, limit=1, backwards=True))
        for each in sorted(live[:_CARDS], key=lambda each: -each.started_at)
    ]
    shown = {card.session.id for card in cards}
    return page.render(
        "now",
        cards=cards,
        work=review.latest_work(page),
        earlier=[(each, state(page, each)) for each in latest if each.id not in shown and each.active_at][:_EARLIER],
        feed=sorted((entry for found in fed.values() for entry in found), key=lambda e: (-e.position, -e.id))[:_FEED],
        projects=_projects(page),
        open_tasks=tasks.count(connection, page.actor),
        waiting=messages.count_waiting(connection, page.as_user(page.actor)),
    )


def state(page: Page, session: Session) -> str:
    return entries.state_of(page.connection, session, page.memory_service.journal.workspaces, page.at)


def prompts_by_day(page: Page) -> dict[int | None, list[int]]:
    """Count each project's prompts on each day of a chart. Prompts have an index; all events would take a scan."""
    start = charts.start_of(charts.days(page.at)[0])
    day = ((events.c.position - start) // DAY).label("day")
    found: dict[int | None, list[int]] = defaultdict(lambda: [0] * charts.DAYS)
    active = select(sessions.c.id, sessions.c.project_id).where(
        *page.within.own(sessions), sessions.c.position >= start
    )
    project_of = {row.id: row.project_id for row in page.connection.execute(active)}
    query = select(events.c.session_id, day, func.count()).where(records.steers_as(Prompt.kind))
    query = query.where(events.c.session_id.in_(active.with_only_columns(sessions.c.id)), events.c.position >= start)
    for session_id, n, count in page.connection.execute(query.group_by(events.c.session_id, literal_column("day"))):
        found[project_of[session_id]][min(n, charts.DAYS - 1)] += count
    return found


@dataclass(frozen=True, slots=True)
class _Project:
    id: int
    sessions: int
    active_at: int
    bars: list[charts.Bar]


def _projects(page: Page) -> list[_Project]:
    last = func.max(func.coalesce(sessions.c.active_at, sessions.c.started_at))
    query = select(sessions.c.project_id, func.count(), last).where(*page.within.own(sessions))
    query = query.where(sessions.c.project_id.is_not(None)).group_by(sessions.c.project_id).order_by(last.desc())
    prompts, days = prompts_by_day(page), charts.days(page.at)
    return [
        _Project(project, count, at, charts.bars(days, prompts[project], "{:,.0f} prompts".format))
        for project, count, at in page.connection.execute(query.limit(_PROJECTS))
    ]
