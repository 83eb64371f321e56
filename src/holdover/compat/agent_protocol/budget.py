"""Fits the reply of `session_start` into its budget. Pure."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from holdover.errors import HoldoverError

# The first has the first call on the room.
PRIORITY = (
    *("constraints", "pendingMessages", "recoveryBrief", "pinned", "activeTasks", "importantFacts", "guidance"),
    *("documents", "recentSessions", "tasksAutoCompleted", "tasksSuggestedDone", "changesSinceLastSession"),
    *("availableDocuments", "recentAgents", "vaults"),
)
OF_MEMORIES = ("constraints", "importantFacts", "pinned", "recentSessions")
_CONTEXT = ("recentSessions", "importantFacts", "activeTasks", "constraints", "pinned")
_SINGLE = ("recoveryBrief", "guidance", "changesSinceLastSession")

Sections = Mapping[str, Sequence[Any]]
"""By name, each with its best item first. One that is a single value has one item or none."""


def serialised(reply: Mapping[str, Any]) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def length(reply: Mapping[str, Any]) -> int:
    """In UTF-16 units, so that a client in any language counts no more."""
    return len(serialised(reply).encode("utf-16-le", "surrogatepass")) // 2


def fit(fixed: Mapping[str, Any], sections: Sections, budget: int) -> dict[str, Any]:
    """An item is given whole or not at all. `trimmed` counts, by section, those that were left out.

    Its `pinned` counts the pins that were left out of any section.
    """
    if length(whole := _reply(fixed, sections, sections)) <= budget:
        return whole
    kept: dict[str, list[Any]] = {name: [] for name in PRIORITY}
    if (least := length(_reply(fixed, sections, kept))) > budget:
        least = min(least, length(whole))
        raise HoldoverError(f"maxResponseChars: {budget} is too small for any reply. It must be at least {least}.")

    def offer(name: str, item: Any) -> None:
        if not any(item is each for each in kept[name]):
            kept[name].append(item)
            if length(_reply(fixed, sections, kept)) > budget:
                kept[name].pop()

    for name, item in _first_call(sections):
        offer(name, item)
    for name in PRIORITY:
        for item in sections[name]:
            offer(name, item)
        if len(kept["constraints"]) < len(sections["constraints"]):
            break
    return _reply(fixed, sections, {name: sorted(kept[name], key=sections[name].index) for name in PRIORITY})


def _first_call(sections: Sections) -> list[tuple[str, Any]]:
    """Return what comes before all else if anything is pinned, each item with the name of its section."""
    if not (pins := _pins(sections)):
        return []
    of_people = [(name, item) for name, item in pins if item["pinnedBy"] == "person"]
    return [
        *((name, item) for name, item in of_people if name == "constraints"),
        *(("recoveryBrief", brief) for brief in sections["recoveryBrief"]),
        *of_people,
        *(("constraints", item) for item in sections["constraints"] if item.get("savedBy") == "person"),
        *pins,
    ]


def _pins(sections: Sections) -> list[tuple[str, Any]]:
    return [(name, item) for name in OF_MEMORIES for item in sections[name] if "pinnedBy" in item]


def _reply(fixed: Mapping[str, Any], sections: Sections, kept: Sections) -> dict[str, Any]:
    shown = {name: next(iter(kept[name]), None) if name in _SINGLE else list(kept[name]) for name in PRIORITY}
    context = {name: shown.pop(name) for name in _CONTEXT}
    trimmed = {name: missing for name in PRIORITY if (missing := len(sections[name]) - len(kept[name]))}
    if unfit := len(_pins(sections)) - len(_pins(kept)):
        trimmed["pinned"] = unfit
    return {**fixed, "sessionContext": context, **shown, "trimmed": trimmed}
