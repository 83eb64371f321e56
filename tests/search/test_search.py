import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from holdover.errors import HoldoverError
from holdover.events import DAY

TEXTS = [
    "parseUserConfig reads the settings file",
    "The handler lives in src/billing/invoices/render_pdf.py",
    "It died with ECONNREFUSED 127.0.0.1:5432 (retry=3)",
    "Le café de Zoë est fermé, sagt die Straße",
    "修复用户身份验证错误",
    "ログイン画面のバグを直した",
    "Releases are tagged on Fridays",
]


@pytest.fixture
def filled(rig):
    for text in TEXTS:
        rig.remember(text)
    return rig


@pytest.mark.parametrize(
    ("query", "number"),
    [
        ("user config", 0),
        ("parseUserConfig", 0),
        ("parse_user_config", 0),
        ("invoices/render_pdf", 1),
        ("render_pdf.py", 1),
        ("ECONNREFUSED 127.0.0.1:5432 (retry=3)", 2),
        ("cafe zoe", 3),
        ("strasse", 3),
        ("用户身份", 4),
        ("用户", 4),
        ("画面", 5),
        ("when do we tag a release?", 6),
    ],
)
def test_it_finds(filled, query, number):
    assert filled.found(query) == [TEXTS[number]]


@pytest.mark.parametrize(
    "query", ["banana bread recipe", "render_html.py", '"settings reads"', "数据", '"foo (-', "***"]
)
def test_what_is_not_there_finds_nothing(filled, query):
    assert filled.found(query) == []


SYNTAX = st.lists(st.sampled_from([*"\"()*-:^{}+,'\\\0 ", " OR ", " NOT ", " AND ", "NEAR", "file", "用", "\ud800"]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(query=SYNTAX.map("".join) | st.text(max_size=30), keywords=SYNTAX.map("".join))
def test_no_text_is_a_syntax_error(filled, query, keywords):
    assert set(filled.found(f"x {query}", keywordQuery=keywords)) <= set(TEXTS)


def test_turns_and_tool_calls_are_found_at_once_with_their_kind(rig):
    chat = rig.chat()
    chat.prompt("Why is the webhook flaky?")
    chat.run("pytest", error="Exit code 1\nTimeoutError: webhook took 31 s")
    chat.reply("The webhook waits for DNS.")
    assert sorted(hit.record.kind for hit in rig.search("webhook", kinds="turn,tool").hits) == ["tool", "turn", "turn"]
    assert "31 s" in rig.found('"TimeoutError: webhook took 31 s"', kinds="tool")[0]


def test_an_answer_is_found_by_the_words_of_its_question(rig):
    chat = rig.chat()
    chat.prompt("Which library did we pick for dates?")
    chat.reply("Pendulum, in the end.")
    assert "Pendulum, in the end." in rig.found("which library do we use for dates")


def test_a_question_finds_its_words_irregular_forms_and_a_quotation_does_not(rig):
    rig.remember(chosen := "We chose Pendulum")
    assert rig.found("what did we choose?") == [chosen] and rig.found('"we choose Pendulum"') == []


def test_a_question_of_when_prefers_the_turn_that_tells_a_time(rig):
    for n, text in enumerate(said := ["We rotated the keys on Friday", "We rotated the keys with care"]):
        rig.chat(f"s{n}").prompt(text)
    assert rig.found("When did we rotate the keys?", kinds="turn") == said
    assert rig.found("Why did we rotate the keys?", kinds="turn") == said[::-1]


def test_filters(rig):
    rig.remember("Cache entries live an hour", tags="redis", who="ana", createdAt="30d", importance=0.3)
    rig.remember("Cache keys carry the tenant", type="decision", pinned=True)
    old, new = ["Cache entries live an hour"], ["Cache keys carry the tenant"]
    for fields in ({"tags": "redis"}, {"who": "Ana"}, {"until": "yesterday"}, {"keywordQuery": "cache -tenant"}):
        assert rig.found("cache", **fields) == old
    for fields in ({"type": "decision"}, {"pinned": True}, {"since": "3d"}, {"importance_min": 0.5}):
        assert rig.found("cache", **fields) == new
    assert rig.found("cache", keywordQuery='"carry the" OR missing') == new


def test_an_old_memory_is_found_among_a_thousand_that_share_its_common_word(rig):
    rig.remember("The deploy needs the walrus flag")
    rig.time += 400 * DAY
    for n in range(1000):
        rig.remember(f"The deploy number {n} needs care")
    assert rig.found("what does the deploy need walrus for")[0] == "The deploy needs the walrus flag"


def test_a_session_gets_nothing_twice_in_an_epoch(rig):
    rig.remember("Invoices are numbered by year", importance=0.2)
    chat = rig.chat()
    chat.prompt("Look at the billing code")
    assert len(rig.found("invoices", "s1")) == 1
    again = rig.search("invoices", "s1")
    assert (len(again.hits), len(again.held_back)) == (0, 1)
    assert len(rig.found("invoices", "s1", includeRecalled=True)) == 1
    chat.hook("PreCompact", trigger="auto")
    assert rig.found("invoices", "s1") == []
    chat.compact()
    assert len(rig.found("invoices", "s1")) == 1


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"query": "  "}, "query: it is empty"),
        ({"query": "x", "since": "someday"}, "since: 'someday'"),
        ({"query": "x", "since": "today", "until": "3d"}, "since: it is later"),
        ({"query": "x", "kinds": "poem"}, "kinds"),
        ({"query": "x", "limit": 0}, "limit"),
        ({"query": "x", "session": "nobody"}, "session"),
    ],
)
def test_bad_input_names_its_field(rig, fields, message):
    with pytest.raises(HoldoverError, match=message):
        rig.search(**fields)
