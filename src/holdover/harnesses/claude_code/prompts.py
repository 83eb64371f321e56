"""Tells what a person typed from what Claude Code sends in their name."""

import re
from dataclasses import replace

from holdover.analysis.prompts import senders
from holdover.events import Prompt, Sender

_SYNTHETIC = re.compile(
    r"<(?:task-notification|local-command-|bash-(?:input|stdout|stderr)|system-reminder|user-prompt-submit-hook"
    r"|teammate-message|channel |tick>|user-memory-input)|\[Request interrupted by user|Caveat: The messages below"
    r"|\w{0,20} ?hook (?:feedback|blocking error):|This session is being continued from a previous conversation"
)
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_LOCAL_COMMAND = re.compile(
    r"/(?:add-dir|agents|bashes|bug|clear|compact|config|context|copy|cost|doctor|effort|exit|export|fast|feedback|help"
    r"|hooks|ide|login|logout|mcp|memory|model|output-style|permissions|plugins?|quit|release-notes|rename|resume"
    r"|rewind|sandbox|skills|stats|status|tasks|theme|todos|upgrade|usage|vim)(?:\s|$)"
)
# Sent in the user's name when they approve a plan and clear the context.
_APPROVED_PLAN = "Implement the following plan:"
_CHANNEL = re.compile(r"(?:A message arrived [^\n]{0,120}\n)?(<channel [^<>]{0,1000}>)")
# A channel may also bring a webhook's events or other agents' messages. A chat names its sender or its app.
_CHAT = re.compile(
    r"""(?i) (?:user|user_id|username|sender)="|source="[^"]{0,80}"""
    r"(?:telegram|discord|imessage|slack|whatsapp|signal|matrix|sms|chat|wechat|feishu)"
)
_NOT_A_CHAT = re.compile(r'(?i)source="[^"]{0,80}(?:webhook|alert|github|gitlab|sentry|agent|peer|broker|\bci\b)')
_RESUMED = "Continue from where you left off."
_OBSERVER_FOLDER = "/observer-sessions"
_SENDERS: dict[str, Sender] = dict.fromkeys(("system", "loop_wakeup", "schedule_wakeup", "poll_event"), "harness")


def prompt_from(text: str) -> Prompt | None:
    """Return the prompt in a text, or None if it is only Claude Code's bookkeeping.

    A hook's text and the transcript's give the same prompt.
    """
    for tag in _ADDED_TAGS:
        text = _without(tag, text)
    text = text.strip()
    if text.startswith(("<command-name>", "<command-message>")):
        text = f"{_inside('command-name', text)} {_inside('command-args', text)}".strip()
    if not text or _SYNTHETIC.match(text) or _LOCAL_COMMAND.match(text):
        return None
    return message_from(text) or Prompt(text, own_words=not text.startswith(_APPROVED_PLAN))


def message_from(text: str) -> Prompt | None:
    """Return the prompt in a channel's or another agent's message, without the lines that introduce and close it."""
    text = without_reminders(text).strip()
    if channel := _CHANNEL.match(text):
        is_person = _CHAT.search(channel[1]) and not _NOT_A_CHAT.search(channel[1])
        return Prompt(_element_from(text, channel.start(1)), sender="app" if is_person else "harness")
    if senders.AGENT_MESSAGE.matches(text):
        rest = text if text.startswith("<") else text.partition("\n")[2]
        return Prompt(_element_from(rest, 0) if rest.startswith("<") else text, sender="agent")
    return None


def _element_from(text: str, start: int) -> str:
    """Return the text from the element that opens at `start` to the last closing tag of its name."""
    name = text[start + 1 : start + 60].replace(">", " ").replace("\n", " ").partition(" ")[0]
    inside, closing, _ = text[start:].rpartition(f"</{name}>")
    return inside + closing if closing else text[start:]


def wake_up_from(text: str) -> Prompt | None:
    """Return the prompt in a text that Claude Code is known to have sent itself, or None if it asks for nothing."""
    prompt = prompt_from(text)
    return Prompt(prompt.text, sender="harness") if prompt and prompt.text != _RESUMED else None


def sender_of(entrypoint: str, source: str, flag: str | None = None) -> Sender:
    """Return who sent a prompt, by how Claude Code was started, the prompt's source and the flag for a person."""
    if source in _SENDERS:
        return _SENDERS[source]
    is_sdk = entrypoint.startswith("sdk") or source == "sdk"
    if flag == "1" or source == "user":
        return "app" if is_sdk else "user"
    if entrypoint == "sdk-cli" or "action" in entrypoint:
        return "script"
    if entrypoint == "mcp":
        return "agent"
    return "program" if flag == "0" or entrypoint.startswith("sdk") or (is_sdk and not entrypoint) else "user"


def is_observers_folder(folder: str) -> bool:
    """Return whether claude-mem runs its observer in this folder. Older versions ran it in the project's."""
    return folder.endswith(_OBSERVER_FOLDER) and "claude-mem" in folder


def with_sender(prompt: Prompt, sender: Sender) -> Prompt:
    """Return the prompt as that sender's, unless its own text has shown whose it is."""
    return replace(prompt, sender=sender) if prompt.sender == "user" else prompt


def without_reminders(text: str) -> str:
    return _without("system-reminder", text)


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _without(tag: str, text: str) -> str:
    first, *spans = text.split(f"<{tag}>")
    closing = f"</{tag}>"
    return first + "".join(span.partition(closing)[2] if closing in span else f"<{tag}>{span}" for span in spans)
