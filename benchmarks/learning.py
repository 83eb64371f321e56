"""Replays transcripts in order of time, and prints what was learned and what would have been handed over, to be read.

The transcripts in one folder count as one project, wherever their sessions ran.
"""

import argparse
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from trial import Trial, trial

from holdover.analysis.commands.result import call_of
from holdover.analysis.prompts import directives
from holdover.app.home import Home
from holdover.app.wiring import Services, wire
from holdover.events import Event, Prompt, Setting
from holdover.learning import distiller
from holdover.sessions import delivered, projects, records
from holdover.store import memories, schema
from holdover.text.quoting import clip


def recorded(home: Trial, path: Path) -> Iterator[list[Event]]:
    home.run("import", path)
    with closing(wire(Home(home.folder / ".holdover")).database) as database, database.read() as connection:
        for session in records.latest_first(connection):
            found = records.read_events(connection, session)
            yield [replace(event, setting=Setting(folder=session.folder)) for event in found]


def replay(services: Services, project: str, events: list[Event]) -> None:
    for event in events:
        with services.database.write() as connection:
            (session,) = services.journal.record(connection, services.journal.scrub([event])).sessions.values()
            records.change(connection, session, project_id=projects.ensure_named(connection, project))
        call, prompt = call_of(event), event.body if isinstance(event.body, Prompt) else None
        with services.database.write() as connection:
            handovers = replace(services.handovers(connection), at=event.at)
            if call and call.failed and call.command and (hint := handovers.at_failure(session, call)).memories:
                print(
                    f"HINT for {clip(call.result.line, 200)}",
                    *hint.text.split("\n")[2:-1],
                    sep="\n    ",
                )
                delivered.note(connection, session, hint.memories, "injected")
            if prompt and prompt.via == "typed" and (known := handovers.at_prompt(session, prompt.text)).memories:
                print(f"ENTITY for {clip(prompt.text, 200)}", *known.text.split("\n")[2:-1], sep="\n    ")
                delivered.note(connection, session, known.memories, "injected")
        for each in directives.heard([], prompt, session.key, event.at) if prompt else ():
            print(f"INSTRUCTION for the session: {each.text}" + f" (about: {clip(each.about, 80)})" * bool(each.about))
        if prompt or (call and call.command):
            services.distiller.catch_up()
    with services.database.write() as connection:
        distiller.close_quiet(connection, services.clock())
    services.distiller.catch_up()


def main(paths: list[Path], kinds: list[str]) -> None:
    sessions = []
    for path in paths:
        with trial(EMBEDDINGS__ENABLED="false") as home:
            sessions += [(path.parent.name, events) for events in recorded(home, path) if events]
    with trial() as home:
        services = wire(Home(home.folder / "replay"))
        for project, events in sorted(sessions, key=lambda each: each[1][0].at):
            print(f"== {project} {events[0].session}")
            replay(services, project, events)
        with services.database.read() as connection:
            for memory in memories.where(connection, schema.memories.c.kind.in_(kinds)):
                label = f"{memory.source_type}, {memory.type}" + ", superseded" * bool(memory.superseded_by)
                print(f"{memory.kind.upper()} {memory.alias} ({label}):", memory.content.replace("\n", "\n    "))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="transcripts")
    parser.add_argument("--kinds", nargs="+", default=["memory"], choices=["memory", "observation", "summary"])
    main(**vars(parser.parse_args()))
