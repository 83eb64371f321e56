"""The `status` command."""

from contextlib import closing

from holdover.app import settings
from holdover.app.home import Home
from holdover.cli import team, terminal
from holdover.cli.access import AsJson, print_json
from holdover.daemon import control
from holdover.daemon import status as daemon_status
from holdover.errors import HoldoverError
from holdover.hook import error_flags, spool
from holdover.store import migrate
from holdover.store.schema import REVISION
from holdover.team import sync_status
from holdover.text.words import counted


def status(as_json: AsJson = False) -> None:
    """Show whether the daemon is running, and how much work is pending."""
    home, command = Home.from_environment(), terminal.forwarded()
    health = command.calls["health"]({}) if command else control.health(home)
    process = None if health else control.process(home)
    problems = (
        health["problems"] if health else [error_flags.current(str(home)), process and "the daemon does not answer"]
    )
    # The spool is counted first, since recording it makes jobs.
    spooled, work = len(spool.listing(str(home))), daemon_status.NO_WORK
    try:
        if command:
            work = command.calls["status"]({})
        else:
            work = control.call(home, "status") if health else _work_in_store(home)
    except (HoldoverError, OSError) as error:
        problems.append(str(error))
    problems += sync_status.problems(work.get("team"))
    found = {
        "running": bool(health or process),
        "pid": health["pid"] if health else process and process.pid,
        "url": health["url"] if health else None,
        **work,
        "pending": spooled + work["pending"],
        "version": health and health["version"],
        "home": str(home),
        "problems": list(filter(None, problems)),
    }
    if as_json:
        print_json(found)
        return
    print(
        f"Running, pid {found['pid']}, at {found['url']}" if health else "Not answering" if process else "Not running"
    )
    print(f"Home: {home}\nPending: {found['pending']}")
    if embeddings := work["embeddings"]:
        state = f"keywords only, since {embeddings['problem']}" if embeddings["problem"] else embeddings["model"]
        print(
            f"Search: {state}"
            + (f"; {embeddings['waiting']:,} waiting to be embedded" if embeddings["waiting"] else "")
        )
    model = work.get("model")
    print(f"Model: {_model_line(model)}" if model else "Model: none; learning is by rules")
    if with_team := work.get("team"):
        print("\n".join(team.lines(with_team)))
    for problem in filter(None, problems):
        print(f"Problem: {problem}")


def _model_line(model: daemon_status.Model) -> str:
    line = "{provider}/{name}, {tokens_today:,} of {daily_tokens:,} tokens today".format(**model)
    line += f" in {counted(model['calls_today'], 'call')}"
    if model["capped"]:
        line += "; the cap is reached"
    return f"{line}; the last call failed: {model['problem']}" if model["problem"] else line


def _work_in_store(home: Home) -> daemon_status.Status:
    found = migrate.revision_of(home.database)
    migrate.refuse_newer(home.database, found)
    if found != REVISION:
        return daemon_status.NO_WORK
    with closing(migrate.connect(home.database)) as database, database.read() as connection:
        return daemon_status.of(connection, home, settings.load(home.config)[0])
