"""Answers the hook before a shell command, which stops a forbidden one once. The call itself is never recorded."""

import logging
from collections.abc import Sequence

from holdover.analysis.prompts.bans import MAY_FORBID
from holdover.app.wiring import Services
from holdover.events import Event, Prompt, SessionStarted
from holdover.handover import frame, receipts, stops
from holdover.handover.stops import Prohibition
from holdover.harnesses.base import PendingCall
from holdover.hook import watchlists
from holdover.ingest import catch_up
from holdover.ingest.delivery import Answer, Delivery
from holdover.sessions import delivered, records, warnings
from holdover.sessions.markers import SessionMarkers
from holdover.sessions.records import Session

log = logging.getLogger(__name__)


def reason_to_stop(services: Services, delivery: Delivery, call: PendingCall) -> Answer:
    """Return why the call must not run, and note the stop. Return an empty answer to leave the call alone."""
    if delivery.is_handed_nothing or not (call.command and services.journal.projects.records(call.cwd)):
        return Answer()
    with services.database.read() as connection:
        session = records.find(connection, call.session)
        if session is None or _is_hidden(SessionMarkers(connection, session.key, session.agent)):
            return Answer()
    workspaces = services.journal.workspaces
    prohibitions = renew_watchlist(services, session)
    branch = workspaces.locate(call.cwd).branch if any(each.ban.branches for each in prohibitions) else ""
    if not stops.broken(prohibitions, call.command, branch):
        return Answer()
    # Only the transcript may tell of a compaction, or of the user's leave in the middle of a turn.
    catch_up.read_in_time(services, [session], delivery.deadline, before_call=True)
    with services.database.read() as connection:
        if _is_hidden(SessionMarkers(connection, session.key, session.agent)):
            return Answer()
        session = records.by_id(connection, session.id) or session
        broken = stops.broken(stops.in_force(connection, session), call.command, branch)
        binding = list(stops.binding(connection, session, broken))
        occasion = delivered.Occasion(delivered.STOP, frame.MAX_BYTES, delivered.last_erasure(connection))
    return _stop_once(services, delivery, session, binding, occasion) if binding else Answer()


def renew_watchlist(services: Services, session: Session) -> list[Prohibition]:
    """Write the words that the session's hook has to ask about, and return the prohibitions that they come from."""
    is_on = services.settings.hooks.stop_forbidden_commands and services.policy.enabled
    with services.database.read() as connection:
        prohibitions = stops.in_force(connection, session) if is_on else []
    try:
        watchlists.write(services.home.path, session.key, {each.ban.keyword for each in prohibitions})
        with services.database.read() as connection:
            now = records.intact(connection, session)
        if now is None or now.prompts != session.prompts:
            watchlists.drop(services.home.path, session.key)  # A prompt has come meanwhile, or a forgetting.
    except OSError as error:
        log.warning("could not write a session's watchlist: %s", error.strerror)
    return prohibitions


def renew_after_turn(services: Services, session_id: int) -> None:
    """Renew a session's watchlist if it has one, since its transcript may have told of more that the user said."""
    with services.database.read() as connection:
        session = records.by_id(connection, session_id)
    if session and watchlists.read(services.home.path, session.key) is not None:
        renew_watchlist(services, session)


def drop_outdated_watchlist(services: Services, session: Session, event: Event) -> None:
    """Delete the session's watchlist if, at this event, a ban may be in force that the list lacks."""
    if not isinstance(event.body, Prompt | SessionStarted):
        return
    if (listed := watchlists.read(services.home.path, session.key)) is None:
        return
    if isinstance(event.body, Prompt) and not MAY_FORBID.matches(event.body.text):
        with services.database.read() as connection:
            if all(each.ban.keyword in listed for each in stops.lasting(connection, session)):
                return
    try:
        watchlists.drop(services.home.path, session.key)
    except OSError as error:
        log.warning("could not delete a session's watchlist: %s", error.strerror)


def _is_hidden(markers: SessionMarkers) -> bool:
    """Return whether what the user has said last is unknown, and so may have asked for the command."""
    return markers.is_bypassed or markers.hides(records.END)


def _stop_once(
    services: Services,
    delivery: Delivery,
    session: Session,
    binding: Sequence[Prohibition],
    occasion: delivered.Occasion,
) -> Answer:
    """Use up the one stop of each prohibition, all at once so that the repeated call meets none."""
    with services.database.write() as connection:
        if not delivery.is_awaited() or records.intact(connection, session) is None:
            return Answer()
        new = warnings.claim(connection, session, (each.key for each in binding))
        if not new:
            return Answer()
        reason = stops.reason([each for each in binding if each.key in new])
        delivered.keep_copy(connection, session, occasion, reason, services.clock())
    return Answer(reason.render(), (receipts.deed_of_stop(reason),))
