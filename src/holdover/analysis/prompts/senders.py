"""Recognises, by its words alone, a whole prompt that a harness or another agent sent in the user's place."""

from holdover.analysis.rules import Rule

AGENT_MESSAGE = Rule(
    "message of another agent",
    r"\A(?:Another Claude session sent a message[^\n:]{0,40}:[ \t]*\n"
    r"|(?:[^\n]{0,80} sent a message[^\n]{0,40}:\n)?"
    r"<(?:(?:agent|teammate|cross-session|peer|subagent)[-_]message|subagent_notification)[\s>]"
    r"|\[(?:Subagent hand-back|Inter-session message|Subagent Context)\]"
    r"|The coordinator sent a message while you were working:)",
    ('<agent-message from="a1">Done.</agent-message>', "Another Claude session sent a message:\nDone."),
    ("Another Claude session sent a message: what does that mean?", "Render <agent-message> in bold"),
)
OBSERVER = Rule(
    "feed of claude-mem's observer",
    r"(?m)^[ \t]{0,8}<observed_from_primary_session>\s*<(?:user_request|what_happened)>"
    r"|\A(?:You are (?:a )?Claude-Mem\b|Hello memory agent\b|(?:--- MODE SWITCH: )?PROGRESS SUMMARY\b)",
    ("<observed_from_primary_session>\n  <what_happened>Read</what_happened>",),
    ("Why is <observed_from_primary_session> in my history?",),
)
APPROVAL_REVIEW = Rule(
    "request to Codex's approval reviewer",
    r"\AThe following is the Codex agent history\b",
    ("The following is the Codex agent history whose request action you are assessing.",),
    ("Show the Codex agent history",),
)
BOOKKEEPING = (
    Rule(
        "record of a background task",
        r'\A\{\s*"(?:task_id|task_type|agent_id|tool_use_id)"\s*:(?s:.*)\}\Z',
        ('{"task_id":"b1","description":"Run the tests","task_type":"local_bash"}',),
        ('{"task_id":"b1"} is what the API returns, why?', '{"name":"shop"}'),
    ),
    Rule(
        "notification",
        r"\A(?:<[a-z]{2,20}-notification>|\[Cross-session idle notice\]|\[SYSTEM NOTIFICATION)",
        ("<agent-notification>\n<agent-id>a1</agent-id>",),
        ("Send a notification",),
    ),
    Rule(
        "status line of the harness",
        r"\A(?:Your claude\.ai usage limit has reset\b|Your response above was stopped by\b|Tool loaded\.\Z"
        r"|Unknown (?:skill|slash command|command): \S+\Z|\[Image: (?:source:|original \d)[^\n]*\]\Z)",
        ("Unknown skill: commit",),
        ("Unknown skill: commit is what I get",),
    ),
    Rule(
        "stock reason for a rejection",
        r"\AThe user (?:wants to clarify these questions|has indicated they have provided enough answers"
        r"|declined to answer|(?:doesn't|does not) want to (?:proceed with this tool use|take this action))",
        ("The user wants to clarify these questions.\n    This means they may have more to say.",),
        ("The user wants a wish list.",),
    ),
)
"""What the harness writes for itself. It says nothing about the work, so it is not kept."""

HARNESS_MESSAGE = Rule(
    "message of the harness",
    r"\A(?:Base directory for this skill:|Operation stopped by hook:|\[cron:|<scheduled-task[\s>]|<<autonomous-loop)",
    ("[cron:7 nightly] Check the backups.",),
    ("Add a cron job.",),
)
APP_PREAMBLE = Rule(
    "preamble of an app that people type into",
    r"\A<system_instruction>",
    ("<system_instruction>\nYou run inside a workspace manager.\n</system_instruction>\nFix the cart.",),
    ("Fix the cart.",),
)
