"""Markers say what was hidden, without its content, so that no later source brings it back.

A marker's scope is a `turn` or a `subagent`, by the harness's id; a `stretch` of positions, for sources without
ids; or `summaries`, since a harness's summary retells private text without its tags.
"""

from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection, bindparam, select

from holdover.events import Compaction, Event, Hidden, Prompt, SessionEnded, SessionStarted
from holdover.sessions import records
from holdover.sessions.records import Session
from holdover.store.database import upsert
from holdover.store.schema import markers


@dataclass(frozen=True, slots=True)
class Marker:
    session_key: str
    agent: str
    scope: str
    value: str
    reason: str
    since: int = 0
    until: int | None = None

    def covers(self, position: int) -> bool:
        return self.scope == "stretch" and self.since <= position and (self.until is None or position < self.until)


_OF_SESSION = select(markers).where(markers.c.session_key == bindparam("key"), markers.c.agent == bindparam("agent"))


def save(connection: Connection, marker: Marker) -> None:
    statement = upsert(markers).values(asdict(marker))
    connection.execute(
        statement.on_conflict_do_update(index_elements=markers.primary_key, set_={"until": marker.until})
    )


def adopt(connection: Connection, marker: Marker) -> None:
    """Takes over a marker from another store, unless this one has it."""
    connection.execute(upsert(markers).values(asdict(marker)).on_conflict_do_nothing())


def every(connection: Connection) -> list[Marker]:
    return [Marker(*row) for row in connection.execute(select(markers))]


class SessionMarkers:
    """One session's markers, within one transaction."""

    def __init__(self, connection: Connection, key: str, agent: str) -> None:
        self._connection, self._key, self._agent = connection, key, agent
        rows = connection.execute(_OF_SESSION, {"key": key, "agent": agent})
        self._known = {(row.scope, row.value): Marker(*row) for row in rows}

    def admit(self, event: Event, session: Session | None) -> Event | None:
        """What of the event may be stored. Leaves markers for what may not."""
        body = event.body
        if event.had_private:
            self._mark("summaries", "", "private")
        if isinstance(body, Hidden):
            self._hide(event, body.reason, session)
            return None
        if not self._known:
            return event
        self._close_stretches(event)
        reason = self._reason(event)
        if isinstance(body, SessionStarted | SessionEnded | Compaction):
            # That these happened gives nothing away, and recovery needs them.
            if reason == "off":
                return None
            if isinstance(body, Compaction) and (reason or body.phase == "after"):
                return replace(event, body=replace(body, text=""))
            return event
        if reason is None:
            return event
        if event.subagent:
            self._mark("subagent", event.subagent, reason)
        return None

    def _reason(self, event: Event) -> str | None:
        for key in (("turn", event.turn or ""), ("subagent", event.subagent or "")):
            if marker := self._known.get(key):
                return marker.reason
        return next((marker.reason for marker in self._known.values() if marker.covers(event.position)), None)

    def _hide(self, event: Event, reason: str, session: Session | None) -> None:
        if event.subagent:
            self._mark("subagent", event.subagent, reason)
            if reason == "private":
                return  # It may have outlived the private turn that started it.
        if event.turn:
            self._mark("turn", event.turn, reason)
        if any(marker.covers(event.position) and marker.reason == reason for marker in self._known.values()):
            return
        since, until = event.position, None
        if reason == "off":
            # The transcript may date the stretch's first rows a little before the hook did.
            since = min(since, session.position + 1) if session else 0
        elif session:
            later = records.read_events(self._connection, session, after=since, steering=Prompt.kind)
            until = next((prompt.position for prompt in later), None)
        self._keep(Marker(self._key, self._agent, "stretch", f"{reason}@{since}", reason, since, until))

    def _close_stretches(self, event: Event) -> None:
        """The user's next turn ends a private stretch. Only a hook can show that a project is on again."""
        opens_turn = isinstance(event.body, Prompt) and event.body.via == "typed"
        opens_turn = opens_turn and ("turn", event.turn or "") not in self._known
        from_hook = event.delivery is not None and event.id is None
        for marker in list(self._known.values()):
            ends = opens_turn if marker.reason == "private" else from_hook
            if ends and marker.covers(event.position) and marker.since < event.position:
                self._keep(replace(marker, until=event.position))

    def _mark(self, scope: str, value: str, reason: str) -> None:
        if (scope, value) not in self._known:
            self._keep(Marker(self._key, self._agent, scope, value, reason))

    def _keep(self, marker: Marker) -> None:
        self._known[marker.scope, marker.value] = marker
        save(self._connection, marker)
