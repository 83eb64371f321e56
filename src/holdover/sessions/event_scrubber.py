"""Applies the privacy rules to an event. The journal does this to everything, whatever the hook has done already."""

from collections.abc import Callable
from dataclasses import replace

from holdover.events import (
    Body,
    Compaction,
    Event,
    Hidden,
    Note,
    Plan,
    Prompt,
    Reply,
    SessionStarted,
    Subagent,
    ToolCall,
)
from holdover.privacy.files import WITHHELD, is_secret_file
from holdover.privacy.off_files import WITHHELD_AS_OFF, touches_project_that_is_off
from holdover.privacy.private_words import PrivateWordFiles, PrivateWords, spans_in
from holdover.privacy.projects import ProjectRules
from holdover.privacy.scrub import Scrubber, valid_text
from holdover.privacy.tags import is_wholly_private


def scrub(event: Event, tool_bytes: int, rules: ProjectRules, word_files: PrivateWordFiles) -> Event | None:
    """Return the event as it may be kept, or None if nothing is left. A wholly private prompt becomes `Hidden`."""
    body = event.body
    if isinstance(body, Prompt) and body.via in ("typed", "queued") and is_wholly_private(valid_text(body.text)):
        _note_private_words(event, word_files)
        return replace(event, body=Hidden("private"))
    if isinstance(body, ToolCall) and _is_from_project_that_is_off(event, body, rules):
        # The call keeps its id, so that no later source brings it back, and a summary may retell what it read.
        return replace(event, body=ToolCall(body.name, output=WITHHELD_AS_OFF), had_private=True)
    scrubber = Scrubber(tool_bytes) if isinstance(body, ToolCall) else Scrubber()
    body = _scrub_body(body, scrubber)
    if scrubber.saw_private:
        _note_private_words(event, word_files)
    _inherit_private_words(event, word_files)
    # A row from before the span stays as its hook reported it, or the two would not be known as one event.
    position = event.position or event.at if event.row or event.id else None
    if words := word_files.words(event.session, position, event.setting.folder or event.cwd):
        body = _without_words(body, words)
    if isinstance(body, Prompt | Reply | Note) and not body.text:
        return None
    return replace(event, body=body, had_private=event.had_private or scrubber.saw_private)


def _is_from_project_that_is_off(event: Event, call: ToolCall, rules: ProjectRules) -> bool:
    return touches_project_that_is_off(rules, event.cwd, call.arguments, call.output, call.paths)


def _note_private_words(event: Event, word_files: PrivateWordFiles) -> None:
    body = event.body
    texts = [getattr(body, name, "") for name in ("text", "document", "arguments", "output")]
    spans = spans_in(texts, typed=isinstance(body, Prompt))
    word_files.add(event.session, map(valid_text, spans), event.position or event.at)


def _inherit_private_words(event: Event, word_files: PrivateWordFiles) -> None:
    if parent := event.setting.forked_from or event.setting.parent:
        word_files.inherit(event.session, parent)
    elif isinstance(event.body, SessionStarted) and event.body.source == "fork" and event.id is None:
        word_files.inherit(event.session, None)


def _scrub_body(body: Body, scrubber: Scrubber) -> Body:
    if not isinstance(body, ToolCall):
        return _with_texts_changed(body, scrubber.text)
    arguments, output = scrubber.tool(body.arguments, body.output)
    if any(map(is_secret_file, body.paths)):
        arguments, output = {}, WITHHELD
    paths = tuple(map(scrubber.text, body.paths))
    return replace(body, name=scrubber.text(body.name), paths=paths, arguments=arguments, output=output)


def _without_words(body: Body, words: PrivateWords) -> Body:
    if not isinstance(body, ToolCall):
        return _with_texts_changed(body, words.redact)
    arguments = words.redact_json(body.arguments, names=False)
    return replace(
        body, paths=tuple(map(words.redact, body.paths)), arguments=arguments, output=words.redact(body.output)
    )


def _with_texts_changed(body: Body, text: Callable[[str], str]) -> Body:
    match body:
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
