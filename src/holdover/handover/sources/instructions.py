"""Offers the user's standing instructions."""

from collections.abc import Sequence

from holdover.analysis.prompts.directives import Instruction
from holdover.handover.items import Form, Item, Notice, Rank, Section, titled
from holdover.handover.request import Request
from holdover.text.quoting import INSTRUCTIONS, clip, escape

_INTRODUCTION = "The user's own words in this session, oldest first. Where two conflict, the later holds."
_WITH_SCRIPT = "As given in this session, oldest first. Where two conflict, the user's holds, or else the later."
# A long brief leaves the instructions this share of the budget.
_RESERVED_SHARE = 0.4
# Pins leave them only this much: the latest one or two, and the word that there are more.
_RESERVED_BESIDE_PINS = 500


def offer(request: Request) -> Section:
    """Offer each instruction whole. Where not all fit, the latest are kept."""
    state = request.state
    items = [
        Item(
            [Form(f'"{escape(instruction.text)}"{_occasion(instruction)}', worth=number)],
            "instruction",
            (state.instruction_sources[instruction.id],),
            label="- ",
            topic="" if instruction.about else instruction.text,
        )
        for number, instruction in enumerate(state.instructions)
    ]
    has_script = any(instruction.author == "script" for instruction in state.instructions)
    section = titled(INSTRUCTIONS, items, Rank.INSTRUCTIONS, _WITH_SCRIPT if has_script else _INTRODUCTION)
    section.notice = Notice(_notice, room=64)
    section.reserve = int(request.max_bytes * _RESERVED_SHARE)
    if items and request.overview.pins:
        section.reserve = min(section.reserve, _RESERVED_BESIDE_PINS)
    return section


def _occasion(instruction: Instruction) -> str:
    if instruction.author == "script":
        return " (from a script)"
    if not instruction.about:
        return ""
    return f" ({'answering' if instruction.via == 'answer' else 'rejecting'}: {clip(instruction.about, 140)})"


def _notice(left_out: Sequence[Item], shortened: Sequence[Item]) -> str:
    return f"({len(left_out)} more did not fit: `holdover instructions` lists them.)"
