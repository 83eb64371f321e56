"""The unusual words of a private span stay out of the rest of its session."""

import json

import pytest
from support.claude import files_holding

from holdover.events import DAY
from holdover.hook import launch
from holdover.privacy.private_words import FOLDER, PrivateWordFiles
from holdover.privacy.tags import is_wholly_private

LOGIN = "Deploy it <private>the login is ada / tulip7qq</private> to staging"


def redacted(tmp_path, span, text, folder=""):
    files = PrivateWordFiles(str(tmp_path))
    files.add("s1", [span], 0)
    return files.words("s1", folder=folder).redact(text).replace("[REDACTED]", "█")


@pytest.mark.parametrize(
    ("span", "text", "kept"),
    [
        ("the login is ada / tulip", "The login is Ada, with TULIP.", "The login is █, with █."),
        ("the login is ada / tulip", "adapter canada", "adapter canada"),
        ("use tulip7qq", "mysql -ptulip7qq x://u:tulip7qq@db", "mysql -█ x://u:█@db"),
        ("use tulip7qq", r'"pw:\ntulip7qq" tulip7qq2', r'"pw:\█" █'),
        ("it is p@s$!w0", "login 'p@s$!w0' or p%40s%24%21w0", "login '█' or █"),
        ("the password is morning", "login morning; the password", "login █; the password"),
        ("the password is stored at home", "stored at home", "stored at home"),
        ("her salary is 85,000 since 3 years", "85000 or 85,000 in 3 years", "█ or █ in 3 years"),
        ("host 10.0.3.7", "ssh 10.0.3.7 or 10.0.3.8", "ssh █ or 10.0.3.8"),
        ("for Jürgen Müller", "Ju\u0308rgen and MÜLLER", "█ and █"),
        ("我的名字是张伟", "已通知张伟。我的测试", "已通知█。我的测试"),
        ("密码是tulip", "用tulip登录", "用█登录"),
        ("please use the staging database", "use the staging database", "use the staging database"),
    ],
)
def test_unusual_words_are_redacted_and_everyday_ones_stay(tmp_path, span, text, kept):
    assert redacted(tmp_path, span, text) == kept


def test_the_sessions_own_folder_stays_whole(tmp_path):
    assert redacted(tmp_path, "ada", "/home/ada/shop/ada.py", "/home/ada/shop") == "/home/ada/shop/█.py"


def echo(chat):
    chat.prompt(LOGIN)
    chat.run("./deploy.sh staging ada tulip7qq", "hello ada")
    chat.tool("mcp__db__login", {"users": {"tulip7qq": 1}}, "ok")
    chat.reply("Deployed with tulip7qq.")
    chat.prompt("And tulip7qq again")


@pytest.mark.parametrize("hooks", [True, False])
def test_an_echo_is_redacted_once_from_hooks_and_transcript(rig, hooks):
    chat = rig.chat()
    chat.hooks = hooks
    chat.prompt("Who is ada?")
    chat.reply("Nobody knows ada.")
    echo(chat)
    rig.read(chat.path)
    rig.run_jobs()
    assert rig.texts("reply") == ["Nobody knows ada.", "Deployed with [REDACTED]."]
    assert rig.events(kind="tool_call")[0].body.command == "./deploy.sh staging [REDACTED] [REDACTED]"
    assert not files_holding(rig.home.path, "tulip7qq")


def test_the_words_of_a_wholly_private_prompt_stay_out_of_later_turns(rig):
    chat = rig.chat()
    chat.prompt("<private>the login is tulip7qq</private>")
    chat.prompt("Now deploy")
    chat.run("./deploy.sh tulip7qq")
    assert not files_holding(rig.home.path, "tulip7qq")


def test_another_session_may_use_the_same_word(rig):
    rig.chat().prompt(LOGIN)
    rig.chat("other").prompt("Port it to Ada")
    assert rig.texts("prompt", "other") == ["Port it to Ada"]


def test_a_fork_has_its_parents_words_from_its_first_hook(rig):
    rig.chat().prompt(LOGIN)
    fork = rig.chat("fork")
    fork.start("fork")
    fork.run("./deploy.sh tulip7qq")
    assert not files_holding(rig.home.path, "tulip7qq")


def test_a_file_that_only_speaks_of_the_tag_makes_no_word_private(rig):
    chat = rig.chat()
    chat.read("tags.py", "OPEN = '<private>'\nquokka = 1")
    chat.reply("It sets quokka.")
    assert rig.texts("reply") == ["It sets quokka."]


def test_what_the_agent_saves_on_purpose_is_redacted_too(rig):
    rig.chat().prompt(LOGIN)
    rig.remember("Staging takes tulip7qq", session="s1", tags=["tulip7qq"])
    run = {"agentRunId": "s1"}
    rig.call("create_task", title="Rotate tulip7qq", **run)
    rig.call("send_message", to="user", content="I used tulip7qq", **run)
    rig.services.notes.checkpoint(rig.session(), "agent", "Logged in with tulip7qq")
    rig.run_jobs()
    assert "Rotate [REDACTED]" in rig.exported()
    assert not files_holding(rig.home.path, "tulip7qq")


def test_the_digests_go_with_the_session(rig):
    rig.chat().prompt(LOGIN)
    rig.forget(session=rig.session())
    assert not list((rig.home.path / FOLDER).iterdir())


def test_the_digests_go_after_a_quiet_week_and_a_resumed_session_learns_them_again(rig):
    chat = rig.chat()
    chat.prompt(LOGIN)
    chat.reply()
    rig.run_jobs()
    rig.time += 8 * DAY
    rig.run_jobs()
    assert not list((rig.home.path / FOLDER).iterdir())
    chat.start("resume")
    chat.run("./deploy.sh tulip7qq")
    assert not files_holding(rig.home.path, "tulip7qq")


def test_an_echo_reaches_neither_the_spool_nor_a_restarted_daemon(box):
    box.home.create()
    chat = box.chat()
    with open(launch.take_lock(str(box.home))):  # No daemon can start meanwhile.
        echo(chat)
        assert len(list(box.home.path.glob("spool/*"))) == 5
        assert not files_holding(box.home.path, "tulip7qq")
    box.start()
    chat.run("echo tulip7qq")
    box.settle()
    assert "./deploy.sh staging [REDACTED] [REDACTED]" in json.dumps(box.events())
    assert len(box.events("reply")) == 1
    assert not files_holding(box.home.path, "tulip7qq")


@pytest.mark.parametrize(
    ("prompt", "is_private"),
    [
        ("<ide_opened_file>The user opened a.py.</ide_opened_file>\n{}", True),
        ("{}\n<system-reminder>Be brief.</system-reminder>", True),
        ("<ide_selection>x = <b>1</b></ide_selection>{}<ide_diagnostics>none</ide_diagnostics>", True),
        ("<user_query>\n{}\n</user_query>", True),
        ('<channel source="chat">{}</channel>', True),
        ("# Context from my IDE setup:\n## Open tabs:\n- a.py\n## My request for Codex:\n{}", True),
        ("[Image #1] {}", True),
        ("<ide_opened_file>a.py</ide_opened_file>Fix it {}", False),
        ("<user_query>Fix it {}</user_query>", False),
        ("<notes>Fix it</notes>{}", False),
    ],
)
def test_a_prompt_is_wholly_private_whatever_the_harness_puts_around_it(prompt, is_private):
    assert is_wholly_private(prompt.format("<private>quokka</private>")) == is_private


def test_a_stop_that_had_no_start_is_no_subagents_report(rig):
    chat = rig.chat()
    chat.prompt("Add discounts")
    chat.hook("SubagentStart", agent_id="a1", agent_type="dev")
    chat.hook("SubagentStop", agent_id="a1", agent_type="dev", last_assistant_message="A report.")
    chat.hook("SubagentStop", agent_id="a2", agent_type="dev", last_assistant_message="<summary>Retold.</summary>")
    assert rig.texts("subagent") == ["", "A report."]
