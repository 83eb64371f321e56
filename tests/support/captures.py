"""Reads what real harnesses sent and wrote, as kept in `fixtures/`."""

import json
from pathlib import Path

FIXTURES = Path(__file__).parent.parent / "fixtures"


def rows(name):
    return [json.loads(line) for line in (FIXTURES / name).read_text().splitlines()]


def written(path, found):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in found))
    return path


def story(events):
    """Return what was said and done, with a line for each event."""

    def told(body):
        if body.kind == "tool_call":
            return f"{body.action} {body.command or ' '.join(body.paths) or body.name}: {body.outcome}"
        return f"{body.kind}: {getattr(body, 'text', '')}".removesuffix(": ")

    return [told(event.body) for event in events if event.body.kind in ("prompt", "reply", "tool_call", "plan")]
