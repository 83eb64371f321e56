"""Supports GitHub Copilot CLI: where its settings and sessions are, and what is installed there."""

import os
from collections.abc import Iterator
from pathlib import Path

from holdover import gitdir
from holdover.harnesses import lifecycle
from holdover.harnesses.base import Harness, Obstacle, folder
from holdover.harnesses.copilot_cli import hooks, transcript
from holdover.harnesses.installing import Component, Launch, guides, jsonfile
from holdover.hook.copilot_steering import FILES, HOME_VARIABLE, transcript_of

_HOOKS = "hooks/holdover.json"
_MANAGED = Path("/etc/github-copilot/managed-settings.json")


def _folder() -> Path:
    return folder(HOME_VARIABLE, "~/.copilot")


def _components(launch: Launch) -> list[Component]:
    return [
        jsonfile.hooks(
            _folder() / _HOOKS, launch, hooks.TIMEOUTS, strict=True, before=hooks.BEFORE_SHELL, notice=hooks.progress
        ),
        jsonfile.server(_folder() / "mcp-config.json", launch, strict=True, expands_home=True),
    ]


def _obstacles() -> Iterator[Obstacle]:
    """Yield the settings of the user, the current project and the organisation that switch Holdover's hooks off."""
    own = [_folder() / name for name in ("settings.json", "config.json", _HOOKS)]
    checkout = next(gitdir.checkouts_above(os.getcwd()), None)
    project = Path(checkout.root) if checkout else Path.cwd()
    of_project = [project / ".github" / "copilot" / name for name in ("settings.json", "settings.local.json")]
    for path in own + of_project:
        if jsonfile.readable(path).get("disableAllHooks") is True:
            yield Obstacle(f"disableAllHooks is set in {path}", "Remove it.")
    if jsonfile.readable(_MANAGED).get("allowManagedHooksOnly") is True:
        detail = f"allowManagedHooksOnly is set in {_MANAGED}, so Holdover's hooks do not run"
        yield Obstacle(detail, "Ask your administrator to allow them.")


def _reopen(key: str) -> list[str] | None:
    return ["copilot", f"--resume={key}"] if os.path.isfile(transcript_of(key, os.environ)) else None


HARNESS = Harness(
    name=transcript.NAME,
    parse=hooks.parse,
    reply=hooks.reply,
    probe=lifecycle.probe,
    # Other programs are called `copilot` too, so only the folder tells.
    is_present=lambda: _folder().is_dir(),
    components=_components,
    guides=lambda: [guides.skill(_folder() / "skills")],
    receipt_field=lifecycle.AS_A_NOTICE,
    reopen=_reopen,
    start=lambda prompt: ["copilot", "--interactive", prompt],
    obstacles=_obstacles,
    history=lambda: _folder().glob(FILES),
    recognises=transcript.recognises,
    reader=transcript.TranscriptReader,
    is_steered_unseen=True,
    possible_parents=transcript.possible_parents,
    instruction_files=lambda: [
        [".github/copilot-instructions.md"],
        ["AGENTS.md"],
        ["CLAUDE.md"],
        ["GEMINI.md"],
        [_folder() / "copilot-instructions.md"],
    ],
    session_variable="COPILOT_AGENT_SESSION_ID",
)
