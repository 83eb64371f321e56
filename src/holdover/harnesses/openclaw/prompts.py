"""Tells what a person wrote from what OpenClaw adds to it, or sends in their name.

The plugin is installed with these patterns, so they are written in what Python and JavaScript both read alike.
"""

import re

from holdover.events import Prompt

# Around a person's words: events, the sender and the chat, the time, notes about attachments, and `/steer`.
ENVELOPE = (
    r"^(?:\s*(?:System(?: \(untrusted\))?: \[\d{4}-[^\n]*(?:\nSystem(?: \(untrusted\))?:[^\n]*)*"
    r"|[^\n]{1,200}(?:\(untrusted[^\n)]{0,80}\):|⟦openclaw:ctx⟧)\n(?:```json\n[\s\S]*?\n```|[^\n]+(?:\n[^\n]+)*)"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>[\s\S]*?<<<END_OPENCLAW_INTERNAL_CONTEXT>>>"
    r"|/(?:steer|tell):?\s"
    r"|\[media attached[^\n]*|\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\]))+"
    r"|\n(?:Untrusted context \(metadata, |Context: ⟦openclaw:ctx⟧|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>)[\s\S]*"
)
# OpenClaw's own upkeep, of which the whole turn is left out.
ROUTINE = (
    r"^(?:\[OpenClaw heartbeat|Read HEARTBEAT\.md if it exists|Follow the heartbeat monitor scratch"
    r"|Pre-compaction memory flush|A new session was started via /new or /reset|\[OpenClaw session (?:new|reset)\])"
)
# What the agent does in answer to one of these is work, but nobody asked for it.
RELAYED = (
    r"^(?:\[Inter-session message\]|\[System Message\]|Continue the OpenClaw runtime event\.|OpenClaw runtime context"
    r"|\[Subagent Context\] Your prior run)"
)
COMMAND = (
    r"^/(?:activation|allowlist|approve|commands|compact|config|context|debug|elevated|exec|fast|help|mcp|models?|new"
    r"|plugins|queue|reasoning|reset|restart|status|stop|subagents|think|tools|tts|usage|verbose|whoami)(?:[\s:]|$)"
)

_NOT_SAID = re.compile("|".join((ROUTINE, RELAYED, COMMAND)))
_SUBAGENT = "[Subagent Context]"


def unwrapped(text: str) -> str:
    """Return a message without the envelope that OpenClaw puts around it."""
    return re.sub(ENVELOPE, "", text).strip()


def is_routine(text: str) -> bool:
    """Return whether a message is OpenClaw's own upkeep, such as a heartbeat."""
    return re.match(ROUTINE, unwrapped(text)) is not None


def is_for_subagent(text: str) -> bool:
    return unwrapped(text).startswith(_SUBAGENT)


def prompt_from(text: str) -> Prompt | None:
    """Return the prompt in a text, or None if it asks for nothing.

    A hook's text and the transcript's give the same prompt.
    """
    text = unwrapped(text)
    if not text or _NOT_SAID.match(text):
        return None
    if text.startswith(_SUBAGENT):
        task = re.search(r"(?ms)^\[Subagent Task\]:?(.*)", text)
        text = task[1].removesuffix("Begin. Execute the assigned task to completion.").strip() if task else text
        # Nobody typed it. A typed prompt would end the stretch that hides a private turn's sub-agent.
        return Prompt(text, "queued", own_words=False)
    return Prompt(text, own_words=not text.startswith("[cron:"))


def spoken(reply: str) -> str:
    """Return a reply without the words by which the agent tells OpenClaw to send nothing, or where to send it."""
    reply = re.sub(r"\[\[\s*reply_to[^\]\n]{0,200}\]\]", "", reply).strip()
    return "" if reply in ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP") else reply
