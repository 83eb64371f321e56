"""Answers the requests of members' machines, as a team server."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property

from sqlalchemy import Connection, insert, update

from holdover import __version__
from holdover.access import audit, tokens
from holdover.access.callers import Caller
from holdover.access.grants import ANY, Role
from holdover.archive.collab_records import MessageRecord
from holdover.archive.memories import MemoryRecord
from holdover.collab import actors
from holdover.collab.messages import Message
from holdover.collab.tasks import Task
from holdover.errors import ConflictError, ForbiddenError, NotFoundError
from holdover.events import LOCAL_OWNER, MINUTE, is_teammate
from holdover.memory import format, requests
from holdover.memory.service import MemoryService
from holdover.search.scope import Scope
from holdover.sessions import projects
from holdover.store import changes, schema
from holdover.store.changes import Change, Share, shares
from holdover.team import incoming, merge, outgoing, sharing, wire, withdrawals
from holdover.team.translator import member_of, retimed
from holdover.team.wire import PROTOCOL, Gone, Record
from holdover.text.words import counted
from holdover.workspace import Place

_SAID_CHARS = 600
_CLOCKS_DIFFER = 2 * MINUTE


def is_member(agent: str) -> bool:
    """True if an agent's name on the server can name a member, unlike a reserved name or a member's other agent."""
    return agent not in (LOCAL_OWNER, ANY) and "/" not in agent and not is_teammate(agent)


@dataclass(frozen=True, slots=True)
class Hub:
    """The team server's operations, on behalf of one caller."""

    memory_service: MemoryService
    caller: Caller

    def hello(self, asked: wire.Hello) -> wire.Welcome:
        """Register the machine's repositories, and tell it how far each one's feed has got."""
        self._check(asked)
        database, latest, refused = self.memory_service.database, dict[str, int](), dict[str, str]()
        with database.read() as connection:
            found = changes.shared(connection, shares.c.repository.in_(asked.repositories))
            agents = (
                {each.agent for each in tokens.listing(connection) if not each.revoked_at} if asked.with_members else ()
            )
        known, feeds = {share.repository: share for share in found}, dict[str, str]()
        for repository, name in asked.repositories.items():
            try:
                share = known.get(repository) or self._open(repository, name)
                with database.read() as connection:
                    self._check_access(connection, share.project_id, "read")
                feed, pulled = asked.cursors.get(repository, ("", 0))
                if feed == database.origin + share.server and pulled > share.last:
                    # The database was restored. Other machines may never be able to tell from their cursors.
                    with database.write() as connection:
                        share = sharing.renew_feed(connection, share)
                latest[repository], feeds[repository] = share.last, database.origin + share.server
            except ForbiddenError as error:
                refused[repository] = str(error)
        # Last, since it adds to the feeds, which could hide that a machine has read past their end.
        refused |= self._withdraw_again(asked)
        members = sorted(filter(is_member, agents)) if asked.with_members else None
        about = {"server": database.origin, "version": __version__, "member": self.caller.agent}
        return wire.Welcome(
            now=self.memory_service.clock(), members=members, latest=latest, feeds=feeds, refused=refused, **about
        )

    def push(self, asked: wire.Push) -> wire.Receipt:
        """Store the records that a machine sends, and say which were refused."""
        memory_service, latest = self.memory_service, self.memory_service.clock() + _CLOCKS_DIFFER
        with memory_service.database.read() as connection:
            share = self._share(connection, asked, "write")
        arrived = incoming.checked(
            memory_service.journal, asked.records, lambda record: retimed(record, lambda at: min(at, latest))
        )
        with memory_service.database.write(None if arrived.removes else asked.repository) as connection:
            side = _ServerSide(connection, self.caller, share, asked, arrived, memory_service.clock())
            unpacker = incoming.Unpacker(connection, memory_service.journal, share.project_id, asked.origin, side)
            unpacker.unpack(arrived)
        return wire.Receipt(refused=arrived.refused | unpacker.refused)

    def pull(self, asked: wire.Pull) -> wire.Parcel:
        """Return the next changes after the machine's cursor that its member may read."""
        member, most = self.caller.agent, wire.MAX_RECORDS
        with self.memory_service.database.read() as connection:
            share = self._share(connection, asked, "read")
            column = changes.changes.c
            is_wanted_again = (column.number <= asked.own_through) & column.state.in_(("changed", "forgotten"))
            news = (column.origin != asked.origin) | is_wanted_again
            found = [
                c for whom in ("", member) for c in changes.after(connection, share, asked.after, most, whom, news)
            ]
            packed, done = outgoing.pack(connection, sorted(found, key=lambda change: change.number)[:most])
            reads_others = self.memory_service.reader(connection, self.caller).reads_others
        shown = [record.model_dump(mode="json") for record in packed if _is_for(member, record, reads_others)]
        return wire.Parcel(records=shown, through=share.last if len(done) == len(found) < most else done[-1].number)

    def search(self, asked: wire.Question) -> wire.Answer:
        """Search the sessions that other members share. The rest is on the member's machine already."""
        memory_service, search = self.memory_service, asked.search
        with memory_service.database.read() as connection:
            share = self._share(connection, asked, "read")
            reads_others = memory_service.reader(connection, self.caller).reads_others
        kinds = tuple(kind for kind in ("turn", "tool") if not search.kinds or kind in search.kinds)
        if not (kinds and reads_others):
            return wire.Answer(hits=[])
        since, until = requests.bounds(search.since, search.until, memory_service.clock())
        scope = Scope(self.caller.agent, teammates=True, kinds=kinds, projects=(share.project_id,), who=search.who)
        scope = replace(scope, since=since, until=until)
        said = []
        for hit in memory_service.searcher.search(
            search.query, scope, search.limit, keywords=search.keyword_query
        ).hits:
            record, text = hit.record, format.excerpt(hit.quoted(), search.query, _SAID_CHARS)
            about = {"id": record.uid, "kind": record.kind, "agent": record.agent, "speaker": record.speaker}
            said.append(wire.Said(at=record.at, text=text, score=hit.score, **about))
        return wire.Answer(hits=said)

    def _withdraw_again(self, asked: wire.Hello) -> dict[str, str]:
        """Remove what the machine has withdrawn and a restore has brought back. Return why not, by repository."""
        database, refused = self.memory_service.database, dict[str, str]()
        with database.read() as connection:
            held = {
                share: withdrawals.still_held(connection, share, self.caller.agent, asked.origin, withdrawal)
                for share in changes.shared(connection, ~sharing.CHOSEN)
                if (withdrawal := asked.withdrawn.get(withdrawals.digest(share.repository)))
            }
        for share, uids in held.items():
            if not uids:
                continue
            try:
                with database.write() as connection, changes.coming_from(connection, asked.origin):
                    self._check_access(connection, share.project_id, "write")
                    at = self.memory_service.clock()
                    audit.record(connection, self.caller.needs("forget"), "withdraw", at, uids, records=len(uids))
                    withdrawals.remove(connection, share.project_id, uids, at)
            except ForbiddenError as error:
                refused[share.repository] = f"it still has {counted(len(uids), 'record')} that you withdrew ({error})"
        return refused

    def _check(self, asked: wire.Request) -> None:
        """Refuse a request without a member's token, in another protocol, or from this very store."""
        if not self.caller.token:
            raise ForbiddenError("a token is needed: `holdover token create --agent NAME` on the server makes one")
        if not is_member(self.caller.agent):
            raise ForbiddenError(f"the token's agent, {self.caller.agent}, cannot name a member. Make one for another.")
        if asked.protocol != PROTOCOL:
            older = "this machine" if asked.protocol < PROTOCOL else "the server"
            raise ConflictError(f"the server's Holdover {__version__} speaks another protocol. Upgrade it on {older}.")
        if asked.origin == self.memory_service.database.origin:
            raise ConflictError("that server keeps this very store. Connect from another home.")

    def _share(self, connection: Connection, asked: wire.Push | wire.Pull | wire.Question, role: Role) -> Share:
        """Return the share that a request names, once the caller is known to have this role in it."""
        self._check(asked)
        for share in changes.shared(connection, shares.c.repository == asked.repository):
            self._check_access(connection, share.project_id, role)
            return share
        raise NotFoundError("repository: the server has not been told of it")

    def _check_access(self, connection: Connection, project_id: int, role: Role) -> None:
        if self.memory_service.reader(connection, self.caller).project_id not in (None, project_id):
            raise ForbiddenError("project: the token is for another project")
        actors.of_agent(connection, self.caller.agent, 0).needs(role, project_id)

    def _open(self, repository: str, name: str) -> Share:
        """Start serving a repository. A store that was imported has the project already, with its records."""
        with self.memory_service.database.write() as connection:
            for share in changes.shared(connection, shares.c.repository == repository):
                return share
            place = Place("", "", repository)
            is_new = projects.find(connection, place) is None
            project_id = projects.ensure(connection, place)
            self._check_access(connection, project_id, "read")
            if is_new:
                self.caller.needs("remember")
            if is_new and name:
                connection.execute(update(schema.projects).where(schema.projects.c.id == project_id).values(name=name))
            if changes.share_of(connection, project_id):
                raise ForbiddenError("the server shares this project with a server of its own")
            connection.execute(insert(shares).values(asdict(Share(project_id, repository, "served"))))
            sharing.note_all(connection, project_id)
            return changes.shared(connection, shares.c.repository == repository)[0]


def _is_for(member: str, record: Record, reads_others: bool) -> bool:
    """True if the record may be sent to the member."""
    if isinstance(record, Gone) or member_of(record.agent) == member:
        return True
    if isinstance(record, MemoryRecord) and record.owner == LOCAL_OWNER and (record.made_by or record.kind != "memory"):
        return False  # It retells a session that was recorded on the server, which nobody chose to share.
    return reads_others and (not isinstance(record, MessageRecord) or member_of(record.recipient) == member)


@dataclass(frozen=True)
class _ServerSide:
    """The server's `incoming.Side`: a member may change only what is theirs."""

    connection: Connection
    caller: Caller
    share: Share
    asked: wire.Push
    arrived: incoming.Arrived
    at: int

    def owner_of(self, agent: str, origin: str) -> str:
        return self.caller.agent

    def check_writes(self, agent: str) -> None:
        self._check_owns(agent)
        self.caller.needs("remember")

    def check_id(self, uid: str, agent: str) -> None:
        """Refuse an id that another member has used.

        Whoever took over the id of a withdrawn record could have its owner's machine forget it.
        """
        if uid in self._changes and self._changes[uid].member != member_of(agent):
            raise ForbiddenError("its id is another member's")

    def check_removes(self, agent: str, owner: str, how: changes.State) -> None:
        self._check_owns(agent)
        self.caller.needs("remember" if how == "dropped" else "forget")

    def has_changed_here(self, uid: str) -> bool:
        return False

    def settled_task(self, known: Task, arrived: Task) -> Task:
        if member_of(known.agent) != self.caller.needs("modify").agent:
            arrived = merge.reworded(arrived, known)
        last = self._changes.get(known.uid)
        is_unseen = last is not None and last.number > self.asked.pulled and last.origin != self.asked.origin
        return merge.task(known, arrived) if is_unseen else arrived

    def check_reads(self, message: Message) -> None:
        if self.caller.agent not in (member_of(message.agent), member_of(message.recipient)):
            raise ForbiddenError("it is a message between others")

    @cached_property
    def _changes(self) -> dict[str, Change]:
        return changes.named(self.connection, self.share.project_id, self.arrived.ids)

    def _check_owns(self, agent: str) -> None:
        if member_of(agent) != self.caller.agent:
            raise ForbiddenError("it is another member's")
