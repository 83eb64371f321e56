"""What members get of each other's, and what they never do."""

import json

import pytest
from support.claude import context, files_holding, git, repository
from support.team import REPOSITORY, rows_of

from holdover.access import audit
from holdover.access.callers import Caller
from holdover.events import DAY, HOUR, MINUTE, SECOND
from holdover.mcp import tools
from holdover.memory import edits
from holdover.team import repositories

PLANT = "quokkaberry7719"


def error_in(folder):
    place = f'  File "{folder}/src/cart.py", line 3, in <module>'
    return f"Exit code 1\n{place}\nModuleNotFoundError: No module named 'moneyfmt'"


def work(machine, key="s1", cwd=None, word="rounding"):
    chat = machine.chat(key, cwd)
    chat.start()
    chat.prompt(f"Make the cart total use bankers {word} in src/cart.py")
    chat.run("pytest -q", error=error_in(chat.cwd))
    chat.edit("requirements.txt", "moneyfmt==2.1")
    chat.run("pytest -q", "4 passed in 0.1s")
    chat.run("cat notes.txt", "only-in-tool-output")
    chat.reply(f"The total now uses bankers {word}.")
    return chat


def search(machine, query):
    return tools.call(machine.daemon.services, "memory_search", {"query": query}, Caller(folder=str(machine.project)))


def shred(*rigs):
    for rig in rigs:
        rig.time += MINUTE
        rig.run_jobs()


def test_a_fix_learned_in_one_clone_is_offered_in_another_users_clone(team):
    alice, bob = team.machine("alice"), team.machine("bob", remote="https://bob:pw@Code.Example.com:8443/acme/shop/")
    work(alice)
    team.sync()
    chat = bob.chat("b1")
    chat.prompt("Run the tests")
    failure = {
        "tool_name": "Bash",
        "tool_input": {"command": "pytest"},
        "tool_use_id": "t",
        "error": error_in(chat.cwd),
    }
    hint = context(chat.hook("PostToolUseFailure", **failure))
    assert "fixed before in this project by the teammate @alice" in hint and "moneyfmt==2.1" in hint


def test_a_project_that_is_not_shared_leaves_no_byte_on_the_server(team):
    alice = team.machine("alice", "sessions")
    other = repository(alice.folder / f"{PLANT}-folder", f"git@code.example.com:acme/{PLANT}.git")
    work(alice, f"{PLANT}-key", other, PLANT).end()
    alice.remember(f"The {PLANT} is ripe", project=str(other))
    alice.remember(f"I like {PLANT}", scope="user")
    alice.remember(f"Only I know the {PLANT}", visibility="private")
    alice.call("create_task", Caller(folder=str(other)), title=f"Pick the {PLANT}")
    alice.call("write_document", documentType="plan", content=PLANT)
    alice.run_jobs()
    unshared = {json.loads(line).get("id") for line in alice.exported().splitlines()} - {None}
    work(alice)
    team.sync()
    search(alice, "total")
    alice.forget(project_id=alice.session(f"{PLANT}-key").project_id)
    team.sync()
    held = rows_of(team.server)
    assert "bankers rounding" in held and len(unshared) > 10
    assert PLANT not in held and not files_holding(team.server.home.path, PLANT)
    assert not [uid for uid in unshared if uid in held]


def test_without_sessions_no_event_reaches_the_server(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    work(alice).end()
    alice.remember("Prices are kept in cents", person=True)
    alice.remember("I want short answers", type="preference")
    team.sync()
    assert "only-in-tool-output" not in rows_of(team.server) and '"event"' not in team.server.exported()
    start = bob.chat("b1").start()
    assert "(from the teammate @alice) Prices are kept in cents" in start and "short answers" not in start
    assert "Teammates' sessions:" in start and "bankers rounding" in start
    assert "from @alice: Prices are kept in cents" in search(bob, "prices in cents")


def test_whole_sessions_are_searched_on_the_server_and_not_copied_to_teammates(team):
    alice, bob = team.machine("alice", "sessions"), team.machine("bob")
    work(alice)
    team.sync()
    assert "only-in-tool-output" not in rows_of(bob)
    assert "[@alice]" in (found := search(bob, "cat notes.txt")) and "only-in-tool-output" in found
    assert "[@" not in search(alice, "cat notes.txt")


def test_the_server_distils_nothing_and_holds_what_the_machine_derived(team):
    alice = team.machine("alice", "sessions")
    work(alice).end()
    team.sync()
    team.server.time += DAY
    team.server.run_jobs()

    def derived(rig):
        return sorted(row["id"] for row in map(json.loads, rig.exported().splitlines()) if row["record"] == "memory")

    assert derived(team.server) == derived(alice) != []


@pytest.mark.parametrize("wrong_by", [0, 400 * DAY, -400 * DAY])
def test_a_session_begun_on_one_machine_is_continued_on_another(team, wrong_by):
    desk, laptop, bob = team.machine("alice", "sessions"), team.machine("alice"), team.machine("bob")
    desk.time += wrong_by
    chat = desk.chat("at-desk")
    chat.prompt("Make the cart total use bankers rounding")
    chat.edit("src/cart.py")
    chat.run("pytest -q", error="Exit code 1\nFAILED tests/test_cart.py::test_total - assert 3 == 2")
    desk.sync()
    (laptop.project / "src").mkdir()
    (laptop.project / "src" / "cart.py").touch()
    going_on = laptop.chat("on-train")
    brief = going_on.start()  # The start itself asks the server.
    for told in ("bankers rounding", "test_total", "cart.py", "another machine", "just now"):
        assert told in brief
    going_on.prompt("continue")
    going_on.run("git status")
    carried = going_on.compact()
    assert "bankers rounding" in carried and "cart.py" in carried
    assert str(desk.project) not in carried and "gone" not in carried
    assert "Session Recovery" not in bob.chat("b1").start()


def test_a_session_that_is_resumed_on_another_machine_goes_on_as_one(team):
    desk, laptop = team.machine("alice", "sessions"), team.machine("alice", "sessions")
    desk.chat().prompt("Begin the invoice export")
    team.sync()
    laptop.time += SECOND
    laptop.chat().prompt("Finish the invoice export")
    team.sync()
    assert desk.texts("prompt") == laptop.texts("prompt") == ["Begin the invoice export", "Finish the invoice export"]
    assert laptop.session().workspace == str(laptop.project)


def test_an_edit_and_a_replacement_follow(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    old = alice.remember("Deploys go out on Monday")
    team.sync()
    new = alice.remember("Deploys go out on Friday", supersedes=[old.uid])
    edits.pin(alice.services.memory_service, Caller(person=True), new.uid, True)
    team.sync()
    assert [(hit.record.text, hit.record.memory.pinned) for hit in bob.search("deploys").hits] == [(new.content, True)]


@pytest.mark.parametrize("where", ["desk", "laptop", "server"])
def test_forgetting_reaches_the_server_and_every_machine(team, where):
    desk, laptop, bob = team.machine("alice", "sessions"), team.machine("alice"), team.machine("bob")
    work(desk, word=PLANT).end()
    desk.remember(f"The {PLANT} is ripe")
    desk.call("create_task", title=f"Pick the {PLANT}")
    team.sync()
    rigs = {"desk": desk, "laptop": laptop, "server": team.server, "bob": bob}
    assert all(PLANT in rows_of(each) for each in rigs.values())
    rigs[where].time += MINUTE
    rigs[where].forget(text=PLANT)
    team.sync()
    shred(*rigs.values())
    for name, each in rigs.items():
        assert PLANT not in rows_of(each) and not files_holding(each.home.path, PLANT), name
    assert "only-in-tool-output" in rows_of(team.server)
    with team.server.services.database.read() as connection:
        forgetters = [each.token for each in audit.latest(connection, None) if each.action == "forget"]
    assert forgetters[-1] == (rigs[where].token.id if where != "server" else "")


def test_forgetting_a_teammates_memory_takes_only_ones_own_copy(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    memory = alice.remember(f"The {PLANT} is ripe")
    team.sync()
    bob.forget(text=PLANT)
    edits.pin(alice.services.memory_service, Caller(person=True), memory.uid, True)
    team.sync()
    assert PLANT in rows_of(team.server) and alice.found(PLANT) and PLANT not in rows_of(bob)
    assert not bob.standing()["projects"][0]["refused"]


def test_sharing_less_withdraws_the_rest_and_sharing_again_brings_it_back(team):
    alice, laptop, bob = team.machine("alice", "sessions"), team.machine("alice"), team.machine("bob")
    work(alice)
    bob.remember("Prices are kept in cents")
    team.sync()
    alice.share("memories")
    team.sync()
    assert "only-in-tool-output" not in rows_of(team.server) + rows_of(laptop) and bob.found("moneyfmt")
    alice.leave()
    team.sync()
    shred(team.server, bob)
    assert "moneyfmt" not in rows_of(team.server) + rows_of(bob) and not files_holding(bob.home.path, "moneyfmt")
    assert alice.found("moneyfmt") and not alice.found("prices in cents") and alice.standing()["projects"] == []
    alice.share("sessions")
    team.sync()
    assert bob.found("moneyfmt") and alice.found("prices in cents") and "only-in-tool-output" in rows_of(laptop)


def test_a_wrong_clock_does_not_date_a_memory_for_the_team(team):
    alice, bob = team.machine("alice"), team.machine("bob")
    alice.time += 3650 * DAY
    bob.time -= 5 * HOUR
    alice.remember("Prices are kept in cents")
    team.sync()
    assert abs(bob.search("prices").hits[0].record.at - bob.time) < MINUTE


@pytest.mark.parametrize(("spelling", "name"), [each[2:] for each in repositories.SPELLINGS])
def test_a_hosts_spellings_of_a_repository_are_one_name(spelling, name):
    assert repositories.canonical(f"https://{spelling}.git") == name == repositories.canonical(name)


def test_a_repository_is_known_through_gits_abbreviations_and_else_by_its_first_commit(tmp_path):
    short = repository(tmp_path / "short", "work:shop")
    git(short, "config", "url.ssh://git@code.example.com:2222/acme/.insteadOf", "work:")
    assert repositories.name_of(str(short)) == REPOSITORY
    first = repository(tmp_path / "first")
    git(tmp_path, "clone", "-q", str(first), "second")
    assert repositories.name_of(str(first)) == repositories.name_of(str(tmp_path / "second"))
