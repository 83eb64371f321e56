"""A search's listing spends its room on findings, and not on the agent's narration."""

from holdover.memory import listing

NARRATION = "Now let me check how the ledger rounds its totals, since the invoices may do it in another way."
FINDING = "The ledger rounds totals half down. Let me check the invoices."


def listed(rig, *replies):
    chat = rig.chat()
    for reply in replies:
        chat.prompt("go on")
        chat.reply(reply)
    query = "ledger rounds totals"
    return "\n".join(listing.lines(rig.search(query), query)).partition(listing.OTHERS)


def test_narration_is_only_among_the_other_hits(rig):
    whole, _, others = listed(rig, NARRATION, FINDING)
    assert FINDING in whole
    assert NARRATION not in whole
    assert NARRATION in others


def test_narration_is_shown_if_nothing_else_was_found(rig):
    assert NARRATION in listed(rig, NARRATION)[0]
