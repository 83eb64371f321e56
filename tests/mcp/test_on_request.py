"""An agent can fetch any session's hand-over, and anything that a hand-over cut, in full."""

import re

import pytest

from holdover.access.callers import Caller
from holdover.errors import HoldoverError
from holdover.mcp import tools
from holdover.mcp.paging import PAGE_BYTES, page_of

FOOTER = re.compile(r"\n\[Page \d+ of (\d+)\.[^\]]*\]\Z")


def read(rig, *ids, **more):
    return tools.call(rig.services, "read_memories", {"ids": list(ids), **more}, Caller(folder=str(rig.project)))


def all_pages(fetch):
    count = int(FOOTER.search(fetch(1))[1])
    return [FOOTER.sub("", fetch(number)) for number in range(1, count + 1)]


@pytest.mark.parametrize("piece", ["a line of text\n", "word ", "计划", "🙂"])
def test_pages_fit_and_add_up_to_the_text(piece):
    text = "x" + piece * 20_000
    pages = all_pages(lambda number: page_of(text, number))
    assert "".join(pages) == text
    assert max(len(page.encode()) for page in pages) <= PAGE_BYTES


def test_a_short_answer_has_no_footer_and_no_second_page():
    assert page_of("Short.", 1) == "Short."
    with pytest.raises(HoldoverError, match="page: the last is 1"):
        page_of("Short.", 2)


def test_a_long_plan_can_be_read_to_its_end(rig):
    steps = [f"Step {number}: move column number {number} of the ledger to Decimal." for number in range(900)]
    chat = rig.chat()
    chat.prompt("Plan the migration")
    chat.tool("ExitPlanMode", {"plan": "\n".join(steps)}, {"plan": "\n".join(steps)})
    (plan,) = rig.events(kind="plan")
    assert "page: 2" in read(rig, plan.alias)
    assert "".join(all_pages(lambda number: read(rig, plan.alias, page=number))).splitlines()[1:] == steps


@pytest.mark.parametrize("name", ["s1", "rounding"])
def test_a_sessions_hand_over_is_read_by_its_id_or_its_key(rig, name):
    chat = rig.chat("rounding")
    chat.prompt("Move invoice rounding over to Decimal. Don't touch billing.py.")
    chat.reply("Half of it is done.")
    handed = read(rig, name)
    assert "## Session Recovery Context" in handed
    assert "## Conversation Excerpt" in handed
    assert "## Standing Instructions" in handed
