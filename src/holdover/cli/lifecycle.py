"""The commands that run and inspect the daemon: `status`, `start`, `stop`, `serve` and `hook`."""

import json
import os
from contextlib import closing
from typing import Annotated

import typer

from holdover.app import settings
from holdover.app.home import Home
from holdover.cli import team
from holdover.cli.access import AsJson, print_json
from holdover.daemon import control
from holdover.daemon import status as daemon_status
from holdover.errors import HoldoverError
from holdover.hook import client, error_flags, launch, spool
from holdover.store import migrate
from holdover.store.schema import REVISION
from holdover.team import sync_status
from holdover.text.words import counted
from holdover.usage.scores import STARTS, share_used


def status(as_json: AsJson = False) -> None:
    """Show whether the daemon is running, and how much work is pending."""
    home = Home.from_environment()
    health = control.health(home)
    process = None if health else control.process(home)
    problems = (
        health["problems"] if health else [error_flags.current(str(home)), process and "the daemon does not answer"]
    )
    # The spool is counted first, since recording it makes jobs.
    spooled, work = len(spool.listing(str(home))), daemon_status.NO_WORK
    try:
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
    if use := work.get("use"):
        for start, means in use["starts"].items():
            print(f"{STARTS[start]}: {_use_line(means)}")
    if with_team := work.get("team"):
        print("\n".join(team.lines(with_team)))
    for problem in filter(None, problems):
        print(f"Problem: {problem}")


def _use_line(means: dict[str, float]) -> str:
    line = "{starts:,}; each had to fetch {novel_context_count:.1f} things in its first {calls:.0f} tool calls"
    line += ", and read {rereads:.1f} files again"
    used = share_used(means)
    return line.format(**means) + ("" if used is None else f"; {used:.0%} of what was handed over was used")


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


def start() -> None:
    """Start the daemon in the background. The first hook does this too."""
    health = control.start(Home.from_environment())
    print(f"Running, pid {health['pid']}, at {health['url']}")


def stop() -> None:
    """Stop the daemon. The next hook starts it again."""
    print("Stopped" if control.stop(Home.from_environment()) else "Not running")


def serve(
    host: Annotated[
        str | None, typer.Option(metavar="ADDR", help="The address to listen on. Any but loopback implies --team.")
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = None,
    team: Annotated[
        bool, typer.Option("--team", help="Serve other machines: demand tokens, and leave this one's files alone.")
    ] = False,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A domain name by which a team server is reached.")
    ] = None,
    allow_plain_http: Annotated[
        bool, typer.Option("--allow-plain-http", help="Take tokens from other machines without TLS.")
    ] = False,
) -> None:
    """Run the daemon in the foreground, or a team server."""
    from holdover.daemon import server

    # As variables, they still hold when the settings are read again.
    given = {
        "DAEMON__HOST": host,
        "DAEMON__PORT": port,
        "SERVER__TEAM": team or None,
        "SERVER__NAMES": json.dumps(allow_host) if allow_host else None,
        "SERVER__ALLOW_PLAIN_HTTP": allow_plain_http or None,
    }
    os.environ.update({f"HOLDOVER_{name}": str(value) for name, value in given.items() if value is not None})
    home = Home.from_environment()
    home.create()
    lock = launch.take_lock(str(home), patience=0.5)
    if lock is None:
        raise HoldoverError(f"a daemon is already running for {home}. `holdover stop` stops it.")
    server.serve(home, lock, foreground=True, exact_port=port is not None)
    os._exit(0)  # Its threads are blocked in accept().


def hook(harness: Annotated[str, typer.Argument(help="The harness that sent it, such as claude-code.")]) -> None:
    """Record the hook payload on stdin, and print the harness's reply. Always exits 0."""
    client.main(harness)
