"""What harnesses call the few fields and hooks that privacy cannot do without.

They are here and not in `harnesses` because the hook must scrub a payload by itself when the daemon is down.
"""

from typing import Any

HOOK = ("hook_event_name", "agent_action_name")
SESSION = ("conversation_id", "session_id", "sessionId", "trajectory_id")
TURN = ("prompt_id", "turn_id", "generation_id", "execution_id")
PROMPT = ("prompt", "user_prompt", "userPrompt")
REPLY = ("last_assistant_message", "prompt_response", "response", "text")
SUMMARY = ("compact_summary", "summary")
RESULTS = ("tool_response", "tool_output", "error", "error_message")

IDS = (*HOOK, *SESSION, *TURN, "agent_id", "cursor_version", "runtime_path", "parent_session_id")
PLACES = ("cwd", "workspace", "transcript_path", "agent_transcript_path")
# Copies of whole files and of the user's address, which the daemon does not read.
BULK = ("originalFile", "structuredPatch", "returnDisplay", "attachments", "user_email")

STARTS = ("SessionStart", "sessionStart")
PROMPTS = ("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt", "pre_user_prompt")
LIFECYCLE = (*STARTS, "SessionEnd", "sessionEnd", "PreCompact", "preCompact", "PostCompact", "PostCompaction")


def flattened(payload: dict[str, Any]) -> dict[str, Any]:
    """With the fields above where the others have them, for Cursor and Windsurf. Doing it twice changes nothing."""
    flat = dict(payload)
    if isinstance(roots := flat.pop("workspace_roots", None), list) and roots:
        flat["workspace"] = roots[0]
    if flat.get("hook_event_name") in ("afterFileEdit", "afterShellExecution") and "tool_input" not in flat:
        flat["tool_input"] = {name: flat.pop(name) for name in ("file_path", "edits", "command") if name in flat}
        flat["tool_output"] = flat.pop("output", None)
    if isinstance(info := flat.pop("tool_info", None), dict):
        arguments = {"command" if name == "command_line" else name: value for name, value in info.items()}
        for name in ("user_prompt", "response", "cwd", "mcp_result"):
            if name in arguments:
                flat["tool_response" if name == "mcp_result" else name] = arguments.pop(name)
        flat["tool_input"] = arguments
    return flat


def without_hook_context(prompt: str) -> str:
    """Gemini CLI puts what hooks printed in front of the user's words."""
    while prompt.startswith("<hook_context>") and "</hook_context>" in prompt:
        prompt = prompt.partition("</hook_context>")[2].lstrip()
    return prompt
