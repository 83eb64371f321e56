"""A home and its export that the first release wrote (schema 0010), with four learned rules.

One session states the rules. Then the first was forgotten, the second pinned and the third superseded.
"""

import gzip
from pathlib import Path

from holdover.archive import export
from holdover.archive.rebuild import rebuild
from holdover.sessions.lines import Lines
from holdover.store import memories

FIXTURES = Path(__file__).parent.parent / "fixtures" / "learned-rules"
FORGOTTEN = "Never add dependencies without a review."
PINNED = "Always write descriptive commit summaries."
SUPERSEDED = "Remember that the nightly deployment copies the libraries."
UNTOUCHED = "Always retry flaky queries."
EXPECTED = [(UNTOUCHED, "current"), (PINNED, "pinned"), (SUPERSEDED, "superseded")]


def rules(rig):
    """Return each learned rule with its state."""
    with rig.services.database.read() as connection:
        learned = [memory for memory in memories.where(connection) if memory.source_type == memories.SIGNAL]
    return sorted(
        (rule.content, "superseded" if rule.superseded_by else "pinned" if rule.pinned else "current")
        for rule in learned
    )


def import_and_rebuild(rig):
    path = rig.folder / "export.jsonl"
    path.write_bytes(gzip.decompress((FIXTURES / "0010.jsonl.gz").read_bytes()))
    export.read_export(rig.services.database, rig.services.journal, Lines(path), lambda _: None)
    rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
