"""Finds in a tool's result what a sub-agent reported, or what the user answered through an app's own tool."""

import json
from collections.abc import Iterator

from holdover.analysis.rules import Rule
from holdover.events import ToolCall

DELEGATES = Rule(
    "runs or awaits a sub-agent",
    r"(?i)^(?:task|agent|taskoutput|wait_agent|(?:delegate_to|invoke|run)_?(?:sub)?agent|codebase_investigator)$",
    ("Task", "wait_agent", "runSubagent"),
    ("TaskCreate", "spawn_agent"),
)
ONLY_LAUNCHED = Rule(
    "only says that it has started",
    r'^Async agent launched|"status": ?"async_launched"',
    ("Async agent launched successfully.",),
    ("The agent launched the server.",),
)

ASKS_USER = Rule(
    "asks the user through an MCP server",
    r"(?i)\w[_./:-](?:ask[_-]?(?:the[_-]?)?(?:user|human)(?:[_-]?questions?)?|ask[_-]?follow[_-]?up[_-]?question"
    r"|(?:request|get)[_-]?(?:user|human)[_-]?(?:input|feedback))$",
    ("mcp__studio__AskUserQuestion", "mcp_studio_ask_human", "studio_request_user_input"),
    ("AskUserQuestion", "ask_user", "request_user_input", "mcp__docs__ask_question"),
)

# In a structured result, a shorter string is a status or an id.
_LEAST_CHARS = 80
_QUESTION_FIELDS = ("question", "prompt", "message")


def report_in(call: ToolCall) -> str:
    """Return the words of the sub-agent that this call ran, or an empty string."""
    if call.outcome != "ok" or not DELEGATES.matches(call.name) or ONLY_LAUNCHED.matches(call.output[:400]):
        return ""
    if not call.output.startswith("{"):
        return call.output
    try:
        return "\n\n".join(_long_strings(json.loads(call.output)))
    except (ValueError, RecursionError):
        return ""  # It was cut when it was stored.


def relays_answer(call: ToolCall) -> bool:
    """Return whether the call's result claims to be an answer of the user's. Only the server vouches for that."""
    return call.outcome == "ok" and bool(call.output) and ASKS_USER.matches(call.name)


def questions_in(call: ToolCall) -> list[str]:
    """Return what a call of an app's question tool asked."""
    several = call.arguments.get("questions")
    found = []
    for each in several if isinstance(several, list) else [call.arguments]:
        texts = [each.get(name) for name in _QUESTION_FIELDS] if isinstance(each, dict) else [each]
        found += [text for text in texts if isinstance(text, str) and text][:1]
    return found


def _long_strings(value: object) -> Iterator[str]:
    if isinstance(value, str) and len(value) >= _LEAST_CHARS:
        yield value
    elif isinstance(value, dict):
        for name, inner in value.items():
            if name != "prompt":
                yield from _long_strings(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _long_strings(inner)
