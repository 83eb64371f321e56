"""OpenClaw."""

from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness
from holdover.harnesses.openclaw import store, transcript

_DIALECT = lifecycle.Dialect("openclaw", ("SessionStart", "UserPromptSubmit", "Stop"), lambda payload, cwd, skipped: [])

HARNESS = Harness(
    "openclaw",
    _DIALECT.parse,
    lifecycle.reply,
    lifecycle.probe,
    lambda: False,
    lambda launch: (),
    history=store.history,
    recognises=transcript.recognises,
    reader=transcript.TranscriptReader,
    companions=store.companions,
    read_store=transcript.read_store,
)
