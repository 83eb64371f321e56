"""Notes when a session worked without being recorded, so that its commits and memory files are not read later."""

from sqlalchemy import Connection

from holdover.events import Event
from holdover.sessions import history_markers, records
from holdover.workspace import Workspaces


def note(connection: Connection, workspaces: Workspaces, event: Event) -> None:
    """Lengthen the unrecorded stretch that a hook's event belongs to.

    A hook that is disabled does not say where it ran. Its stretch then holds in every repository, for that turn alone.
    """
    session = records.find(connection, event.session, event.agent)
    folder = event.cwd or event.setting.folder or (session.folder if session else "")
    key = history_markers.key_of(workspaces.locate(folder)) if folder else history_markers.ANY_REPOSITORY
    history_markers.note_unrecorded(connection, key, f"{event.session}\0{event.turn or ''}", event.at)
