"""The `message` commands, which send, list and read messages."""

from typing import Annotated

import typer

from holdover.access import agents
from holdover.access.grants import ANY
from holdover.cli.access import AsJson, print_json, tell
from holdover.cli.collab import Project, acting, group, running, text_of
from holdover.collab import messages
from holdover.collab.actors import USER
from holdover.collab.messages import Message
from holdover.errors import HoldoverError
from holdover.memory.format import quoted
from holdover.privacy.scrub import valid_text
from holdover.text.quoting import age, clip

message = group("Send a message to an agent, or list messages.", otherwise="send")

Limit = Annotated[int, typer.Option(min=1, max=1_000_000, help="At most this many.")]


@message.command()
def send(
    words: Annotated[list[str], typer.Argument(metavar="[TO] TEXT", help="TEXT is - to read it from stdin.")],
    to: Annotated[str, typer.Option(metavar="NAME", help="An agent, a harness, user or any.", show_default=ANY)] = "",
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Leave a message. It arrives with the addressee's next prompt, session start or checkpoint."""
    if not to and len(words) > 1:
        to, *words = words
    text = text_of(words)
    with acting(project, writes=True) as (connection, actor):
        if not to and text in (ANY, USER, *actor.harnesses, *agents.known(connection)):
            raise HoldoverError(f"the message has no text. Run `holdover message {text} TEXT`.")
        sent = messages.send(connection, actor, valid_text(to) or ANY, text)
    if as_json:
        print_json(sent.shown())
    else:
        print(f"Left {sent.alias} for {'the first agent to come' if sent.recipient == ANY else sent.recipient}")


@message.command("list")
def listing(project: Project = None, limit: Limit = 20, as_json: AsJson = False) -> None:
    """List the latest messages, and who has read them."""
    with acting(project) as (connection, actor):
        found = messages.listing(connection, actor, limit)
    _print(found[::-1], actor.at, "There are no messages. `holdover message TO TEXT` leaves one.", as_json)


@message.command()
def read(project: Project = None, limit: Limit = 20, as_json: AsJson = False) -> None:
    """Print the messages that wait for you, and mark them as read."""
    with running(project) as request, request.services.database.write() as connection:
        found = messages.take(connection, actor := request.reading(connection), limit)
    _print(found, actor.at, "No message is waiting for you.", as_json, with_state=False)


def _print(found: list[Message], at: int, otherwise: str, as_json: bool, *, with_state: bool = True) -> None:
    if as_json:
        print_json([each.shown() for each in found])
        return
    for each in found:
        state = ""
        if with_state:
            state = f", read by {each.read_by}" if each.read_at else ", waiting"
        about = f"From {each.signature} to {each.recipient}, {age(at - each.created_at)}{state}"
        print("\n    ".join([f"[{each.alias}] {clip(about, 300)}", *quoted(each.content)]))
    if not found:
        tell(otherwise)
