"""The `import` command, which reads transcripts, conversations, exports and other programs' databases."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Container, Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from holdover.app.wiring import Services
from holdover.archive import export
from holdover.cli import digesting
from holdover.cli.access import opened, tell
from holdover.cli.digesting import Digest
from holdover.compat.claude_mem import database_import
from holdover.daemon import job_handlers
from holdover.daemon.service import Daemon
from holdover.errors import HoldoverError
from holdover.harnesses import conversation
from holdover.harnesses.base import Harness
from holdover.harnesses.registry import HARNESSES, writer_of
from holdover.ingest import catch_up
from holdover.learning import distiller
from holdover.search import indexing
from holdover.sessions import records
from holdover.sessions.journal import INDEX
from holdover.sessions.transcripts import Reading, read_events
from holdover.store import jobs
from holdover.store.import_priority import giving_way
from holdover.store.memories import COMMIT, MEMORY_FILE
from holdover.text.words import counted

_WORTH_READING = re.compile(
    r"(?:\.jsonl(?:\.gz|\.zst)?|\.db|\.sqlite|/session-[^/]*\.json|/session/[^/]+/ses_[^/]*\.json)$", re.IGNORECASE
)
_SNIFFED_ROWS = 50
_LATEST_FILES = 20
_BYTES_FOR_TWO_PROCESSES = 3 << 20
_HISTORY_NOUNS = {
    COMMIT: ("new commit", "new commits"),
    MEMORY_FILE: ("new part of a memory file", "new parts of memory files"),
}


def import_(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Transcripts, conversations, exports, a claude-mem database, or folders. Default: the harnesses' own."
        ),
    ] = None,
) -> None:
    """Read past sessions. A second run adds only what is new."""
    paths = [path.expanduser() for path in paths or ()]
    if missing := [path for path in paths if not path.exists()]:
        raise HoldoverError(f"{missing[0]} does not exist. Nothing was imported.")
    if special := [path for path in paths if not (path.is_file() or path.is_dir())]:
        raise HoldoverError(f"{special[0]} is not a file or a folder. Save it to a file first.")
    kept = [file for harness in HARNESSES.values() for file in harness.history()] if not paths else []
    read_files(
        [*kept, *(file for path in paths for file in _files_in(path))], {path for path in paths if path.is_file()}
    )


def read_files(found: Iterable[Path], named: Container[Path] = ()) -> None:
    """Import the files and print what was added.

    An unknown format is a failure only in a file that the user `named`.
    """
    files = _in_order(found, named)
    if not files:
        tell("No transcripts found.")
        return
    total, failed, skipped = Reading(), 0, 0
    columns = TextColumn("Importing"), BarColumn(), DownloadColumn()
    live = sys.stderr.isatty()
    with (
        opened() as services,
        giving_way(services.database) as queue,
        Progress(*columns, console=Console(stderr=True), transient=True, disable=not live) as progress,
    ):
        # What waits in the spool may say that a part of these transcripts is to be left out.
        Daemon(services).drain()
        began, sizes = services.clock(), [file.stat().st_size for file in files if file.exists()]
        task, done = progress.add_task("", total=sum(sizes)), 0

        def show_progress(within_file: int) -> None:
            progress.update(task, completed=done + within_file)

        with _digesting(services, sizes, began, queue) as digest:
            for number, file in enumerate(files, 1):
                if not live:
                    tell(f"[{number}/{len(files)}] {file}")
                try:
                    read = _read(services, file, show_progress)
                    _finish_file(services, read, digest)
                    total.add(read)
                    done += file.stat().st_size
                except (HoldoverError, OSError) as error:
                    tell(f"Skipped: {error}")
                    skipped += 1
                    # A folder may well hold other programs' files.
                    failed += file in named or (isinstance(error, OSError) and file.exists())
        history = _read_history(services, total.sessions)
        _index(services)
        digesting.distiller_for_import(services, began).catch_up()
    notes = [counted(total.memories, "new memory", "new memories")] if total.memories else []
    notes += [counted(count, f"new {noun}") for noun, count in total.collab_records.items() if count]
    notes += [counted(count, *_HISTORY_NOUNS[kind]) for kind, count in history.items() if count]
    if total.broken:
        notes.append(f"{counted(total.broken, 'broken line')} skipped")
    if total.switched_off:
        notes.append(f"{counted(total.switched_off, 'event')} left out, in projects that are off")
    print(
        "; ".join(
            [f"Imported {counted(total.added, 'new event')} from {counted(len(files) - skipped, 'file')}", *notes]
        )
    )
    if failed:
        raise typer.Exit(1)


def _read_history(services: Services, imported: Container[int]) -> Counter[str]:
    """Read the history of every project that has sessions, and count what is new by kind.

    It comes after the transcripts, which say who made a commit, and which turns were private.
    """
    with services.database.read() as connection:
        sessions = records.latest_first(connection) if services.history.kinds else []
    changed = {session.project_id for session in sessions if session.id in imported}
    added = Counter[str]()
    for project_id in sorted({session.project_id for session in sessions if session.project_id}):
        added.update(services.history.read(project_id, thoroughly=project_id in changed))
    return added


def _index(services: Services) -> None:
    """Index what was imported now, so that the daemon does not have to."""
    indexing.catch_up(services.database)
    with services.database.write() as connection:
        if not indexing.backlog(connection):
            jobs.cancel(connection, INDEX, "")


def _in_order(found: Iterable[Path], named: Container[Path]) -> list[Path]:
    """Return the files in the order to read them: those that were named, and then the others by depth.

    A deeper file may be a sub-agent's. At each depth the latest few lead, so that today's work is soon of use.
    """
    files = list(dict.fromkeys(found))
    latest = set(sorted(filter(Path.exists, files), key=lambda file: file.stat().st_mtime)[-_LATEST_FILES:])
    others = (file for file in files if file not in named)
    return [
        *(file for file in files if file in named),
        *sorted(others, key=lambda file: (len(file.parts), file not in latest, str(file))),
    ]


def _digesting(services: Services, sizes: list[int], began: int, queue: int | None) -> AbstractContextManager[Digest]:
    """Choose where sessions are digested. A second process repays its start only with several large files."""
    if queue is not None and (os.cpu_count() or 1) > 1 and sum(sizes[1:]) > _BYTES_FOR_TWO_PROCESSES:
        return digesting.in_second_process(services.home, began, queue)
    return nullcontext(digesting.in_this_process(services, began))


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return [file for file in path.rglob("*") if _WORTH_READING.search(str(file.absolute())) and file.is_file()]


def _read(services: Services, file: Path, progress: Callable[[int], None]) -> Reading:
    stores = (harness.read_store(file, services.skipped_tools) for harness in HARNESSES.values())
    events = next((store for store in stores if store is not None), None)
    if events is not None:
        return read_events(services.database, services.journal, events)
    if database_import.is_sqlite(file):
        return database_import.read(file, services.database, services.journal, services.skipped_tools)
    return _read_lines(services, file, progress)


def _read_lines(services: Services, file: Path, progress: Callable[[int], None]) -> Reading:
    """Import a JSON Lines file, telling its format from its first rows."""
    reading = Reading()
    with catch_up.open_lines(services, file) as lines:
        lines.quiet = True
        first = next(filter(None, (_format_of(file, row) for row in islice(lines.objects(), _SNIFFED_ROWS))), None)
        if first is None and lines.offset + lines.broken > 0:
            why = (
                f" It must be JSON Lines, with one object on each line ({lines.first_problem})." if lines.broken else ""
            )
            raise HoldoverError(f"{file} is not a transcript, a conversation or an export that Holdover knows.{why}")
        if first is None:
            tell(f"{file} is empty.")
        if first == conversation.NAME:
            # Its rows are known by their place, so one that was left out now would double the later ones next time.
            lines.require_utf8()
    if isinstance(first, Harness):
        for part in first.companions(file):
            reading.add(
                catch_up.read_transcript(services, first, part, progress=progress if part == file else lambda _: None)
            )
    elif first == conversation.NAME:
        reading = catch_up.read_conversation(services, file, progress)
    elif first:
        with catch_up.open_lines(services, file) as lines:
            reading = export.read_export(services.database, services.journal, lines, progress)
    return reading


def _finish_file(services: Services, reading: Reading, digest: Digest) -> None:
    """Update the checkpoints, memories and index for the sessions that a file added to."""
    with services.database.write() as connection:
        for session_id in reading.sessions:
            # No hook will say that the last turn of a transcript is over.
            if (session := records.by_id(connection, session_id)) and not session.stopped_at:
                distiller.note_stop(connection, session, session.active_at or 0)
        distiller.close_quiet(connection, services.clock() - job_handlers.quiet_time(services))
    digest(reading.sessions)
    indexing.catch_up(services.database)


def _format_of(file: Path, row: dict[str, object]) -> Harness | str | None:
    """Return the harness, or the name of the other format, that a file's row belongs to, or None."""
    if conversation.recognises(row):
        return conversation.NAME
    return "export" if export.is_export(row) else writer_of(file, row)
