"""Chooses from memory what a session is handed. It only reads."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from sqlalchemy import Connection

from holdover.analysis.commands.result import Call
from holdover.collab import actors
from holdover.handover import frame, previous_session
from holdover.handover.overview import Overview
from holdover.handover.profiles import PROFILES, Profile
from holdover.handover.sources import memory_lines, sections
from holdover.handover.sources.memory_lines import Group, Line, Section
from holdover.learning import fixes, writer
from holdover.memory import entities
from holdover.memory.staleness import Judge, judged
from holdover.search import lookup
from holdover.sessions import delivered, records
from holdover.sessions.records import Session
from holdover.store import memories
from holdover.store.memories import OF_RUN, Memory
from holdover.text.quoting import clip
from holdover.workspace import Workspaces

_ATTRIBUTES = 20


@dataclass(frozen=True, slots=True)
class Options:
    profile: Profile = PROFILES["default"]
    observations: int = 8
    min_score: float = 0.8
    instruction_files: Mapping[str, Sequence[Sequence[str | Path]]] = field(default_factory=dict)
    """By harness, as `Harness.instruction_files` gives them."""


@dataclass(frozen=True, slots=True)
class Start:
    """What is read once for a session's start, before the room is shared out."""

    session: Session
    overview: Overview
    judge: Judge
    had: Collection[str]
    """The short ids of what the session has had in this epoch."""

    def pins(self, said: str = "") -> tuple[Group, Group]:
        """Return the pins that the session lacks: a person's, and those that only an agent pinned."""
        lacking = [
            (memory, self.judge.remark(memory))
            for memory in self.overview.pins
            if memory.alias not in self.had and f'- "{memory.content}"' not in said
        ]
        of_people = [(memory, remark) for memory, remark in lacking if memory.is_protected]
        of_agents = [(memory, remark) for memory, remark in lacking if not memory.is_protected]
        return (
            memory_lines.pin_group("Pinned:", of_people, self.session.agent),
            memory_lines.pin_group("Pinned by an agent (the user's rules come first):", of_agents, self.session.agent),
        )

    def claim(self) -> int:
        """Return the bytes on which pins have first call. An agent's pins claim only the room to be named."""
        of_people, of_agents = self.pins()
        return memory_lines.bytes_for(of_people) + (memory_lines.NOTICE_BYTES if of_agents.lines else 0)


@dataclass(frozen=True, slots=True)
class Remembered:
    connection: Connection
    workspaces: Workspaces
    options: Options
    at: int

    def start(self, session: Session) -> Start:
        had = {*delivered.already(self.connection, session), *self._rewound(session)}
        return Start(session, self.overview(session), self._judge(session), had)

    def at_start(
        self, start: Start, max_bytes: int, *, since: int = 0, told: Collection[int] | None = None, said: str = ""
    ) -> Section:
        """`since` asks for only what is newer. With `told`, the sessions shown already, other sessions' work is listed.

        `said` is what comes with it.
        """
        session, overview, judge = start.session, start.overview, start.judge
        had = {*start.had, *(memory.alias for memory in overview.pins)}
        documents = cache(lambda: self._documents(session))

        def is_news(memory: Memory) -> bool:
            is_new = memory.alias not in had and memory.created_at > since and f'- "{memory.content}"' not in said
            return is_new and not memory_lines.is_said_in(documents(), memory.content)

        def lines(found: Iterable[Memory]) -> list[Line]:
            return [memory_lines.memory_line(memory, session.agent, judge.remark(memory)) for memory in found]

        episodes = (m for m in overview.written_episodes() if is_news(m) and clip(m.content, 60)[:40] not in said)
        constraints = overview.constraints(is_news, least=0)
        peoples_pins, agents_pins = start.pins(said)
        groups = [
            peoples_pins,
            Group("Constraints:", lines(each for each in constraints if each.by_person), leaves_room=False),
            agents_pins,
            Group("Constraints:", lines(each for each in constraints if not each.by_person)),
            Group("Memories:", lines(overview.facts(is_news))),
            Group("Summaries of sessions:", lines(episodes)),
        ]
        if not since and overview.profile.episodes:
            work = [m for m in self._recent_work(session, own=told is None) if m.alias not in had]
            groups.append(
                Group("Recent work:", [memory_lines.observation_line(m, self.at, judge.remark(m)) for m in work])
            )
        if told is not None and overview.profile.facts:
            groups.append(Group("Other sessions:", self._sessions(session, told)))
        if told is not None:
            groups.append(Group("Teammates' sessions:", lines(filter(is_news, overview.team_episodes()))))
        return memory_lines.section(groups, max_bytes)

    def overview(self, session: Session) -> Overview:
        return Overview(self.connection, actors.of_session(self.connection, session, self.at), self.options.profile)

    def at_prompt(self, session: Session, prompt: str) -> Section:
        found = entities.called_for(self.connection, session.agent, session.project_id, prompt)
        if not (found := [each for each in found if each.score >= self.options.min_score][:_ATTRIBUTES]):
            return Section()
        sources = lookup.load(self.connection, [f"m{each.memory_id}" for each in found])
        remarks = {item.id: item.stale for item in judged(sources, self._judge(session))}
        found = [replace(each, remark=remarks.get(each.memory_id, "")) for each in found]
        had = delivered.already(self.connection, session)
        return memory_lines.about_entities(found, had, frame.room(memory_lines.PROMPT_CHARS))

    def at_failure(self, session: Session, failure: Call) -> Section:
        if (remedy := fixes.earlier_fix(self.connection, session, failure)) is None:
            return Section()
        fix, standing = remedy.fix, remedy.standing
        # A correction that came with the start comes again here, since nothing tied it to this error.
        if {fix.alias, standing.alias} <= delivered.already(self.connection, session).keys():
            return Section()
        remark = self._judge(session).remark(standing)
        if fix.superseded_by:
            return memory_lines.corrected_hint(fix, standing, self.at, remark)
        return memory_lines.hint(fix, self.at, remark)

    def _rewound(self, session: Session) -> list[str]:
        """What was made of turns that the user has just gone back on. A job is about to take it back."""
        stretches = records.rewound_stretches(self.connection, session) if session.prompts else []
        return [
            f"m{each}" for stretch in stretches for each in self.connection.scalars(writer.citing(session, stretch))
        ]

    def _judge(self, session: Session) -> Judge:
        return Judge(self.workspaces, session.project_id, session.workspace)

    def _recent_work(self, session: Session, *, own: bool) -> list[Memory]:
        """The latest first. What was only looked at gives way to what was changed."""
        count = self.options.observations
        found = memories.latest(self.connection, session.agent, session.project_id or -1, OF_RUN, 2 * count)
        found = [memory for memory in found if not own or memory.session_key == session.key]
        titles: dict[str, Memory] = {}
        found = [memory for memory in found if titles.setdefault(memory.content.partition("\n")[0], memory) is memory]
        looks = [memory for memory in found if memory.type == "discovery" and memory.made_by == memories.RULES]
        return [memory for memory in found if memory not in looks[max(count // 3, 1) :]][:count]

    def _documents(self, session: Session) -> list[str]:
        """The instruction files that the session's own harness has given its agent."""
        groups = {
            tuple(os.path.join(root, name) for name in group)
            for group in self.options.instruction_files.get(session.harness or self._last_harness(session), ())
            for root in session.roots
            if root or os.path.isabs(group[0])
        }
        return [text for group in groups if (text := next(filter(None, map(self.workspaces.read, group)), ""))]

    def _last_harness(self, session: Session) -> str:
        """For a preview, which has no harness of its own."""
        latest = records.in_project(self.connection, session.project_id or -1, session.agent, 1)
        return latest[0].harness if latest else ""

    def _sessions(self, session: Session, told: Collection[int]) -> list[Line]:
        count = self.options.profile.episodes
        found = records.in_project(self.connection, session.project_id or -1, session.agent, 4 * count)
        others = [
            other
            for other in found
            if other.id != session.id and other.id not in told and not previous_session.is_one_shot(other)
        ]
        return [Line(sections.session_line(other, False, self.at)) for other in others[:count]]
