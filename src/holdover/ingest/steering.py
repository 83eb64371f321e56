"""Keeps out what follows a private message that the user typed into a running turn, where no hook tells of one.

The transcript is read before a call is recorded. If it tells of the message only later, the call is erased then.
"""

from dataclasses import replace

from holdover.app.wiring import Services
from holdover.events import Event, Hidden
from holdover.ingest import catch_up
from holdover.ingest.delivery import Delivery
from holdover.sessions import records
from holdover.sessions.markers import SessionMarkers


def hidden_if_private(services: Services, delivery: Delivery, events: list[Event]) -> list[Event]:
    """Read the session's transcript, and return the events without content if the turn has become private."""
    first = events[0]
    with services.database.read() as connection:
        session = records.find(connection, first.session, first.agent)
    if session is None:
        return events
    catch_up.read_in_time(services, [session], delivery.deadline)
    with services.database.read() as connection:
        stretch = SessionMarkers(connection, session.key, session.agent).private_stretch(first.at)
    return [replace(first, body=Hidden("private"), ref=None)] if stretch else events
