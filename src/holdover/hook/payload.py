"""Scrubs a payload inside the hook."""

import contextlib
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from holdover.hook import copilot_steering, error_flags, names
from holdover.hook.wire import PRIVATE_TURNS
from holdover.privacy import switched
from holdover.privacy.decode import MAX_DEPTH, decode_object, decode_text
from holdover.privacy.off_files import WITHHELD_AS_OFF, touches_project_that_is_off
from holdover.privacy.private_words import PrivateWordFiles, spans_in
from holdover.privacy.projects import ProjectRules
from holdover.privacy.scrub import TOOL_BYTES, Scrubber, valid_text
from holdover.privacy.tags import is_wholly_private

CONFIG = "config.toml"
# Added to a payload for the daemon: why its content is missing, and that a private span was removed.
HIDDEN = "holdover_hidden"
HAD_PRIVATE = "holdover_had_private"

_LIFECYCLE_FIELDS = ("source", "reason", "trigger")
# The harness's own words, which the daemon needs as they are.
_FIXED_FIELDS = (*names.IDS, *names.PLACES, *_LIFECYCLE_FIELDS, "tool_name", "tool_use_id", "agent_type", HIDDEN)


class Rules(NamedTuple):
    """The few settings that the hook needs when it cannot ask the daemon."""

    projects: ProjectRules | None
    """None where the settings may switch a project off, but cannot be read."""
    tool_bytes: int = TOOL_BYTES
    json_depth: int = MAX_DEPTH


def read_rules(home: str) -> Rules:
    """Read those settings from `config.toml` and the environment."""
    text = ""
    try:
        sections: dict[str, Any] = {}
        if os.path.exists(path := os.path.join(home, CONFIG)):
            import tomllib

            text = "projects"
            with open(path, "rb") as file:
                text = decode_text(file.read(), CONFIG)
            sections = tomllib.loads(text)

        def setting(section: str, key: str, default: Any) -> Any:
            if (value := os.environ.get(f"HOLDOVER_{section}__{key}".upper())) is not None:
                return json.loads(value) if isinstance(default, list) else value
            given = sections.get(section, {}).items()
            return next((v for k, v in given if k.lower().replace("_", "") == key.replace("_", "")), default)

        off, on = setting("projects", "off", []), setting("projects", "on", [])
        if not (isinstance(off, list) and isinstance(on, list)):
            raise TypeError("projects.off and projects.on must be lists")
        opt_in = str(setting("projects", "opt_in", False)).lower() not in ("false", "0", "no", "off")
        return Rules(
            ProjectRules(tuple(map(str, off)), tuple(map(str, on)), opt_in, switched=switched.read(home)),
            max(int(setting("limits", "tool_output_bytes", TOOL_BYTES)), 256),
            int(setting("limits", "json_depth", MAX_DEPTH)),
        )
    except (OSError, ValueError, TypeError, AttributeError) as error:
        error_flags.log(home, f"the settings cannot be read: {error}")
        guarded = "projects" in text or any(name.startswith("HOLDOVER_PROJECTS") for name in os.environ)
        return Rules(None if guarded else ProjectRules())


class Payload:
    """A parsed payload, which its methods scrub in place."""

    def __init__(self, data: bytes, rules: Rules) -> None:
        self._fields = names.flattened(decode_object(data, rules.json_depth))
        self._rules = rules
        self._event = self._text(*names.HOOK)
        self._session = self._text(*names.SESSION)
        self.starts_session = self._event in names.STARTS
        self.opens_turn = self._event in names.PROMPTS
        self.precedes_call = self._event in names.BEFORE_CALLS

    def note_private_words(self, home: str, at: int) -> None:
        """Have the unusual words of its private spans redacted in the rest of the session."""
        files = PrivateWordFiles(home)
        if self.starts_session and self._text("source") == "fork":
            files.inherit(self._session, None)
        spans = spans_in(self._text(*names.PROMPT), typed=True) + spans_in(_without_bulk(self._fields), typed=False)
        files.add(self._session, map(valid_text, spans), at)

    def as_marker(self) -> bytes:
        """Return the payload without its content, as for a project that is off."""
        return json.dumps(
            {name: self._text(name) for name in names.IDS if name in self._fields} | {HIDDEN: "off"}
        ).encode()

    def hide_private_turn(self, home: str) -> None:
        """Drop the content of a wholly private prompt and of all that follows it, until the user's next turn.

        Flag files carry that from one hook to the next, so it holds whether or not the daemon is up.
        """
        turn, subagent = self._text(*names.TURN), self._text("agent_id")
        flag = _flag(home, "t", self._session)
        prompt = self._text(*names.PROMPT)
        if self._event in names.PROMPTS and is_wholly_private(prompt):
            self._hide("private")
            _set(flag, turn)
            _set(_flag(home, "s", self._session))
        elif subagent and os.path.exists(_flag(home, "t", subagent)):
            self._hide("private")
        elif os.path.exists(flag):
            with open(flag, encoding="utf-8") as file:
                same_turn = bool(turn) and file.read() == turn
            if self._event in names.PROMPTS and not same_turn and not prompt.startswith("<task-notification"):
                with contextlib.suppress(FileNotFoundError):  # A parallel hook was first.
                    os.unlink(flag)
            else:
                self._hide("private")
                if subagent:
                    _set(_flag(home, "t", subagent))

    def may_follow_private_steering(self, environment: Mapping[str, str]) -> bool:
        """Return whether this payload of Copilot CLI's may repeat or act on private text that no hook has seen."""
        if self._event not in copilot_steering.HOOKS_AFTER_STEERING:
            return False
        transcript = self._text("transcript_path") or copilot_steering.transcript_of(self._session, environment)
        return copilot_steering.has_private_message(transcript)

    def scrubbed(self, home: str) -> bytes:
        """Return the payload without private spans and secrets, and with long tool output cut."""
        fields = _without_bulk(self._fields)
        tool, scrubber = Scrubber(self._rules.tool_bytes), Scrubber()
        arguments = fields.pop("tool_input", None)
        results = {name: _without_bulk(fields.pop(name)) for name in names.RESULTS if name in fields}
        kept = {name: self._text(name) for name in names.IDS + names.PLACES if fields.pop(name, None) is not None}
        self._fields = scrubber.json(fields) | kept
        for name, result in (results or {"tool_response": None}).items():
            self._fields["tool_input"], output = tool.tool(arguments, result)
            is_withheld = isinstance(result, dict) and isinstance(output, str)
            self._fields[name] = tool.json(_outcome(result)) | {"content": output} if is_withheld else output
        if tool.saw_private or scrubber.saw_private:
            self._fields[HAD_PRIVATE] = True
            try:
                _set(_flag(home, "s", self._session))
            except OSError as error:
                error_flags.log(home, f"could not flag a session as holding private text: {error}")
        return self._dump()

    def for_spool(self, home: str, folders: list[str]) -> bytes | None:
        """Return what may be written to disk before the daemon has judged it, or None if that cannot be known."""
        if self._rules.projects is None:
            return None
        folders = [*folders, self._text("cwd"), self._text("workspace")]
        if not all(map(self._rules.projects.records, list(filter(None, folders)) or [""])):
            _set(_flag(home, "s", self._session))
            return self.as_marker()
        fields, cwd = self._fields, self._text("cwd", "workspace") or folders[0]
        results = [fields[name] for name in names.RESULTS if name in fields]
        if touches_project_that_is_off(self._rules.projects, cwd, fields.get("tool_input"), results):
            _set(_flag(home, "s", self._session))
            fields = {name: value for name, value in fields.items() if name in _FIXED_FIELDS}
            fields |= {"tool_input": {}, "tool_response": WITHHELD_AS_OFF, HAD_PRIVATE: True}
        dropped = ["tool_calls"]
        # A summary retells the conversation without its tags. The compaction's own sub-agent reports it too.
        if has_hidden := os.path.exists(_flag(home, "s", self._session)):
            dropped += names.SUMMARY
        if self._event == "SubagentStop":
            has_transcript = os.path.exists(self._text("agent_transcript_path"))
            if not fields.get("agent_type") or (has_hidden and not has_transcript):
                dropped.append("last_assistant_message")
        words = PrivateWordFiles(home).words(self._session, folder=cwd)
        self._fields = {
            name: value if name in _FIXED_FIELDS else words.redact_json(value, names=False)
            for name, value in fields.items()
            if name not in dropped
        }
        return self._dump()

    def _hide(self, reason: str) -> None:
        """Drop everything but the ids and places, and say why for the daemon."""
        lifecycle = self._event in names.LIFECYCLE
        kept = names.IDS + names.PLACES + (_LIFECYCLE_FIELDS if lifecycle else ())
        self._fields = {name: self._fields[name] for name in kept if name in self._fields}
        if not lifecycle:
            self._fields[HIDDEN] = reason

    def _text(self, *choices: str) -> str:
        values = (self._fields.get(name) for name in choices)
        return next((valid_text(value) for value in values if isinstance(value, str) and value), "")

    def _dump(self) -> bytes:
        return json.dumps(self._fields, ensure_ascii=False).encode()


def _without_bulk(value: Any) -> Any:
    return {name: item for name, item in value.items() if name not in names.BULK} if isinstance(value, dict) else value


def _outcome(result: Any) -> Any:
    """Return the fields of a tool's result that say how it ended."""
    if not isinstance(result, dict):
        return result if isinstance(result, int) or (isinstance(result, str) and len(result) < 20) else None
    return {name: _outcome(item) for name, item in result.items() if name in names.OUTCOME}


def _flag(home: str, kind: str, key: str) -> str:
    """Return a flag file's path.

    Kind `t` says that a session or sub-agent is in a private turn, and `s` that a session has held private text.
    """
    return os.path.join(home, PRIVATE_TURNS, f"{kind}-{key.encode()[:100].hex()}")


def _set(flag: str, content: str = "") -> None:
    os.makedirs(os.path.dirname(flag), 0o700, exist_ok=True)
    with open(flag, "w", encoding="utf-8") as file:
        file.write(content)
