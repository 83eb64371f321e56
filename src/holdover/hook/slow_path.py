"""Runs the unusual paths of a hook: a payload that must be scrubbed first, and a daemon that did not take it."""

import contextlib
import json
import os
import time

from holdover.hook import copilot_steering, error_flags, launch, spool, wire
from holdover.hook.payload import Payload, Rules, read_rules
from holdover.hook.wire import FOLDERS, WAIT, Delivery
from holdover.privacy.decode import UnreadableError, mended

_START_WAIT = 4.6

Attempt = tuple[bytes, bytes] | OSError


def deliver(delivery: Delivery, tried: Attempt | None) -> bytes:
    """Scrub, send or spool the payload, and return what to print.

    `tried` is how sending it as it came ended, if that was tried.
    """
    home = delivery.home
    rules = read_rules(home)
    try:
        payload = _parsed(delivery, rules)
    except UnreadableError as error:
        error_flags.log(home, f"ignored a {delivery.harness} payload: {error}")
        return b""
    if payload.precedes_call:
        return b""  # It is no event, so there is nothing to keep.
    try:
        launch.make_home(home)
        payload.note_private_words(home, delivery.at)
    except OSError as error:
        error_flags.log(home, f"could not write in {home}: {error}")
    try:
        payload.hide_private_turn(home)
    except OSError as error:
        error_flags.log(home, f"could not write in {home}: {error}")
    delivery.payload = payload.scrubbed(home)

    if tried is None:
        delivery.deadline = max(delivery.deadline, time.monotonic() + WAIT / 3)
        tried = _send(delivery)
    if not isinstance(tried, OSError) and tried[0] == wire.OK:
        return tried[1]

    status = b"" if isinstance(tried, OSError) else tried[0]
    problem = _spool(delivery, payload, is_answered=status == wire.ANSWERED)
    if not isinstance(tried, OSError) and status in (wire.FAILED, wire.ANSWERED):
        return tried[1]
    if os.environ.get(wire.PLUGIN) == wire.UNBUILT:
        return b""  # This Python could not run the daemon. The plugin's set-up starts it.
    silent = isinstance(tried, TimeoutError | BlockingIOError)
    if silent:
        error_flags.log(home, "the daemon did not answer in time; the event is in the spool")
    if not payload.starts_session or silent:
        # A daemon that is making way for this version still holds its lock for a moment.
        _wake(home, patience=0 if isinstance(tried, OSError) else WAIT / 2)
    elif answer := _start_and_send(delivery):
        if answer[0] == wire.OK:
            spool.withdraw(home, _spool_name(delivery))
        return answer[1]
    if not payload.starts_session:
        return b""
    notice = error_flags.tell_once(home, problem or error_flags.current(home) or "its daemon is not answering")
    return json.dumps({"systemMessage": notice}).encode() if notice else b""


def leave_marker(delivery: Delivery) -> None:
    """Note that this turn of a session is not recorded, so that no import reads it later. No daemon is started."""
    try:
        payload = _parsed(delivery, read_rules(delivery.home))
    except UnreadableError:
        return  # It names no session.
    if payload.starts_session or payload.opens_turn:
        launch.make_home(delivery.home)
        delivery.payload = payload.as_marker()
        attempt = _send(delivery)
        if isinstance(attempt, OSError) or attempt[0] != wire.OK:
            spool.write(delivery.home, _spool_name(delivery), wire.frame(delivery.head(), delivery.payload))


def _spool_name(delivery: Delivery) -> str:
    return f"{delivery.at:020d}-{delivery.id}"


def _parsed(delivery: Delivery, rules: Rules) -> Payload:
    data = mended(delivery.payload, f"a {delivery.harness} payload", lambda why: error_flags.log(delivery.home, why))
    return Payload(data, rules)


def _send(delivery: Delivery) -> Attempt:
    try:
        return delivery.send()
    except OSError as error:
        return error


def _spool(delivery: Delivery, payload: Payload, *, is_answered: bool) -> str | None:
    """Write the delivery to the spool. Return the problem if that fails."""
    if delivery.harness == copilot_steering.HARNESS and payload.may_follow_private_steering(os.environ):
        return None  # The transcript has the call too, and whoever reads it there knows of the message.
    folders = [entry.partition(b"=")[2] for entry in delivery.environment if entry.startswith(FOLDERS)]
    try:
        if data := payload.for_spool(delivery.home, [os.fsdecode(folder) for folder in folders]):
            head = delivery.head() if is_answered else [*delivery.head(), f"{wire.UNANSWERED}=1".encode()]
            spool.write(delivery.home, _spool_name(delivery), wire.frame(head, data))
        else:
            error_flags.log(
                delivery.home, "config.toml cannot be read, so an event was left to the harness's transcript"
            )
    except OSError as error:
        error_flags.log(delivery.home, f"could not spool an event: {error}")
        return f"it cannot write in {delivery.home} ({error.strerror})"
    return None


def _wake(home: str, patience: float) -> None:
    """Start the daemon, or tell the running one that the spool has something. Wait for neither."""
    if error_flags.failed_just_now(home):
        return
    try:
        if launch.start(home, patience):
            return
    except OSError as error:
        error_flags.log(home, f"could not start the daemon: {error}")
    # No answer is awaited, and a daemon that is not listening yet reads the spool when it does.
    with contextlib.suppress(OSError):
        wire.exchange(wire.SOCKET, [wire.CALL, b"", b"wake"], b"{}", 0)


def _start_and_send(delivery: Delivery) -> tuple[bytes, bytes] | None:
    """Start the daemon and wait a few seconds for its answer, as only a session's start may."""
    delivery.deadline += _START_WAIT - WAIT
    child = None
    while time.monotonic() < delivery.deadline:
        try:
            child = child or launch.start(delivery.home)
        except OSError as error:
            error_flags.log(delivery.home, f"could not start the daemon: {error}")
            return None
        attempt = _send(delivery)
        if not isinstance(attempt, OSError) and attempt[0] != wire.OUTDATED:
            return attempt
        if child and child.poll() is not None:
            return None
        time.sleep(0.01)
    return None
