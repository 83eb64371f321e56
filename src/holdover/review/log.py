"""Gathers the work of a period by day, project and session, from prompts, closing replies and turns' summaries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, select

from holdover.access.readers import Reader
from holdover.analysis.commands.published import MadeCommit
from holdover.analysis.commands.result import calls_in
from holdover.analysis.prompts import authorship
from holdover.events import SECOND, Event, Plan, Prompt, Reply, ToolCall, is_copy
from holdover.learning.summaries import Summary
from holdover.learning.work import Work, combined, work_of
from holdover.learning.writer import uid_for
from holdover.review import loose_ends, quotes
from holdover.review.earlier import inherited_request, last_request
from holdover.review.loose_ends import LooseEnd
from holdover.review.outline import Entry, TurnOutline, reply_texts, turns_around
from holdover.review.quotes import Quote, Substance
from holdover.sessions import liveness, projects, records
from holdover.sessions.records import END, Session
from holdover.store import memories, schema
from holdover.store.memories import OF_TURN
from holdover.store.schema import events, sessions
from holdover.workspace import Workspaces

Ending = Literal["replied", "working", "interrupted", "cut off"]

_REQUESTS = 4
_FIRST_REQUEST_CHARS, _REQUEST_CHARS, _UNANSWERED_CHARS = 250, 125, 60
_REPLY_CHARS, _LAST_REPLY_CHARS = 250, 180
_TELLING_BYTES = 24
_LATEST_SESSIONS = 5


@dataclass(frozen=True, slots=True)
class SessionDay:
    """What one session did on one day."""

    session: Session
    started_at: int
    ended_at: int
    is_continued: bool
    """Whether the session began on an earlier day."""
    asked: list[Quote]
    """The requests that tell most, in order. The first is from an earlier day if this one's only go on with it."""
    more_asked: int
    commands: list[Quote]
    """The slash commands and chores with which the user set the work off."""
    result: Quote | None
    """The reply that closed the main piece of work, where the last reply is about something else."""
    last_reply: Quote | None
    """The agent's last words in the last turn."""
    unanswered: Quote | None
    """The last prompt, if no reply closed its turn and it is not the only one."""
    ending: Ending
    work: Work
    commits: list[MadeCommit]
    is_pushed: bool
    """Whether a push went through after the last commit."""
    open: list[LooseEnd]


@dataclass(frozen=True, slots=True)
class ProjectDay:
    """One project's sessions on one local day, in the order in which they began."""

    day: date
    project: projects.Project | None
    sessions: list[SessionDay]


@dataclass(frozen=True, slots=True)
class WorkLog:
    """Reads the work that a reader can see, as of the time `at`."""

    connection: Connection
    workspaces: Workspaces
    reader: Reader
    at: int
    asks_git: bool = True
    """Whether a period that reaches the present tells which files are uncommitted."""

    def between(self, since: int, until: int | None = None) -> list[ProjectDay]:
        """Return the work of a period, the earliest day first. Both ends count."""
        until = END if until is None else until
        query = records.SESSIONS.where(*self._ours, sessions.c.active_at >= since, sessions.c.started_at <= until)
        found = [Session(*row) for row in self.connection.execute(query)]
        days = [day for session in found for day in self._days_of(session, since, until)]
        if self.asks_git and until >= self.at:
            days = self._with_uncommitted(days)
        grouped: dict[tuple[date, int | None], list[SessionDay]] = defaultdict(list)
        for each in sorted(days, key=lambda each: each.started_at):
            grouped[day_of(each.started_at), each.session.project_id].append(each)
        return [
            ProjectDay(day, projects.described(self.connection, project_id), listed)
            for (day, project_id), listed in grouped.items()
        ]

    def start_of_latest(self, days: int, until: int | None = None) -> int | None:
        """Return when the last few days with a prompt began, or None if there is no such day."""
        start = None
        for _ in range(days):
            before = start if start is not None else END if until is None else until + 1
            if (prompted_at := self._last_prompt_before(before)) is None:
                break
            start = start_of(day_of(prompted_at))
        return start

    def first_prompt_from(self, since: int) -> int | None:
        """Return the time of the first prompt from that time on, if there is one."""
        later = select(sessions.c.id).where(*self._ours, sessions.c.active_at >= since)
        prompts = (
            events.c.session_id.in_(later),
            records.steers_as(Prompt.kind),
            events.c.position >= since,
        )
        found: int | None = self.connection.scalar(select(func.min(events.c.position)).where(*prompts))
        return found

    @property
    def _ours(self) -> list[ColumnElement[bool]]:
        return [*self.reader.own(sessions), sessions.c.active_at.is_not(None)]

    def _last_prompt_before(self, before: int) -> int | None:
        candidates = select(sessions.c.id).where(*self._ours, sessions.c.started_at < before, sessions.c.prompts > 0)
        # A session that went on after that time may have had its last prompt before it at any point.
        spanning = candidates.where(sessions.c.active_at >= before)
        over = candidates.where(sessions.c.active_at < before).order_by(sessions.c.active_at.desc())
        ids = [*self.connection.scalars(spanning), *self.connection.scalars(over.limit(_LATEST_SESSIONS))]
        prompts = events.c.session_id.in_(ids), records.steers_as(Prompt.kind)
        found: int | None = self.connection.scalar(select(func.max(events.c.at)).where(*prompts, events.c.at < before))
        return found

    def _days_of(self, session: Session, since: int, until: int) -> Iterable[SessionDay]:
        turns = turns_around(self.connection, session, since, until)
        by_day: dict[date, list[int]] = defaultdict(list)
        for index, turn in enumerate(turns):
            is_within = turn.entries[0].at <= until and turn.entries[-1].at >= since
            if is_within and not (turn.prompt and is_copy(turn.prompt)):
                by_day[day_of(max(turn.entries[0].at, since))].append(index)
        for indexes in by_day.values():
            is_latest = indexes[-1] == len(turns) - 1
            day = self._day(session, turns[: indexes[0]], [turns[index] for index in indexes], is_latest=is_latest)
            if _is_worth_telling(day):
                yield replace(day, started_at=max(day.started_at, since))

    def _day(
        self, session: Session, earlier: list[TurnOutline], turns: list[TurnOutline], *, is_latest: bool
    ) -> SessionDay:
        works = self._works(session, turns)
        work, last = combined(works), turns[-1]
        asked, more_asked = _requests(earlier, turns, works)
        opening = [*earlier, turns[0]]
        if last_request(opening) is None:
            asked[:0] = filter(None, [inherited_request(self.connection, session, opening, _FIRST_REQUEST_CHARS)])
        main, final = _main_reply(turns, works), next(reversed(last.own(Reply.kind)), None)
        result = self._quoted(main, _REPLY_CHARS) if main != final else None
        last_reply = self._quoted(final, _LAST_REPLY_CHARS if result else _REPLY_CHARS)
        is_unanswered = last.prompt and not last.closing_reply and len(turns) > 1
        still_open = []
        if is_latest:
            still_open = [*loose_ends.failing_checks(work), *loose_ends.open_steps(self._plans(session, turns))]
            if last.closing_reply and last_reply:
                still_open += loose_ends.next_steps(reply_texts(self.connection, [last.closing_reply])[0], last_reply)
        return SessionDay(
            session,
            started_at=turns[0].entries[0].at,
            ended_at=last.entries[-1].at,
            is_continued=any(not (turn.prompt and is_copy(turn.prompt)) for turn in earlier),
            asked=asked,
            more_asked=more_asked,
            commands=_commands(turns, asked),
            result=result,
            last_reply=last_reply,
            unanswered=quotes.of_prompt(last.entries[0], _UNANSWERED_CHARS) if is_unanswered else None,
            ending=self._ending(session, last, is_latest=is_latest),
            work=work,
            commits=_standing(work.made),
            is_pushed=work.pushed and not work.ends_unpushed,
            open=still_open,
        )

    def _quoted(self, reply: Entry | None, chars: int) -> Quote | None:
        return quotes.of_reply(reply_texts(self.connection, [reply])[0], reply.alias, chars) if reply else None

    def _ending(self, session: Session, last: TurnOutline, *, is_latest: bool) -> Ending:
        if is_latest and session.is_interrupted:
            return "interrupted"
        if last.closing_reply:
            return "replied"
        is_alive = not session.pid or self.workspaces.is_running(session.pid, session.pid_seen_at)
        has_stopped = session.stopped_at >= (session.active_at or 0)
        is_working = is_latest and is_alive and not has_stopped and liveness.is_live(session, self.at)
        return "working" if is_working else "cut off"

    def _works(self, session: Session, turns: Sequence[TurnOutline]) -> list[Work]:
        """Return what each turn did: from its stored summary if that covers all its calls, or else from the calls."""
        calls = [sum(entry.kind == ToolCall.kind for entry in turn.entries) for turn in turns]
        uids = [uid_for(OF_TURN, turn.entries[0].uid) for turn in turns]
        stored = {each.uid: each.details for each in memories.where(self.connection, schema.memories.c.uid.in_(uids))}
        works = []
        for turn, count, uid in zip(turns, calls, uids, strict=True):
            details = stored.get(uid, {})
            work = Summary.from_details(details).work if details.get("calls") == count else None
            if work is None and count:
                bounds = turn.entries[0].position - 1, turn.entries[-1].position
                work = work_of(calls_in(records.read_events(self.connection, session, *bounds)), session.roots)
            works.append(work or Work())
        return works

    def _plans(self, session: Session, turns: Sequence[TurnOutline]) -> list[Event]:
        entries = [entry for turn in turns for entry in turn.own(Plan.kind)]
        bodies = records.bodies_by_alias(self.connection, [entry.alias for entry in entries]) if entries else {}
        return [Event(session.key, session.harness, each.at, bodies[each.alias], alias=each.alias) for each in entries]

    def _with_uncommitted(self, days: list[SessionDay]) -> list[SessionDay]:
        """Add the files that git says are uncommitted now, each to the last session that changed it."""
        pending: dict[str, loose_ends.Uncommitted] = {}
        result = []
        for day in sorted(days, key=lambda each: -each.ended_at):
            workspace = day.session.workspace
            if day.work.changed and not day.session.is_mirrored:
                if workspace not in pending:
                    pending[workspace] = loose_ends.Uncommitted(self.workspaces.git_status(workspace, END))
                result.append(replace(day, open=[*day.open, *pending[workspace].left_by(day.work)]))
            else:
                result.append(day)
        return result


def day_of(at: int) -> date:
    """Return the local day of a time."""
    return datetime.fromtimestamp(at / SECOND).date()


def start_of(day: date) -> int:
    """Return the time at which a local day begins."""
    return int(datetime.combine(day, time()).timestamp()) * SECOND


def _requests(
    earlier: Sequence[TurnOutline], turns: Sequence[TurnOutline], works: Sequence[Work]
) -> tuple[list[Quote], int]:
    """Quote the first request and those that led to the most work, and count the others."""
    effort: dict[Entry, float] = {}
    for turn, work in zip(turns, works, strict=True):
        for entry in turn.own(Prompt.kind):
            if _is_request(entry, is_first=not effort, led_to_changes=entry is turn.entries[0] and bool(work.changed)):
                effort[entry] = 0
        if effort:
            # What follows a "yes" counts for the request before it.
            opener = turn.entries[0] if turn.entries[0] in effort else next(reversed(effort))
            effort[opener] += len(work.changed) + len(turn.entries) / 20
    opening = quotes.substance_of(turns[0].prompt)
    before = last_request(earlier) if opening < Substance.WHOLE and not turns[0].follows_gap else None
    entries = [*filter(None, [before]), *effort]
    kept = {*entries[:1], *sorted(entries[1:], key=lambda entry: -effort[entry])[: _REQUESTS - 1]}
    chosen = [entry for entry in entries if entry in kept]
    sizes = [_FIRST_REQUEST_CHARS, *[_REQUEST_CHARS] * _REQUESTS]
    return quotes.distinct(map(quotes.of_prompt, chosen, sizes)), len(entries) - len(chosen)


def _is_request(entry: Entry, *, is_first: bool, led_to_changes: bool) -> bool:
    """Return whether a prompt is worth listing. After the first, it must be the user's, and say enough."""
    substance = quotes.substance_of(entry.prompt)
    if entry.prompt is None or is_first:
        return substance >= Substance.LEANING
    is_telling = substance is Substance.LEANING and led_to_changes and len(entry.prompt.text.encode()) >= _TELLING_BYTES
    return authorship.is_from_user(entry.prompt) and (substance is Substance.WHOLE or is_telling)


def _commands(turns: Sequence[TurnOutline], asked: Sequence[Quote]) -> list[Quote]:
    """Quote the routines that set the work off: all if nothing was asked, and else a slash command that opened it."""
    routines = [turn.entries[0] for turn in turns if quotes.substance_of(turn.prompt) is Substance.ROUTINE]
    quoted = quotes.distinct(quotes.of_prompt(entry, _REQUEST_CHARS) for entry in routines)
    if asked:
        return [quote for quote in quoted if quote.source == turns[0].entries[0].alias and quote.text.startswith("/")]
    return quoted[:_REQUESTS]


def _main_reply(turns: Sequence[TurnOutline], works: Sequence[Work]) -> Entry | None:
    """Return the reply that closed the turn with the most work."""
    closed = [
        (len(work.changed), len(turn.entries), turn.closing_reply) for turn, work in zip(turns, works, strict=True)
    ]
    return max((each for each in closed if each[2]), key=lambda each: each[:2], default=(0, 0, None))[2]


def _standing(made: Sequence[MadeCommit]) -> list[MadeCommit]:
    """Leave out the commits that a later one amended or repeated."""
    kept: list[MadeCommit] = []
    for commit in made:
        kept = kept[:-1] if commit.amends else kept
        kept = [*(each for each in kept if each.subject != commit.subject or (each.hash and commit.hash)), commit]
    return kept


def _is_worth_telling(day: SessionDay) -> bool:
    """Return False for a greeting, and for a sub-agent's session unless it committed: its parent tells of it."""
    if day.session.parent_key:
        return bool(day.commits)
    return bool(day.asked or day.work.changed or day.commits or (day.commands and day.last_reply))
