"""The sections of a session start, chosen once for hooks and for `session_start`. It only reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from sqlalchemy import ColumnElement, Connection, func, select

from holdover.access import agents, grants
from holdover.access.readers import Reader
from holdover.collab import actors, documents, tasks
from holdover.collab.actors import Actor
from holdover.collab.tasks import Task
from holdover.events import LOCAL_OWNER, is_teammate
from holdover.handover.profiles import Profile
from holdover.sessions import liveness, records
from holdover.sessions.records import Session
from holdover.store import changes, memories, schema
from holdover.store.memories import OF_SESSION, OF_TURN, Memory
from holdover.text.words import counted

LASTING = ("fact", "preference", "decision", "procedure")
_IMPORTANT = 0.6
_LISTED = 5
_CONSIDERED_SESSIONS = 200

TextMatcher = Callable[[Memory], bool]


@dataclass(frozen=True, slots=True)
class Peer:
    """Another agent or harness that has worked in the project, with its last summary."""

    agent: str
    label: str
    seen_at: int
    summary: Memory | None


@dataclass(frozen=True, slots=True)
class Changes:
    """What has been added to the project since the agent's last session."""

    since: int
    memories: int
    tasks: int
    completed: int
    documents: list[str]

    @property
    def sentence(self) -> str:
        """Empty where nothing has changed."""
        parts = {
            counted(self.memories, "new memory", "new memories"): self.memories,
            counted(self.tasks, "new task"): self.tasks,
            f"{counted(self.completed, 'task')} done": self.completed,
            f"a new version of {', '.join(self.documents[:_LISTED])}": self.documents,
        }
        return ", ".join(part for part, any_ in parts.items() if any_)


@dataclass(frozen=True)
class Overview:
    """Reads each section of a session's start, as far as the actor may see it and its profile allows."""

    connection: Connection
    actor: Actor
    profile: Profile

    @cached_property
    def labels(self) -> dict[str, str]:
        return agents.labels(self.connection)

    def label(self, agent: str, harness: str) -> str:
        return self.labels.get(agent) or actors.name_of(agent, harness)

    @cached_property
    def pins(self) -> list[Memory]:
        """All that is pinned, of any kind and type, a person's first. A profile that hands over no memory has none."""
        if not self.profile.facts:
            return []
        found = [
            memory
            for memory in memories.pinned(self.connection, self.actor.project_id)
            if self._is_for_reader(memory)
            if not is_teammate(memory.agent) or (self._has_team and memory.project_id is not None)
        ]
        return sorted(_without_teams_copies(found), key=lambda memory: not memory.is_protected)

    def constraints(self, wanted: TextMatcher = lambda _: True, least: float = _IMPORTANT) -> list[Memory]:
        """Return the unpinned constraints. A person's come first, so that no agent's can take their place."""
        count = self.profile.constraints

        def first(among: memories.Among) -> list[Memory]:
            return list(islice(filter(wanted, self._foremost(("constraint",), count, least, among)), count))

        found = first("unpinned")
        if len(found) == count and not all(memory.by_person for memory in found):
            of_people = first("people's unpinned")
            found = of_people + [memory for memory in found if not memory.by_person]
        return sorted(found, key=lambda memory: not memory.by_person)[:count]

    def facts(self, wanted: TextMatcher = lambda _: True) -> list[Memory]:
        """Return the most important lasting memories that are not pinned."""
        return list(islice(filter(wanted, self._lasting), self.profile.facts))

    def written_episodes(self) -> list[Memory]:
        """Summaries in an agent's own words, the latest first."""
        return self._latest([each for agent in self._authors for each in self._episodes_of(agent)])

    def team_episodes(self) -> list[Memory]:
        """One summary for each of the teammates' latest sessions."""
        count = self.profile.episodes * self._has_team
        found = memories.teammates_summaries(self.connection, self.actor.project_id, count) if count else []
        return self._latest(list({(each.agent, each.session_key): each for each in reversed(found)}.values()))

    def episodes(self) -> list[Memory]:
        """Return the latest summaries, with those distilled from sessions that wrote none."""
        written = self.written_episodes()
        told = {memory.session_key for memory in written if memory.agent == self.actor.agent}
        untold = (session for session in self._own_sessions if session.key not in told and session.active_at)
        distilled = islice(filter(None, map(self._summary_of, untold)), self.profile.episodes)
        return self._latest(list({each.uid: each for each in (*written, *distilled, *self.team_episodes())}.values()))

    def active_tasks(self) -> list[Task]:
        return tasks.listing(self.connection, self.actor, tasks.meant_for(self.actor), limit=self.profile.tasks)

    def other_open_tasks(self) -> int:
        return tasks.count(self.connection, self.actor, ~tasks.meant_for(self.actor))

    def completed_tasks(self) -> list[Task]:
        """On evidence that was found since the agent last had this list."""
        since = self.previous.started_at if self.previous else 0
        return tasks.completed_on_evidence(self.connection, self.actor, since, self.profile.tasks)

    def suggested_tasks(self) -> list[Task]:
        return tasks.suggested_done(self.connection, self.actor, self.profile.tasks)

    def peers(self) -> list[Peer]:
        """Other agents, and the user's other harnesses, the latest to be seen first."""
        actor, latest = self.actor, dict[str, Session]()
        whose = [] if self._reads_others else [schema.sessions.c.agent == actor.agent]
        for session in sorted(self._sessions(*whose), key=liveness.seen_at, reverse=True):
            latest.setdefault(actors.name_of(session.agent, session.harness), session)
        others = islice((session for name, session in latest.items() if name != actor.name), _LISTED)
        return [Peer(s.agent, self.label(s.agent, s.harness), liveness.seen_at(s), self._last_word(s)) for s in others]

    def changes(self) -> Changes | None:
        if self.previous is None:
            return None
        connection, actor, since = self.connection, self.actor, liveness.seen_at(self.previous)
        kept, column = schema.memories, schema.tasks.c
        new = self.sees_memories(), actor.here(kept), kept.c.created_at > since
        return Changes(
            since,
            connection.scalar(select(func.count()).where(*new)) or 0,
            tasks.count(connection, actor, column.created_at > since, statuses=tasks.STATUSES),
            tasks.count(connection, actor, column.updated_at > since, statuses=tasks.DONE),
            documents.names(connection, actor, since),
        )

    @property
    def previous(self) -> Session | None:
        """The agent's last session here."""
        return max(self._own_sessions, key=liveness.seen_at, default=None)

    def sees_memories(self) -> ColumnElement[bool]:
        """Return the condition for the current memories that the actor may see."""
        column = schema.memories.c
        return self._reader.memories_seen() & (column.kind == "memory") & column.superseded_by.is_(None)

    @property
    def _reads_others(self) -> bool:
        return self.actor.reads_others and self.actor.may("read", self.actor.project_id)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.actor.agent, self.actor.reads_others, None, grants.closed(self.actor.roles))

    @cached_property
    def _authors(self) -> list[str]:
        others = (agent for agent in self.labels if not is_teammate(agent)) if self.actor.reads_others else ()
        return sorted({self.actor.agent, *others})

    @cached_property
    def _has_team(self) -> bool:
        return self._reads_others and changes.share_of(self.connection, self.actor.project_id) is not None

    @cached_property
    def _own_sessions(self) -> list[Session]:
        return self._sessions(schema.sessions.c.agent == self.actor.agent)

    def _sessions(self, *conditions: ColumnElement[bool]) -> list[Session]:
        """Return the project's other sessions, the latest first."""
        table, actor = schema.sessions, self.actor
        is_other = (table.c.agent != actor.agent) | (table.c.key != (actor.session_key or ""))
        place = table.c.project_id.is_not_distinct_from(actor.project_id)
        query = records.SESSIONS.where(place, is_other, table.c.parent_key.is_(None), *conditions)
        rows = self.connection.execute(query.order_by(table.c.position.desc()).limit(_CONSIDERED_SESSIONS))
        return [Session(*row) for row in rows]

    @cached_property
    def _lasting(self) -> list[Memory]:
        return self._foremost(LASTING, self.profile.facts, _IMPORTANT, "unpinned")

    def _foremost(self, types: tuple[str, ...], count: int, least: float, among: memories.Among) -> list[Memory]:
        """Return enough memories of these types to choose `count` from: the most important first, then the latest."""
        if not count:
            return []
        authors = [*self._authors, None] if self._has_team else [*self._authors]
        found = [
            memory
            for agent in authors
            for memory in memories.foremost(self.connection, agent, self.actor.project_id, types, 2 * count + 10, among)
            if self._is_for_reader(memory) and memory.importance >= least
        ]
        found.sort(key=lambda memory: (memory.importance, memory.created_at), reverse=True)
        return _without_teams_copies(found, self.pins)

    def _is_for_reader(self, memory: Memory) -> bool:
        """True if the agent may read it, and it is not a teammate's preference: their tastes are their own."""
        return self._reader.sees_memory(memory) and not (is_teammate(memory.agent) and memory.type == "preference")

    def _episodes_of(self, agent: str) -> list[Memory]:
        found = memories.written_episodes(self.connection, agent, self.actor.project_id, 2 * _LISTED)
        return list(filter(self._reader.sees_memory, found))

    def _latest(self, episodes: list[Memory]) -> list[Memory]:
        return sorted(episodes, key=lambda memory: (memory.created_at, memory.id), reverse=True)[
            : self.profile.episodes
        ]

    def _summary_of(self, session: Session) -> Memory | None:
        """Return the session's summary, or else its last turn's. For a superseded one, return its replacement."""
        column = schema.memories.c
        its = column.session_key == session.key, column.agent == session.agent
        query = memories.MEMORIES.where(*its, column.source_type.in_((OF_SESSION, OF_TURN)))
        order = column.created_at.desc(), column.source_type != OF_SESSION
        row = self.connection.execute(query.order_by(*order).limit(1)).first()
        return memories.in_force(self.connection, memories.from_row(row)) if row else None

    def _last_word(self, session: Session) -> Memory | None:
        written = self._episodes_of(session.agent)
        if session.agent != self.actor.agent:
            return next(iter(written), None)
        return next((each for each in written if each.session_key == session.key), None) or self._summary_of(session)


def _without_teams_copies(found: list[Memory], shown: Sequence[Memory] = ()) -> list[Memory]:
    """Drop the team's memories that repeat another. Every machine of a team learns how the tests are run."""
    first: dict[str, Memory] = {}
    for memory in (*shown, *sorted(found, key=lambda memory: memory.owner != LOCAL_OWNER)):
        first.setdefault(memory.content, memory)
    return [each for each in found if each.owner == LOCAL_OWNER or first[each.content] is each]
