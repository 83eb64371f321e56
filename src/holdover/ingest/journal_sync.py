"""Brings the journal in line with edits of OpenClaw's conversations, whichever process made them."""

from itertools import islice
from pathlib import Path

from holdover.app.wiring import Services
from holdover.editor import revisions
from holdover.editor.folders import AgentFolder, agent_folders
from holdover.editor.revisions import Revision
from holdover.events import DEFAULT_AGENT
from holdover.forgetting import erasure
from holdover.harnesses.openclaw import edits
from holdover.sessions import records
from holdover.sessions.markers import SessionMarkers
from holdover.store.database import fact, set_fact

_FOLLOWED = "edit:"
"""Starts the name of a fact, which is missing or empty unless the journal is as that edit made it."""
_BATCH = 50


def follow(services: Services, state: Path) -> bool:
    """Returns whether there was anything to follow."""
    behind: dict[tuple[AgentFolder, str], list[Revision]] = {}
    made = [(folder, revision) for folder in agent_folders(state) for revision in revisions.of_agent(folder)]
    with services.database.read() as connection:
        for folder, revision in made:
            if bool(fact(connection, _FOLLOWED + revision.edit.edit_id)) == revision.holds:
                continue
            # An edit starts no recording. An earlier one may have taken all that was recorded.
            key = edits.key_of(folder, revision)
            if records.find(connection, key) or SessionMarkers(connection, key, DEFAULT_AGENT).has_gaps:
                behind.setdefault((folder, key), []).append(revision)
    for (folder, key), of_conversation in behind.items():
        _follow(services, folder, key, of_conversation)
    return bool(behind)


def _follow(services: Services, folder: AgentFolder, key: str, behind: list[Revision]) -> None:
    """Erases what was recorded of the changed messages, and reads the conversation again. It is safe to repeat."""
    for revision in behind:
        former = [
            each.event for each in services.journal.scrub(edits.former_events(folder, revision, services.skipped_tools))
        ]
        with services.database.write() as connection:
            if session := records.find(connection, key):
                erasure.retract(connection, session, revision.record_ids, former)
    present = edits.present_events(folder, behind[-1], services.skipped_tools)
    while batch := list(islice(present, _BATCH)):
        scrubbed = services.journal.scrub(event for event in batch if event.session == key)
        with services.database.write() as connection:
            services.journal.record(connection, scrubbed)
    with services.database.write() as connection:
        for revision in behind:
            set_fact(connection, _FOLLOWED + revision.edit.edit_id, "followed" if revision.holds else "")
