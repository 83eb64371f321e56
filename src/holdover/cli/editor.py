"""The `editor` commands, which list OpenClaw's sessions and edit their messages."""

import logging
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from holdover.app import settings
from holdover.app.home import Home
from holdover.app.wiring import editor_state
from holdover.cli import editor_output
from holdover.cli.access import AsJson, opened, print_json, tell
from holdover.daemon import control, job_handlers
from holdover.daemon.tcp import listen
from holdover.editor import diagnostics, records, sessions, surgery, views
from holdover.editor.folders import MAIN
from holdover.editor.history import Edit
from holdover.editor.operations import Editor, Intent, Repaired
from holdover.editor.surgery import Cascade, Position, Role
from holdover.errors import HoldoverError, NotFoundError
from holdover.privacy.decode import decode_text
from holdover.privacy.scrub import valid_text
from holdover.store import migrate

log = logging.getLogger(__name__)

app = typer.Typer(no_args_is_help=True, help="Read and correct OpenClaw's conversations.")

DEFAULT_PORT = 37778

_SESSION = "A key from `list`. `main` is short for `agent:main:main`."
StateDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The folder that holds agents/. Default: OpenClaw's own.")
]
Ref = Annotated[str, typer.Argument(metavar="SESSION", help=_SESSION)]
AnyRef = Annotated[str | None, typer.Argument(metavar="[SESSION]", help="Default: all.")]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="A message's id, from `show`.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would change, and change nothing.")]
Expect = Annotated[str | None, typer.Option(metavar="SESSION_ID", help="Fail unless this is the session's id.")]
Reason = Annotated[str | None, typer.Option(help="For the history.")]


@app.command("list")
def list_(
    channel: Annotated[str, typer.Option(help="Only those with this in their key or channel.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="At most this many.")] = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """List sessions, the latest first."""
    editor = _editor(state_dir)
    listing = editor.catalogue.listing(channel, limit)
    if as_json:
        print_json(list(map(asdict, listing.sessions)))
    elif listing.sessions:
        editor_output.sessions(listing.sessions)
    else:
        tell(f"No sessions{f' of {channel!r}' if channel else ''} in {editor.state}.")
    editor_output.warn(listing.warnings)


@app.command()
def show(
    session: Ref,
    last: Annotated[int | None, typer.Option(min=1, help="Only the last so many messages.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long messages.")] = False,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Show a session's messages and summaries, with their ids."""
    editor = _editor(state_dir)
    found = views.conversation(editor.session(_key(editor, session)), summaries=True)
    messages = found.messages[-last:] if last else found.messages
    if as_json:
        print_json(asdict(found) | {"messages": list(map(asdict, messages))})
    else:
        editor_output.messages(found, messages, full=full)
    editor_output.warn(found.warnings)


@app.command()
def insert(
    session: Ref,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="`-` reads it from stdin.")],
    role: Annotated[Role, typer.Option(help="Who is to have said it.")] = "user",
    before: Annotated[str | None, typer.Option(metavar="ID", help="Before this message.")] = None,
    after: Annotated[str | None, typer.Option(metavar="ID", help="After this message.")] = None,
    start: Annotated[bool, typer.Option("--start", help="Before the first message.")] = False,
    dry_run: DryRun = False,
    expect: Expect = None,
    reason: Reason = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Insert a message, by default at the end."""
    asked: dict[Position, bool] = {"before": before is not None, "after": after is not None, "start": start}
    position, *others = [name for name, is_given in asked.items() if is_given] or ["end"]
    if others:
        raise HoldoverError("give only one of --before, --after and --start")
    editor, intent = _editor(state_dir), _intent(dry_run, expect, reason)
    made = editor.insert(_key(editor, session), role, _text(text), position, before or after, intent)
    _report(editor, made, intent, as_json)


@app.command()
def edit(
    session: Ref,
    record_id: RecordId,
    text: Annotated[str | None, typer.Argument(help="`-` reads it from stdin. Without it, $EDITOR opens.")] = None,
    dry_run: DryRun = False,
    expect: Expect = None,
    reason: Reason = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Replace the text of a message or a summary."""
    editor = _editor(state_dir)
    key = _key(editor, session)
    if text is None:
        current = editor.session(key)
        branch = sessions.transcript(current).branch
        text = _reworded(records.text_of(branch[surgery.place_of(branch, record_id, records.SUMMARIES)]))
        expect = expect or current.id
    else:
        text = _text(text)
    intent = _intent(dry_run, expect, reason)
    _report(editor, editor.edit(key, record_id, text, intent), intent, as_json)


@app.command()
def delete(
    session: Ref,
    record_id: RecordId,
    cascade: Annotated[Cascade, typer.Option(help="Whether the rest of its turn goes with it.")] = "dependent",
    dry_run: DryRun = False,
    expect: Expect = None,
    reason: Reason = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Delete a message, and what follows it up to the next user message."""
    editor, intent = _editor(state_dir), _intent(dry_run, expect, reason)
    _report(editor, editor.delete(_key(editor, session), record_id, cascade, intent), intent, as_json)


@app.command()
def history(session: Ref, state_dir: StateDir = None, as_json: AsJson = False) -> None:
    """Show a session's edits and what each changed, the oldest first."""
    editor = _editor(state_dir)
    made = views.edits(editor.session(_key(editor, session)))
    if as_json:
        print_json([each.model_dump(mode="json") | {"status": status} for each, status in made])
    elif made:
        editor_output.history(made)
    else:
        tell("The session has not been edited.")


@app.command()
def undo(
    session: Ref,
    edit_id: Annotated[str | None, typer.Argument(metavar="[EDIT]", help="From `history`. Default: the last.")] = None,
    dry_run: DryRun = False,
    expect: Expect = None,
    reason: Reason = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Take an edit back. What has been said since stays."""
    editor, intent = _editor(state_dir), _intent(dry_run, expect, reason)
    _report(editor, editor.undo(_key(editor, session), edit_id, intent), intent, as_json)


@app.command()
def check(session: AnyRef = None, state_dir: StateDir = None, as_json: AsJson = False) -> None:
    """Look for what makes OpenClaw lose history or a provider refuse it. Exits 1 if it finds any."""
    editor = _editor(state_dir)
    findings = diagnostics.check(editor.state, session and _key(editor, session))
    if as_json:
        print_json(list(map(asdict, findings)))
    else:
        editor_output.findings(findings)
    if any(finding.is_fault for finding in findings):
        tell("`holdover editor repair` mends what it can, in a fork.")
        raise typer.Exit(1)


@app.command()
def repair(
    session: AnyRef = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="FILE", help="A transcript in the sessions folder to go back to.")
    ] = None,
    dry_run: DryRun = False,
    reason: Reason = None,
    state_dir: StateDir = None,
    as_json: AsJson = False,
) -> None:
    """Mend what `check` finds."""
    if source is not None and session is None:
        raise HoldoverError("--from: name the session that is to have that transcript")
    editor, intent = _editor(state_dir), _intent(dry_run, None, reason)
    if session is None:
        done = editor.repair_all(intent)
    else:
        made = editor.repair(_key(editor, session), source, intent)
        done = Repaired({}, [made] if made else [], [])
    if as_json:
        edits = [each.model_dump(mode="json") for each in done.edits]
        print_json(
            {"indexes": {str(path): keys for path, keys in done.indexes.items()}, "edits": edits, "dry_run": dry_run}
        )
    else:
        editor_output.repaired(done, dry_run=dry_run)
    if done.edits and not dry_run:
        _follow(editor)
    if done.failures:
        raise HoldoverError("not all could be repaired.\n" + "\n".join(map(editor_output.harmless, done.failures)))


@app.command()
def serve(
    state_dir: StateDir = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = DEFAULT_PORT,
    public: Annotated[
        bool, typer.Option("--public", help="Let anyone who reaches the port read and edit, with no token.")
    ] = False,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="With --public. Default: 0.0.0.0.")] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --public, a domain name that it is reached by.")
    ] = None,
) -> None:
    """Serve the /v1 routes alone, with no daemon and no database."""
    from holdover.api import serving, standalone
    from holdover.api.bodies import Limits
    from holdover.api.editor import EditorContext

    if not public and (allow_host or host not in (None, standalone.LOOPBACK)):
        raise HoldoverError("that would let other machines read and edit every session. Add --public to do it.")
    chosen = _settings()
    limits = Limits(chosen.limits.request_bytes, chosen.limits.json_depth)
    editor = _editor(state_dir)
    with listen(host or ("0.0.0.0" if public else standalone.LOOPBACK), port) as listening:
        address, port = listening.getsockname()[:2]
        tell(f"Serving the sessions in {editor.state}{', to anyone' if public else ''}")
        print(f"http://{f'[{address}]' if ':' in address else address}:{port}", flush=True)
        editing = EditorContext(lambda: editor, lambda: _tell_daemon(editor))
        names = tuple(allow_host or ()) if public else None
        routes = standalone.make_app(editing, limits, names, trust_local_users=chosen.auth.trust_local_users)
        serving.serve(routes, listening)


def _settings() -> settings.Settings:
    return settings.load(Home.from_environment().config)[0]


def _editor(state_dir: Path | None) -> Editor:
    editor = Editor(state_dir.expanduser() if state_dir else editor_state(_settings()), os.environ)
    if not (editor.state / "agents").is_dir():
        raise NotFoundError(f"{editor.state} holds no agents/ folder. Name OpenClaw's state folder with --state-dir.")
    return editor


def _key(editor: Editor, given: str) -> str:
    """Return the full key of a session, which may be given without its `agent:main:` prefix."""
    try:
        return editor.session(given).ref
    except NotFoundError as unknown:
        try:
            return editor.session(f"agent:{MAIN}:{given}").ref
        except NotFoundError:
            raise unknown from None


def _intent(dry_run: bool, expect: str | None, reason: str | None) -> Intent:
    return Intent(expect, os.environ.get("USER") or os.environ.get("LOGNAME"), reason, dry_run)


def _text(given: str) -> str:
    return valid_text(decode_text(sys.stdin.buffer.read(), "stdin").removesuffix("\n") if given == "-" else given)


def _reworded(text: str) -> str:
    """Open the text in the user's editor, and return what they save."""
    if not sys.stdin.isatty():
        raise HoldoverError("give the new text, or `-` to read it from stdin")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "message.txt")
        path.write_text(f"{text}\n", "utf-8")
        program = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
        failed = subprocess.run([*program, path]).returncode
        reworded = decode_text(path.read_bytes(), "what the editor saved").removesuffix("\n")
    if failed or reworded == text:
        raise HoldoverError("the text was left as it is")
    return reworded


def _report(editor: Editor, made: Edit, intent: Intent, as_json: bool) -> None:
    if as_json:
        print_json(made.model_dump(mode="json") | {"dry_run": intent.dry_run})
    else:
        editor_output.edit(made, dry_run=intent.dry_run)
    editor_output.warn(made.warnings)
    if not intent.dry_run:
        _follow(editor)


def _follow(editor: Editor) -> None:
    """Bring Holdover's memory in line with an edit. The editor also works without a home, and makes none."""
    try:
        if migrate.revision_of(Home.from_environment().database):
            with opened() as services:
                job_handlers.follow_now(services, editor.state)
    except HoldoverError as error:
        tell(f"The edit is made, but Holdover's memory has not followed it yet: {error}")


def _tell_daemon(editor: Editor) -> None:
    try:
        control.call(Home.from_environment(), "edited", {"state": str(editor.state)}, seconds=2)
    except (HoldoverError, OSError) as error:
        log.debug("no daemon to tell of the edit: %s", error)
