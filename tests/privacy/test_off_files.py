"""A project that is off stays out of sessions that began elsewhere, and a disabled session stays out of imports."""

import json

import pytest
from support.claude import files_holding, repository

from holdover.hook import launch
from holdover.privacy.off_files import touches_project_that_is_off
from holdover.privacy.projects import ProjectRules


@pytest.fixture
def client(tmp_path):
    (repository(tmp_path / "client") / "prices.py").write_text("MARGIN = 1")
    return tmp_path / "client"


@pytest.mark.parametrize(
    ("cwd", "arguments", "output", "touches"),
    [
        ("shop", {"file_path": "{}/client/prices.py"}, "", True),
        ("shop", {"file_path": "{}/client/new.py"}, "", True),
        ("shop", {"pattern": "MARGIN", "path": "../client"}, "", True),
        ("shop", {"command": "cat ../client/prices.py"}, "", True),
        ("shop", {"command": "sh -c 'cat {}/client/prices.py'"}, "", True),
        ("shop", {"command": "cd .. && git -C client log"}, "", True),
        ("", {"command": "cd client && git diff"}, "", True),
        ("", {"command": "grep -r MARGIN ."}, "./client/prices.py:MARGIN = 1", True),
        ("shop", {"pattern": "MARGIN", "path": ".."}, {"content": "client/prices.py:1:MARGIN = 1"}, True),
        ("", {"patch": "*** Update File: client/prices.py"}, "", True),
        ("", {"command": "ls"}, "client\nshop", False),
        ("shop", {"command": "pytest client"}, "tests/client/a.py: ok", False),
        ("shop", {"file_path": "{}/client-two/prices.py"}, "", False),
    ],
)
def test_a_call_that_names_or_shows_its_files_is_recognised(tmp_path, client, cwd, arguments, output, touches):
    arguments = {name: value.format(tmp_path) for name, value in arguments.items()}
    rules = ProjectRules(off=(str(client),))
    assert touches_project_that_is_off(rules, str(tmp_path / cwd), arguments, output) == touches


def use_both(chat):
    chat.prompt("Bring the price lists in line")
    chat.read("../client/prices.py", "MARGIN = 'quokka'")
    chat.edit("../client/prices.py", "quokka = 2")
    chat.edit("prices.py")


def test_its_files_are_withheld_and_stay_so_once_it_is_on_again(rig, client):
    rig.configure(f'[projects]\noff = ["{client}"]')
    chat = rig.chat()
    use_both(chat)
    rig.configure("")
    chat.compact("The margin is quokka.")
    rig.run_jobs()
    assert [event.body.paths for event in rig.events(kind="tool_call")] == [(), (), (f"{rig.project}/prices.py",)]
    assert not files_holding(rig.home.path, "quokka")


def test_its_files_do_not_reach_the_spool(box, client):
    box.configure(f'[projects]\noff = ["{client}"]')
    with open(launch.take_lock(str(box.home))):  # No daemon can start meanwhile.
        use_both(box.chat())
        assert len(list(box.home.path.glob("spool/*"))) == 4
        assert not files_holding(box.home.path, "quokka")


def test_a_disabled_run_is_left_out_of_an_import_and_a_later_one_is_recorded(box):
    chat = box.chat(environment={"HOLDOVER_DISABLE": "1"})
    chat.sink = lambda payload, environment: box.raw(json.dumps(payload).encode(), environment) and {}
    chat.start()
    chat.prompt("quokka")
    chat.run("echo quokka")
    chat.reply("It is quokka.")
    box.cli("import", chat.path)
    assert box.events() == []
    chat.environment = {}
    chat.start("resume")
    chat.prompt("after")
    chat.reply()
    box.settle()
    assert [event["body"]["text"] for event in box.events("prompt")] == ["after"]
    assert not files_holding(box.home.path, "quokka")
