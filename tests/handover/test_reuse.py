from holdover.handover.sources.inventory import Inventory, items_of
from holdover.state.fold import Use, WorkingState


def listed(state, room):
    return "\n".join(Inventory(items_of(state, ("/shop",)), lambda _: False).lines(room))


def test_a_file_that_was_gone_back_to_gets_the_room_before_a_command_that_was_run_once():
    state = WorkingState(calls=100, files={"/shop/src/cart/rounding.py": Use(1, call=60, count=2)})
    state.commands["git show 4f2a9c1 -- docs/pricing.md"] = Use(1, 97, 1, command="git show 4f2a9c1 -- docs/pricing.md")
    file, command = items_of(state, ("/shop",))
    assert file.worth < command.worth
    assert listed(state, 65) == "Files read: src/cart/rounding.py"
    assert "git show" in listed(state, 200)
