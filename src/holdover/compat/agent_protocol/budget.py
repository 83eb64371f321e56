"""Fits the reply of `session_start` into its budget. Pure."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from holdover.errors import HoldoverError
from holdover.handover.items import Form, Item, Section
from holdover.handover.packer import pack
from holdover.text.packed import Kind, PackedItem, PackedSection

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


def serialised(reply: Any) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def length(reply: Mapping[str, Any]) -> int:
    """Measure a text in UTF-16 units, so that a client in any language counts no more."""
    return _utf16_units(serialised(reply))


def fit(fixed: Mapping[str, Any], sections: Sections, budget: int) -> dict[str, Any]:
    """An item is given whole or not at all. `trimmed` counts, by section, those that were left out.

    Its `pinned` counts the pins that were left out of any section.
    """
    if length(whole := _reply(fixed, sections, sections)) <= budget:
        return whole
    least = length(_reply(fixed, sections, dict.fromkeys(PRIORITY, ())))
    if least > budget:
        least = min(least, length(whole))
        raise HoldoverError(f"maxResponseChars: {budget} is too small for any reply. It must be at least {least}.")
    first_call = [id(value) for _, value in _first_call(sections)]

    def offered(name: str, value: Any) -> Item:
        worth = len(first_call) - first_call.index(id(value)) if id(value) in first_call else 0
        text = serialised(value)
        # A single value takes the place of a null.
        return Item([Form(text[len("null") :] if name in _SINGLE else text, worth)])

    items = {name: [offered(name, value) for value in sections[name]] for name in PRIORITY}
    offer = Section([Section(items[name], separator=",") for name in PRIORITY], separator="")
    packing = pack(offer, budget - least, _utf16_units)
    if any(item in packing.unfit for item in items["constraints"]):
        # Nothing of less weight may stand in a reply that lacks a constraint.
        lesser = [item for name in PRIORITY[1:] for item in items[name] if not item.forms[0].worth]
        packing = pack(offer, budget - least, _utf16_units, omit=lesser)
    kept = {
        name: [value for value, item in zip(sections[name], items[name], strict=True) if item in packing.whole]
        for name in PRIORITY
    }
    return _reply(fixed, sections, kept)


def as_items(reply: Mapping[str, Any], brief: PackedSection) -> PackedSection:
    """Return the reply as the log keeps it: a section for each list, and an item for each of its entries."""
    sections, rest = [], []
    for name, value in (reply["sessionContext"] | reply).items():
        if name == "recoveryBrief" and value:
            sections.append(brief)
        elif value and isinstance(value, list):
            sections.append(PackedSection(tuple(map(_as_item, value)), name))
        elif name != "sessionContext":
            kind: Kind = "untraced" if name == "changesSinceLastSession" and value else "remark"
            rest.append(PackedItem(serialised(value), kind, label=f"{name}: "))
    return PackedSection((*sections, PackedSection(tuple(rest))))


def _as_item(value: Any) -> PackedItem:
    if isinstance(value, dict) and "shortId" in value:
        return PackedItem(serialised(value), "record", (value["shortId"],))
    return PackedItem(serialised(value), "untraced")


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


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
