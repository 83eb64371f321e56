"""Applies the privacy rules to an event. The journal does this to everything, whatever the hook has done already."""

from dataclasses import replace

from holdover.events import Body, Compaction, Event, Hidden, Note, Plan, Prompt, Reply, Subagent, ToolCall
from holdover.privacy.files import WITHHELD, is_secret_file
from holdover.privacy.scrub import Scrubber, valid_text
from holdover.privacy.tags import is_wholly_private


def scrub(event: Event, tool_bytes: int) -> Event | None:
    """None if nothing is left of it. A wholly private prompt comes back as `Hidden`."""
    body = event.body
    if isinstance(body, Prompt) and body.via in ("typed", "queued") and is_wholly_private(valid_text(body.text)):
        return replace(event, body=Hidden("private"))
    scrubber = Scrubber(tool_bytes) if isinstance(body, ToolCall) else Scrubber()
    body = _scrub_body(body, scrubber)
    if isinstance(body, Prompt | Reply | Note) and not body.text:
        return None
    return replace(event, body=body, had_private=event.had_private or scrubber.saw_private)


def _scrub_body(body: Body, scrubber: Scrubber) -> Body:
    text = scrubber.text
    match body:
        case ToolCall():
            arguments, output = scrubber.tool(body.arguments, body.output)
            if any(map(is_secret_file, body.paths)):
                arguments, output = {}, WITHHELD
            paths = tuple(map(text, body.paths))
            return replace(body, name=text(body.name), paths=paths, arguments=arguments, output=output)
        case Prompt():
            return replace(body, text=text(body.text).strip(), about=text(body.about), speaker=text(body.speaker))
        case Plan():
            steps = tuple(replace(step, text=text(step.text)) for step in body.steps)
            return replace(body, steps=steps, document=text(body.document))
        case Reply():
            return replace(body, text=text(body.text).strip(), speaker=text(body.speaker))
        case Note() | Compaction() | Subagent():
            return replace(body, text=text(body.text).strip())
    return body
