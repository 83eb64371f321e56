"""Syncs a machine with its server: reads the server's changes and sends the outbox.

Stopped at any point, it loses nothing.
"""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from holdover.access import agents
from holdover.access.callers import Caller
from holdover.collab.messages import Message
from holdover.collab.tasks import Task
from holdover.errors import ForbiddenError
from holdover.events import LOCAL_OWNER, MINUTE, SECOND, TEAMMATE, is_teammate
from holdover.memory.requests import Search
from holdover.sessions import projects
from holdover.sessions.journal import Journal
from holdover.state import checkpoints
from holdover.store import changes
from holdover.store.changes import Change, Share
from holdover.store.database import Database
from holdover.team import incoming, merge, outgoing, sharing, wire, withdrawals
from holdover.team.client import BadParcelError, Client, RefusedError, ServerError
from holdover.team.translator import Translator, member_of
from holdover.team.wire import PROTOCOL

log = logging.getLogger(__name__)

# Less may be only the time that a request took.
_WRONG_CLOCK = MINUTE
_BATCH = 200


@dataclass(frozen=True, slots=True)
class Sync:
    """A machine's exchanges with its team server."""

    database: Database
    journal: Journal
    client: Client
    seconds: float = 60
    """The timeout of each request."""

    @property
    def _head(self) -> dict[str, Any]:
        return {"protocol": PROTOCOL, "origin": self.database.origin}

    def hello(self, shared: Sequence[Share] = (), *, with_members: bool = False) -> wire.Welcome:
        """Greet the server. Asking for its members, which is done every few minutes, also repeats the withdrawals."""
        with self.database.read() as connection:
            names = {each.repository: projects.described(connection, each.project_id) for each in shared}
            withdrawn = withdrawals.to_repeat(connection, shared) if with_members else {}
        known = {repository: project.name if project else "" for repository, project in names.items()}
        cursors = {each.repository: (each.server, each.pulled) for each in shared}
        asked = wire.Hello(
            repositories=known, cursors=cursors, with_members=with_members, withdrawn=withdrawn, **self._head
        )
        return self.client.ask("hello", asked, wire.Welcome, self.seconds)

    def run(
        self, deadline: float = float("inf"), *, with_members: bool = False, heard: Callable[[], None] = lambda: None
    ) -> bool:
        """Pull and then push every shared project. Return whether it finished by `deadline`, a `time.monotonic()`.

        `heard` is called after the pulling and before any sending.
        """
        with self.database.read() as connection:
            shared = changes.shared(connection, sharing.CHOSEN)
        welcome = self.hello(shared, with_members=with_members)
        skew = (welcome.now - self.journal.clock()) // SECOND * SECOND
        translator = Translator(welcome.member, skew if abs(skew) > _WRONG_CLOCK else 0)
        if welcome.members is not None:
            with self.database.write() as connection:
                agents.set_teammates(connection, [TEAMMATE + m for m in welcome.members if m != welcome.member])
        problems = [f"{repository} is refused by the server: {why}" for repository, why in welcome.refused.items()]
        shared = [self._aligned(share, welcome) for share in shared if share.repository in welcome.latest]
        for share in shared:
            while share.level != "leaving" and share.pulled < welcome.latest[share.repository]:
                if time.monotonic() > deadline:
                    return False
                try:
                    share = self._pull(share, translator)
                except RefusedError as error:
                    problems.append(f"{share.repository}: {error}")
                    break
        heard()
        for share in shared:
            try:
                while self._push(share.project_id, translator):
                    if time.monotonic() > deadline:
                        return False
            except RefusedError as error:
                problems.append(f"{share.repository}: {error}")
        if problems:
            raise RefusedError("; ".join(problems))
        return True

    def search(self, share: Share, asked: Search) -> list[wire.Said]:
        """Search teammates' sessions on the server."""
        question = wire.Question(repository=share.repository, search=asked, **self._head)
        hits = self.client.ask("search", question, wire.Answer, self.seconds).hits
        translator = Translator(self.client.link.member)
        return [hit.model_copy(update={"agent": translator.local_name(hit.agent)}) for hit in hits]

    def _aligned(self, share: Share, welcome: wire.Welcome) -> Share:
        """Return the share with a cursor that fits the server's feed.

        A server whose store was moved or restored may lack what it once took, so it is sent everything.
        """
        feed = welcome.feeds[share.repository]
        with self.database.read() as connection:
            if share.server == feed and sharing.rereads_through(connection, share) is not None:
                return share
        with self.database.write() as connection:
            if (now := changes.share_of(connection, share.project_id)) is None:
                return replace(share, level="leaving")
            if now.server not in ("", feed):
                log.info("the team server's store has changed; sending it all that is shared")
                sharing.note_all(connection, share.project_id, own=True)
            share = replace(now, server=feed, pulled=0)
            sharing.store(connection, share)
            sharing.end_rereading_at(connection, share, welcome.latest[share.repository])
        return share

    def _pull(self, share: Share, translator: Translator) -> Share:
        """Fetch and store the next batch of changes, and return the share with its cursor advanced."""
        with self.database.read() as connection:
            own_through = sharing.rereads_through(connection, share) or 0
        asked = wire.Pull(repository=share.repository, after=share.pulled, own_through=own_through, **self._head)
        parcel = self.client.ask("pull", asked, wire.Parcel, self.seconds)
        if parcel.through <= share.pulled:
            raise ServerError("the server's store has changed. It will be tried again.")
        arrived = incoming.checked(self.journal, parcel.records, translator.inward)
        with self.database.write() as connection:
            if (now := changes.share_of(connection, share.project_id)) is None or now.level == "leaving":
                return replace(share, level="leaving")
            if now.pulled != share.pulled:
                return now  # It was shared anew meanwhile.
            waiting = changes.named(connection, share.project_id, (str(each.get("id")) for each in parcel.records))
            side = _MachineSide(connection, translator.member, self.database.origin, waiting)
            unpacker = incoming.Unpacker(connection, self.journal, share.project_id, share.server, side)
            unpacker.unpack(arrived)
            for session in unpacker.sessions:
                checkpoints.request_roll(connection, session.id, self.journal.clock() + SECOND)
            share = replace(now, pulled=parcel.through)
            sharing.store(connection, share)
        for uid, why in (arrived.refused | unpacker.refused).items():
            log.warning("left out the team's record %s: %s", uid, why)
        return share

    def _push(self, project_id: int, translator: Translator) -> bool:
        """Send the next batch of the outbox, and return whether there was anything to send."""
        with self.database.read() as connection:
            if (share := changes.share_of(connection, project_id)) is None:
                return False
            waiting = changes.after(connection, share, 0, _BATCH, "", changes.changes.c.refusal == "")
        if waiting:
            self._send(share, waiting, translator)
        elif share.level == "leaving":
            with self.database.write() as connection:
                if (now := changes.share_of(connection, project_id)) == share and not changes.outbox(connection, now):
                    sharing.end(connection, share)
        return bool(waiting)

    def _send(self, share: Share, waiting: Sequence[Change], translator: Translator) -> None:
        """Send these changes.

        A parcel that is refused as a whole is halved, until the one record at fault can be set aside.
        """
        with self.database.read() as connection:
            now = changes.named(connection, share.project_id, (each.uid for each in waiting))
            packed, sent = outgoing.pack(connection, [each for each in waiting if now.get(each.uid) == each])
        records = [translator.outward(record).model_dump(mode="json") for record in packed]
        asked = wire.Push(repository=share.repository, pulled=share.pulled, records=records, **self._head)
        try:
            refused = self.client.ask("push", asked, wire.Receipt, self.seconds).refused
        except BadParcelError as error:
            # If even an empty one fails, the fault is the server's.
            self.client.ask("push", asked.model_copy(update={"records": []}), wire.Receipt, self.seconds)
            if len(sent) > 1:
                for half in (sent[: len(sent) // 2], sent[len(sent) // 2 :]):
                    self._send(share, half, translator)
                return
            refused = {each.uid: str(error) for each in sent}
        with self.database.write() as connection:
            changes.settle(connection, (each for each in sent if each.uid not in refused))
            for each in (each for each in sent if each.uid in refused):
                log.warning("the team server refused the %s %s: %s", each.kind, each.uid, refused[each.uid])
                changes.set_aside(connection, each, refused[each.uid][:500] or "no reason was given")


@dataclass(frozen=True, slots=True)
class _MachineSide:
    """A machine's `incoming.Side`: it trusts the server, but keeps its own records and its unsent changes."""

    connection: Connection
    member: str
    origin: str
    waiting: dict[str, Change]
    caller: Caller = field(default_factory=lambda: Caller(f"{TEAMMATE}team"))

    def owner_of(self, agent: str, origin: str) -> str:
        if is_teammate(agent):
            return member_of(agent.removeprefix(TEAMMATE))
        return LOCAL_OWNER if origin == self.origin else self.member

    def check_writes(self, agent: str) -> None:
        pass  # The server has checked whose it is.

    def check_id(self, uid: str, agent: str) -> None:
        pass

    def check_removes(self, agent: str, owner: str, how: changes.State) -> None:
        if owner == LOCAL_OWNER and how != "forgotten":
            raise ForbiddenError("it was made here, and only forgetting takes it away")

    def has_changed_here(self, uid: str) -> bool:
        return uid in self.waiting

    def settled_task(self, known: Task, arrived: Task) -> Task:
        if (change := self.waiting.get(known.uid)) is None:
            return arrived
        changes.settle(self.connection, [change])
        return merge.task(arrived, known)

    def check_reads(self, message: Message) -> None:
        pass
