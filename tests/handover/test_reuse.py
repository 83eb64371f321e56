from holdover.handover.items import Section
from holdover.handover.packer import pack
from holdover.handover.sources.inventory import candidates, sections
from holdover.state.fold import Use, WorkingState


def listed(state, room):
    return pack(Section(sections(candidates(state, ("/shop",)))), room).content.render()


def test_a_file_that_was_gone_back_to_gets_the_room_before_a_command_that_was_run_once():
    state = WorkingState(calls=100, files={"/shop/src/cart/rounding.py": Use(1, call=60, count=2)})
    check = "pytest tests/test_pricing.py::test_4f2a9c1"
    state.commands[check] = Use(1, 97, 1, command=check, is_worth_repeating=True)
    file, command = candidates(state, ("/shop",))
    assert file.worth < command.worth
    assert listed(state, 65) == "Files read: src/cart/rounding.py"
    assert "pytest" in listed(state, 200)
