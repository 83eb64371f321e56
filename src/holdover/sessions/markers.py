"""Markers say what was hidden, without its content, so that no later source brings it back.

A marker's scope is a `turn` or a `subagent`, by the harness's id; a `stretch` of positions, for sources without
ids; or `summaries`, since a harness's summary retells private text without its tags. Forgetting adds an `event` or a
`memory`, by id, a `text`, by its fingerprint, and likewise each part of a `name` that held the text. A bypass adds what
was `said`, by its digest.

A fork copies rows under a new session id. So each hidden row also leaves a `copy` marker, which has the row's name
(see `forks`) in place of a session's key, and the key of the session that hid it as its value.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select

from holdover.events import Compaction, Event, Hidden, Interrupted, Note, Prompt, SessionEnded, SessionStarted, ToolCall
from holdover.privacy.off_files import WITHHELD_AS_OFF
from holdover.sessions import fingerprints, forks, masks, matching, records
from holdover.sessions.records import Session
from holdover.store.database import among, listed, upsert
from holdover.store.prepared import Prepared
from holdover.store.schema import markers, sessions

FORGOTTEN = "forgotten"
BYPASSED = "bypassed"
SAID = "said:"
"""Starts the `ref` of a turn from a connector's transcript. Its digest follows."""
EVERYWHERE = ""
"""As a marker's session or agent."""
_COPY = "copy:"


@dataclass(frozen=True, slots=True)
class Marker:
    """A record that something was hidden or forgotten. The module's docstring lists the scopes."""

    session_key: str
    agent: str
    scope: str
    value: str
    reason: str
    since: int = 0
    until: int | None = None

    def covers(self, position: int) -> bool:
        """True if this marks a stretch that includes the position."""
        return self.scope == "stretch" and self.since <= position and (self.until is None or position < self.until)


# Those of single events and memories may be thousands, and are looked up one by one.
_OF_SESSION = Prepared(
    select(markers).where(
        or_(markers.c.session_key == bindparam("key"), markers.c.session_key == EVERYWHERE),
        or_(markers.c.agent == bindparam("agent"), markers.c.agent == EVERYWHERE),
        among(
            markers.c.scope,
            bindparam("scopes", listed(("turn", "subagent", "stretch", "summaries", "text", "name", "said"))),
        ),
    )
)
_TEXTS = Prepared(
    select(markers).where(
        markers.c.session_key == EVERYWHERE,
        or_(markers.c.agent == bindparam("agent"), markers.c.agent == EVERYWHERE),
        markers.c.scope == "text",
    )
)
_NAMES = Prepared(
    select(markers).where(
        markers.c.session_key == EVERYWHERE,
        markers.c.agent == EVERYWHERE,
        or_(markers.c.scope == "text", markers.c.scope == "name"),
    )
)
_ONE_OF = Prepared(
    select(markers.c.value, markers.c.until).where(
        *(markers.c[name] == bindparam(name) for name in ("session_key", "agent", "scope")),
        among(markers.c.value, bindparam("values")),
    )
)
_ANY_COPY = Prepared(
    select(markers.c.value).where(markers.c.session_key.between(_COPY + "0" * 20, _COPY + "f" * 20)).limit(1)
)
_OF_COPIES = Prepared(
    select(markers).where(
        among(markers.c.session_key, bindparam("names")),
        markers.c.agent == bindparam("agent"),
        markers.c.scope == "copy",
        markers.c.value != bindparam("key"),
    )
)
_ADD = Prepared(upsert(markers).on_conflict_do_nothing())


def save(connection: Connection, marker: Marker) -> None:
    """Store a marker. If it exists already, update its `until`."""
    statement = upsert(markers).values(asdict(marker))
    connection.execute(
        statement.on_conflict_do_update(index_elements=markers.primary_key, set_={"until": marker.until})
    )


def adopt(connection: Connection, marker: Marker) -> None:
    """Take over a marker from another store, unless this one has it."""
    connection.execute(upsert(markers).values(asdict(marker)).on_conflict_do_nothing())


def every(connection: Connection) -> list[Marker]:
    return [Marker(*row) for row in connection.execute(select(markers))]


def forgotten_names(connection: Connection, at: int) -> list[str]:
    """Return the fingerprints of what is masked in any name that dates from `at`, such as a project's."""
    return _in_force([Marker(*row) for row in _NAMES.run(connection)], at)


def marked_sessions(connection: Connection) -> list[str]:
    """Return the keys of the sessions of which something was hidden or forgotten."""
    query = select(markers.c.session_key).where(markers.c.session_key != EVERYWHERE, markers.c.scope != "copy")
    return list(connection.scalars(query.distinct()))


def is_session_gone(connection: Connection, key: str) -> bool:
    """True if the session with this key was forgotten, and nothing of it is left."""
    forgotten = select(markers.c.value).where(markers.c.session_key == key, markers.c.reason == FORGOTTEN)
    left = select(sessions.c.id).where(sessions.c.key == key)
    return bool(connection.scalar(select(forgotten.exists() & ~left.exists())))


def may_retell_forgotten(connection: Connection, session: Session) -> bool:
    """Return whether anything was forgotten of the session, or of an earlier one whose state it carries."""
    seen: set[str] = set()
    key: str | None = session.key
    while key and key not in seen:
        if SessionMarkers(connection, key, session.agent).has_gaps:
            return True
        seen.add(key)
        current = records.find(connection, key, session.agent)
        key = current.previous_key if current else None
    return False


def hide_copies(connection: Connection, key: str, agent: str, names: Iterable[str], reason: str) -> None:
    """Keep the events with these names out of the forks of a session."""
    if rows := [asdict(Marker(_COPY + name, agent, "copy", key, reason)) for name in names]:
        _ADD.run_many(connection, rows)


def forget_event(connection: Connection, row: matching.Stored) -> None:
    """Leave a marker for each id of a stored event. `row` is of `events`, with its session's `key` and `agent`."""
    # What no transcript row has matched yet can be known again only by its text.
    digest = None if row.source_row else row.digest
    if (row.ref or "").startswith(SAID):
        digest = row.ref.split(":")[1]
    save(connection, Marker(row.key, row.agent, "summaries", FORGOTTEN, FORGOTTEN))
    for value in _event_names(row.kind, row.uid, row.ref, row.source_row, row.delivery, digest):
        save(connection, Marker(row.key, row.agent, "event", value, FORGOTTEN))


def forget_copies(connection: Connection, row: matching.Stored, *, with_turn: bool) -> None:
    """Keep a stored event out of later forks. `with_turn` adds the rest of a prompt's turn, which may be unread."""
    names = forks.stored_names(row) + (forks.turn_names(row.turn) if with_turn and row.kind == Prompt.kind else [])
    hide_copies(connection, row.key, row.agent, names, FORGOTTEN)


def forget_memory(connection: Connection, uid: str, until: int | None) -> None:
    """Leave the marker that keeps a memory's id out.

    A derived memory's id may follow from its words. If they are said again after `until`, they are learned again.
    """
    (adopt if until is None else save)(connection, Marker(EVERYWHERE, EVERYWHERE, "memory", uid, FORGOTTEN, 0, until))


def _names(event: Event) -> list[str]:
    digest = None if isinstance(event.body, Hidden) else matching.digest(event)
    return forks.event_names(event.body.kind, event.row, event.ref, event.turn, digest)


def _event_names(kind: str, *ids: str | None) -> list[str]:
    return [f"{kind}:{each}" for each in dict.fromkeys(ids) if each]


class ForgottenMemories:
    """Keeps out memories and checkpoints that come back from an export, a backup or a rebuild."""

    def __init__(self, connection: Connection, agent: str) -> None:
        self._connection = connection
        self._texts = [Marker(*row) for row in _TEXTS.run(connection, {"agent": agent})]

    def has_marker(self, uid: str) -> bool:
        """True if a record with this id was ever forgotten."""
        where = {"session_key": EVERYWHERE, "agent": EVERYWHERE, "scope": "memory", "values": listed([uid])}
        return _ONE_OF.first(self._connection, where) is not None

    def covers(self, uid: str, text: str, at: int) -> bool:
        """True if a record made at `at` was forgotten, by its id or by a text that it contains."""
        where = {"session_key": EVERYWHERE, "agent": EVERYWHERE, "scope": "memory", "values": listed([uid])}
        marker = _ONE_OF.first(self._connection, where)
        by_id = marker is not None and (marker.until is None or at <= marker.until)
        return by_id or fingerprints.is_in(text, _in_force(self._texts, at))


def _in_force(texts: list[Marker], at: int) -> list[str]:
    """Return the fingerprints of the markers that apply to something from the time `at`."""
    return [marker.value for marker in texts if marker.until is None or at <= marker.until]


def _is_relayed(event: Event) -> bool:
    """True for a wake-up or another agent's message, which may well retell the private turn before it."""
    return isinstance(event.body, Prompt) and event.body.sender in ("agent", "harness")


def _is_new_request(event: Event) -> bool:
    """True for a prompt that is neither relayed nor the user's response to a question or a call of the agent's."""
    return isinstance(event.body, Prompt) and event.body.via in ("typed", "queued") and not _is_relayed(event)


class SessionMarkers:
    """Decides by one session's markers what may be stored of it, and adds new ones. It lasts one transaction."""

    def __init__(self, connection: Connection, key: str, agent: str) -> None:
        self._connection, self._key, self._agent = connection, key, agent
        found = [Marker(*row) for row in _OF_SESSION.run(connection, {"key": key, "agent": agent})]
        self._known = {(marker.scope, marker.value): marker for marker in found if marker.session_key == key}
        self._texts = [marker for marker in found if marker.scope == "text"]
        self._names = [marker for marker in found if marker.scope in ("text", "name")]
        self.forked_from = ""
        """The key of its parent, once a row has turned out to be a copy."""

    @property
    def was_forgotten(self) -> bool:
        """True if the session was forgotten from its beginning."""
        return self.hides(1 - records.END)

    @property
    def has_gaps(self) -> bool:
        """True if any part of the session was forgotten."""
        return any(marker.reason == FORGOTTEN for marker in self._known.values())

    @property
    def hides_by_time(self) -> bool:
        """True if a stretch was forgotten, bypassed or switched off. A private one shows in any transcript."""
        return any(marker.scope == "stretch" and marker.reason != "private" for marker in self._known.values())

    def hides(self, position: int) -> bool:
        """True if the position is in a hidden stretch. A bypass does not count, since it allows saving on purpose."""
        return any(marker.covers(position) and marker.reason != BYPASSED for marker in self._known.values())

    def hides_after(self, position: int) -> bool:
        """True if a private or bypassed stretch begins after the position."""
        stretches = (marker for marker in self._known.values() if marker.scope == "stretch")
        return any(marker.reason in ("private", BYPASSED) and marker.since > position for marker in stretches)

    def private_stretch(self, position: int) -> Marker | None:
        """Return the marker of the private stretch that includes the position, if there is one."""
        return next((each for each in self._known.values() if each.reason == "private" and each.covers(position)), None)

    def has_marker(self, scope: str, value: str) -> bool:
        return (scope, value) in self._known

    def has_forgotten(self, text: str, at: int) -> bool:
        """True if a text from the time `at` contains something that was forgotten."""
        return fingerprints.is_in(text, _in_force(self._texts, at))

    def forgotten_names(self, at: int) -> list[str]:
        """Return the fingerprints of what is masked in this session's names that date from `at`."""
        return _in_force(self._names, at)

    def with_masks(self, event: Event) -> Event:
        """Return the event with what was forgotten masked in its folder and in the names around it."""
        if not (known := self.forgotten_names(event.at)):
            return event
        names = ("folder", "project", "branch", "transcript")
        masked: dict[str, Any] = {name: masks.by_fingerprints(getattr(event.setting, name), known) for name in names}
        return replace(event, cwd=masks.by_fingerprints(event.cwd, known), setting=replace(event.setting, **masked))

    @property
    def is_bypassed(self) -> bool:
        """True while a bypass is switched on."""
        return any(marker.reason == BYPASSED and marker.covers(records.END) for marker in self._known.values())

    def note_bypassed(self) -> None:
        """Record that something went unrecorded during a bypass, since a summary may retell it."""
        self._mark("summaries", BYPASSED, BYPASSED)

    @property
    def _has_hidden(self) -> bool:
        return any((marker.scope, marker.reason) != ("stretch", BYPASSED) for marker in self._known.values())

    def bypass(self, enabled: bool, position: int) -> None:
        """Open or close a bypassed stretch at the position."""
        if enabled and not self.is_bypassed:
            self._keep(Marker(self._key, self._agent, "stretch", f"{BYPASSED}@{position}", BYPASSED, position))
        if enabled:
            return
        for marker in list(self._known.values()):
            if marker.reason == BYPASSED and marker.covers(records.END):
                self._keep(replace(marker, until=position))

    def is_forgotten(self, event: Event, *, by_digest: bool = True) -> bool:
        """True if the event was forgotten, by a stretch, an id or a text.

        Pass `by_digest=False` for an event whose id is the one that it has always had.
        """
        if any(marker.reason == FORGOTTEN and marker.covers(event.position) for marker in self._known.values()):
            return True
        if ("summaries", FORGOTTEN) in self._known:
            # The user may say the same again, and a hook then brings it.
            digest = matching.digest(event) if event.delivery is None or event.id else None
            digest = None if isinstance(event.body, Compaction) or not by_digest else digest
            names = _event_names(event.body.kind, event.id, event.ref, event.row, event.delivery, digest)
            where = {"session_key": self._key, "agent": self._agent, "scope": "event", "values": listed(names)}
            if _ONE_OF.scalar(self._connection, where):
                return True
        texts = _in_force(self._texts, event.at)
        said = fingerprints.said_in(json.loads(records.dump_body(event.body))) if texts else []
        return fingerprints.is_in("\n".join(said), texts)

    def admit(self, event: Event, session: Session | None) -> Event | None:
        """Return what of the event may be stored, and leave markers for what may not."""
        body = event.body
        if original := self._hidden_original(event, session):
            self.forked_from = original.value
            self._mark("summaries", FORGOTTEN if original.reason == FORGOTTEN else "", original.reason)
            return replace(event, body=replace(body, text="")) if isinstance(body, Compaction) else None
        admitted = self._admit(event, session)
        is_hidden = admitted is not event or (isinstance(body, ToolCall) and body.output == WITHHELD_AS_OFF)
        if is_hidden and event.id is None:  # An export brings these markers with it.
            is_whole_turn = isinstance(body, Hidden) and not event.subagent
            names = forks.turn_names(event.turn) if is_whole_turn else []
            reason = body.reason if isinstance(body, Hidden) else self._reason(event) or "private"
            hide_copies(self._connection, self._key, self._agent, names + _names(event), reason)
        return admitted

    def _hidden_original(self, event: Event, session: Session | None) -> Marker | None:
        """Return another session's marker for this row, if the row is a copy of one that was hidden there."""
        is_from_hook = event.delivery is not None and event.id is None
        if is_from_hook or isinstance(event.body, Hidden) or not self._has_hidden_copies:
            return None
        if not (names := [_COPY + name for name in _names(event) + forks.turn_names(event.turn)]):
            return None
        found = _OF_COPIES.first(self._connection, {"names": listed(names), "agent": self._agent, "key": self._key})
        if found is None or (session and forks.was_running(self._connection, session.id, event.at)):
            return None
        return Marker(*found)

    @cached_property
    def _has_hidden_copies(self) -> bool:
        return _ANY_COPY.first(self._connection, {}) is not None

    def _admit(self, event: Event, session: Session | None) -> Event | None:
        body = event.body
        if event.had_private:
            self._mark("summaries", "", "private")
        if isinstance(body, Hidden):
            self._hide(event, body.reason, session)
            return None
        self._close_stretches(event)
        if self.is_forgotten(event):
            self._mark("summaries", FORGOTTEN, FORGOTTEN)
            return None
        if not self._known:
            return event
        reason = self._reason(event)
        if reason == BYPASSED and isinstance(body, Note):
            return event  # The agent's tools go on working.
        if reason == BYPASSED:
            self.note_bypassed()
        if isinstance(body, SessionStarted | SessionEnded | Compaction | Interrupted):
            # That these happened gives nothing away, and recovery needs them.
            if reason in ("off", BYPASSED):
                return None
            if isinstance(body, Compaction) and (reason or (body.phase == "after" and self._has_hidden)):
                return replace(event, body=replace(body, text=""))
            return event
        if reason is None:
            return event
        if event.subagent:
            self._mark("subagent", event.subagent, reason)
        return None

    def _reason(self, event: Event) -> str | None:
        """Return why the event's turn, sub-agent or position is hidden, or None if it is not."""
        for key in (("turn", event.turn or ""), ("subagent", event.subagent or "")):
            if (marker := self._known.get(key)) and not self._precedes_private_steering(event, marker):
                return marker.reason
        return next((marker.reason for marker in self._known.values() if marker.covers(event.position)), None)

    def _precedes_private_steering(self, event: Event, marker: Marker) -> bool:
        """True for an event that was stored before a message made its turn private, and now comes from an export."""
        is_private_turn = (marker.scope, marker.reason) == ("turn", "private")
        return is_private_turn and event.id is not None and self.hides_after(event.position)

    def _hide(self, event: Event, reason: str, session: Session | None) -> None:
        """Mark the sub-agent, turn and stretch that a `Hidden` event stands for."""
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
            until = next((prompt.position for prompt in later if _is_new_request(prompt)), None)
        self._keep(Marker(self._key, self._agent, "stretch", f"{reason}@{since}", reason, since, until))

    def _close_stretches(self, event: Event) -> None:
        """End the open stretches that this event shows to be over.

        The user's next turn ends a private stretch. Only a hook can show that a project is on again.
        """
        opens_turn = isinstance(event.body, Prompt) and event.body.via == "typed" and not _is_relayed(event)
        opens_turn = opens_turn and ("turn", event.turn or "") not in self._known
        from_hook = event.delivery is not None and event.id is None
        for marker in list(self._known.values()):
            ends = {"private": opens_turn, "off": from_hook}.get(marker.reason)
            if ends and marker.covers(event.position) and marker.since < event.position:
                self._keep(replace(marker, until=event.position))

    def _mark(self, scope: str, value: str, reason: str) -> None:
        if (scope, value) not in self._known:
            self._keep(Marker(self._key, self._agent, scope, value, reason))

    def _keep(self, marker: Marker) -> None:
        self._known[marker.scope, marker.value] = marker
        save(self._connection, marker)
