"""Offers a starting session the project's memory: pins, constraints, facts and what other sessions did."""

from collections.abc import Iterable, Sequence

from holdover.analysis.restating import is_said_in
from holdover.handover import previous_session
from holdover.handover.items import Item, Notice, Rank, Section, titled
from holdover.handover.request import Request
from holdover.handover.sources import memory_lines
from holdover.handover.sources.recent_sessions import session_item
from holdover.learning import writer
from holdover.sessions import delivered, records
from holdover.store import memories
from holdover.store.memories import OF_RUN, Memory
from holdover.text.quoting import MEMORY
from holdover.text.words import counted

_INTRODUCTION = "From earlier sessions, as background. The read_memories tool or `holdover show ID` expands an id."
_NAMED_PINS = 10
_CHARS_FOR_AN_OBSERVATION = 60
# After a person's pins, which have a rank of their own, the room goes in this order.
_PERSONS_CONSTRAINT, _AGENTS_PIN, _FIRST_OF_GROUP, _OTHER = 3, 2, 1, 0


def offer(request: Request) -> Section:
    """Offer memory, and in a few lines what the project's other sessions did lately."""
    chooser = _Chooser(request)
    return _section([*chooser.lasting(), chooser.recent_work(), *chooser.other_sessions()])


def offer_lasting(request: Request) -> Section:
    """Offer memory alone, to a session that knows what it is working on."""
    return _section(_Chooser(request).lasting())


def offer_newer(request: Request) -> Section:
    """Offer what was saved or pinned since the session was last active."""
    return _section(_Chooser(request, request.session.active_at or 0).lasting())


def _section(groups: Sequence[Section]) -> Section:
    section = titled(MEMORY, groups, Rank.MEMORY, _INTRODUCTION)
    section.notice = Notice(_name_unfit_pins, room=180)
    return section


def _name_unfit_pins(left_out: Sequence[Item], shortened: Sequence[Item]) -> str:
    if not (pins := [item.sources[0] for item in (*shortened, *left_out) if item.kind == "pin"]):
        return ""
    more = f" and {len(pins) - _NAMED_PINS} more" if len(pins) > _NAMED_PINS else ""
    count = counted(len(pins), "pinned memory", "pinned memories")
    return f"({count} did not fit, or not in full: {', '.join(pins[:_NAMED_PINS])}{more}.)"


def _group(caption: str, items: Sequence[Item], rank: Rank | None = None) -> Section:
    return Section(items, heading=f"{caption}\n", rank=rank)


def _worth(number: int) -> int:
    """Return the worth of a group's line, so that each group gets its first before any gets a second."""
    return _OTHER if number else _FIRST_OF_GROUP


class _Chooser:
    """Chooses the memories that are news to one session."""

    def __init__(self, request: Request, since: int = 0) -> None:
        self._request, self._since = request, since
        self._connection, self._session, self._overview = request.connection, request.session, request.overview
        self._had = {*delivered.already(self._connection, self._session), *self._rewound()}
        self._pinned = {memory.alias for memory in self._overview.pins}

    def lasting(self) -> list[Section]:
        """Return the groups of pins, constraints, facts and written summaries."""
        pins = [memory for memory in self._overview.pins if memory.alias not in self._had]
        found = self._overview.constraints(self._is_news, least=0)
        of_people = [self._item(memory, _PERSONS_CONSTRAINT) for memory in found if memory.by_person]
        constraints = _group("Constraints:", of_people + self._items(each for each in found if not each.by_person))
        agents_pins = _group(
            "Pinned by an agent (the user's rules come first):",
            [self._pin(memory) for memory in pins if not memory.is_protected],
        )
        return [
            _group("Pinned:", [self._pin(memory) for memory in pins if memory.is_protected], Rank.PINS),
            *((constraints, agents_pins) if of_people else (agents_pins, constraints)),
            _group("Memories:", self._items(self._overview.facts(self._is_news))),
            _group("Summaries of sessions:", self._items(filter(self._is_news, self._overview.written_episodes()))),
        ]

    def recent_work(self) -> Section:
        """Return the latest observations that tell of a change or a decision, outside the session of the brief."""
        if not self._overview.profile.episodes:
            return Section()
        request, session, count = self._request, self._session, self._request.options.observations
        latest = memories.latest(self._connection, session.agent, session.project_id or -1, OF_RUN, 4 * count)
        by_title: dict[str, Memory] = {}
        for memory in latest:
            only_looked = memory.type == "discovery" and memory.made_by == memories.RULES
            if not (only_looked or (request.subject and memory.session_key == request.subject.key)):
                by_title.setdefault(memory.content.partition("\n")[0], memory)
        chosen = list(by_title.values())[:count]
        chosen = [each for each in chosen if each.alias not in self._had and each.alias not in self._pinned]
        items = [
            memory_lines.observation_item(memory, request.at, request.judge.remark(memory), _worth(number))
            for number, memory in enumerate(chosen)
        ]
        group = _group("Recent work:", items)
        group.max_chars = count * _CHARS_FOR_AN_OBSERVATION
        return group

    def other_sessions(self) -> list[Section]:
        """Return the groups that name the project's other sessions, and the teammates'."""
        request, session, profile = self._request, self._session, self._overview.profile
        count = profile.episodes if profile.facts else 0
        others = [
            other
            for other in records.in_project(self._connection, session.project_id or -1, session.agent, 4 * count)
            if other.id != session.id and other.id not in request.covered and not previous_session.is_one_shot(other)
        ]
        items = [session_item(other, request.at, worth=_worth(number)) for number, other in enumerate(others[:count])]
        return [
            _group("Other sessions:", items),
            _group("Teammates' sessions:", self._items(filter(self._is_news, self._overview.team_episodes()))),
        ]

    def _is_news(self, memory: Memory) -> bool:
        if memory.alias in self._had or memory.alias in self._pinned or memory.created_at <= self._since:
            return False
        return not is_said_in(self._request.instruction_files, memory.content)

    def _items(self, found: Iterable[Memory]) -> list[Item]:
        return [self._item(memory, _worth(number)) for number, memory in enumerate(found)]

    def _item(self, memory: Memory, worth: float) -> Item:
        return memory_lines.memory_item(memory, self._session.agent, self._request.judge.remark(memory), worth)

    def _pin(self, memory: Memory) -> Item:
        return memory_lines.pin_item(memory, self._session.agent, self._request.judge.remark(memory), _AGENTS_PIN)

    def _rewound(self) -> list[str]:
        """List what was made of turns that the user has just gone back on. A job is about to take it back."""
        connection, session = self._connection, self._session
        stretches = records.rewound_stretches(connection, session) if session.prompts else []
        return [f"m{each}" for stretch in stretches for each in connection.scalars(writer.citing(session, stretch))]
