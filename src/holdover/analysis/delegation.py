"""Recognises the tool call by which an agent hands work to a sub-agent, and whose result is that sub-agent's report."""

from holdover.analysis.rules import Rule
from holdover.events import ToolCall

DELEGATES = Rule("tool that runs a sub-agent", r"(?i)\A(?:task|agent)\Z", ("Task", "Agent"), ("TaskUpdate", "Bash"))


def report_of(call: ToolCall) -> str:
    """Return what the sub-agent reported, or "" if the call ran none or did not succeed."""
    return call.output if call.outcome == "ok" and DELEGATES.matches(call.name) else ""
