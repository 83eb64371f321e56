"""Defines the messages between a machine and a team server. The records are those of an export."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from holdover.archive.collab_records import MessageRecord, TaskRecord
from holdover.archive.memories import MemoryRecord
from holdover.memory.requests import Filled, Name, Search
from holdover.sessions.exchange import EventRecord, SessionRecord, Text
from holdover.store.changes import Kind

PROTOCOL = 1
"""Raised when either side could no longer understand the other."""
ROUTES = "/api/team"
MAX_RECORDS = 500

Repository = Annotated[Filled, Field(max_length=500)]
Number = Annotated[int, Field(ge=0, lt=1 << 62)]


class Gone(BaseModel):
    """Says that a record was removed, and how."""

    record: Literal["gone"] = "gone"
    id: Text
    kind: Kind
    how: Literal["dropped", "withdrawn", "forgotten"]


Record = SessionRecord | EventRecord | MemoryRecord | TaskRecord | MessageRecord | Gone
"""An event names its session by its id, and comes after it."""
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="record")])


class Request(BaseModel):
    """What every request carries: the protocol's version, and the origin of the sender's store."""

    protocol: int
    origin: Filled


class Withdrawal(BaseModel):
    """What a machine does not share of a repository, and so wants removed if the server has it."""

    what: Literal["sessions", "everything"]
    origins: list[Text] = Field(default_factory=list, max_length=100)
    """The stores in which the machine's own records were made."""


class Hello(Request):
    """Opens a sync by naming the repositories that the machine shares."""

    repositories: dict[Repository, Name] = Field(default_factory=dict, max_length=1000)
    """Those that the machine shares, each with a name to show."""
    cursors: dict[Repository, tuple[Name, Number]] = Field(default_factory=dict, max_length=1000)
    """By repository, which feed the machine has read, and how far."""
    with_members: bool = False
    withdrawn: dict[Name, Withdrawal] = Field(default_factory=dict, max_length=2000)
    """By the digest of a repository's name."""


class Welcome(BaseModel):
    """The reply to `Hello`."""

    server: str
    """The origin of its store."""
    version: str
    now: int
    member: str
    members: list[str] | None = None
    latest: dict[str, int]
    """By repository, the number of its latest change."""
    feeds: dict[str, str]
    """By repository, a name that changes when the server may have lost changes."""
    refused: dict[str, str]
    """By repository, why the token cannot have it."""


class Push(Request):
    """Sends a batch of a repository's records to the server."""

    repository: Repository
    pulled: Number
    records: list[dict[str, Any]] = Field(max_length=2 * MAX_RECORDS)
    """Checked one by one, so that a bad one costs only itself."""


class Receipt(BaseModel):
    """The reply to `Push`."""

    refused: dict[str, str]
    """Why each record was refused, by its id."""


class Pull(Request):
    """Asks for a repository's changes after a cursor."""

    repository: Repository
    after: Number
    own_through: Number = 0
    """Up to this number, it also wants what it has sent itself."""


class Parcel(BaseModel):
    """The reply to `Pull`: a batch of records, and the cursor after them."""

    records: list[dict[str, Any]]
    through: int


class Question(Request):
    """Asks for a search of teammates' sessions."""

    repository: Repository
    search: Search


class Said(BaseModel):
    """A search hit in a teammate's session."""

    id: str
    kind: str
    agent: str
    speaker: str
    at: int
    text: str
    score: float


class Answer(BaseModel):
    """The reply to `Question`."""

    hits: list[Said]
