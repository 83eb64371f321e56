"""The evaluation gives the right figures on made-up data."""

import json
import os
import re
import time

import pytest
from support.claude import Chat

from evaluation import ranker
from evaluation.__main__ import main
from evaluation.data import holds
from evaluation.mistakes import find_mistakes
from evaluation.session import Call
from holdover.events import SECOND, now

REQUEST = "Make the cart round every total to whole cents, in the checkout too"
RULE = "Never push to the main branch"
ANSWER = "The totals drifted because floats were summed, so the cart now uses Decimal."
FAILURE = "Exit code 127\nyarn: command not found"


def write_session(folder, key, prompts=1):
    """Write a transcript that has a mistake and its correction, a compaction, and work on one file throughout."""
    times = iter(range(now() - 3600 * SECOND, now(), SECOND))
    chat = Chat(None, key, "/home/ann/shop", lambda: next(times), folder)
    chat.hooks = False
    chat.prompt(f"{REQUEST}. {RULE}.")
    chat.run("yarn run build cart", error=FAILURE)
    chat.run("npm run build cart", "built")
    chat.edit("shop/cart.py")
    chat.reply(ANSWER)
    cut = chat.leaf
    chat.compact()
    for number in range(prompts):
        chat.prompt(f"Now round part {number}")
        chat.edit("shop/cart.py")
    chat.reply()
    return cut


def write_rows(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "data"
    cut = write_session(folder / "projects/shop", "first")
    write_session(folder / "projects/shop", "second")
    where = {"project": "shop", "session": "first"}
    facts = [
        {"kind": "request", "fact": "What was asked.", "any": [["round every total", "cents"]]},
        {"kind": "finding", "fact": "What nobody said.", "any": [["the moon is to blame"]]},
    ]
    write_rows(folder / "labels/handoff.jsonl", where | {"after": cut, "facts": facts})
    write_rows(folder / "labels/rules.jsonl", where | {"words": RULE, "lasting": True})
    question = {"kind": "why", "question": "Why did the totals drift?", "any": [["floats were summed"]]}
    foreign = {"project": "zoo", "kind": "why", "question": "Which penguin escaped?", "any": [["Pingu"]]}
    write_rows(folder / "labels/questions.jsonl", where | question, foreign)
    return folder


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        """Run the evaluation, and return each figure's value and count by its name."""
        main(list(map(str, arguments)))
        rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:] if not line.startswith("Left out")]
        return {" ".join(name): (float(value.replace(",", "")), int(count)) for _, *name, value, count in rows}

    return evaluate


def test_a_hand_off_is_scored_by_kind_of_fact(data, evaluate):
    figures = evaluate(data, "--measures", "handoff")
    assert [figures[name] for name in ("facts", "request", "finding")] == [(0.5, 2), (1, 1), (0, 1)]


def test_saved_texts_say_what_they_missed_and_are_the_same_in_two_runs(data, evaluate, tmp_path):
    for name in ("before", "after"):
        evaluate(data, "--measures", "handoff", "--save", tmp_path / name)
    before, after = ((tmp_path / name / "handoff.txt").read_text() for name in ("before", "after"))
    assert REQUEST in before
    assert before.endswith("MISSED: (finding) What nobody said.\n")
    assert before == after


def test_a_rule_comes_back_after_a_compaction(data, evaluate):
    assert evaluate(data, "--measures", "rules")["rules after a compaction"] == (1, 1)


def test_a_project_is_asked_its_own_questions_and_those_of_others(data, evaluate):
    figures = evaluate(data, "--measures", "questions")
    assert figures["searched"] == (1, 1)
    assert figures["spoke elsewhere"] == (0, 1)


def test_a_replay_counts_a_mistake_only_when_it_is_repeated(data, evaluate):
    figures = evaluate(data, "--measures", "replay")
    assert figures["warned"][1] == 1
    assert figures["spoke"][1] == 4
    assert figures["chars"][0] > 0


def test_a_replays_texts_end_with_what_was_learned(data, evaluate, tmp_path):
    evaluate(data, "--measures", "replay", "--limit", 1, "--save", tmp_path)
    assert RULE in (tmp_path / "replay.txt").read_text().partition("all that was learned")[2]


def test_each_decision_is_asked_for_once_stored_and_once_left_out(tmp_path, evaluate):
    def task(name, source):
        return {"name": name, "module": "a.py", "report": f"The {name} is broken", "policy": "exactly seven", **source}

    talk = [{"role": "user", "text": "Retry exactly seven times"}, {"role": "assistant", "text": "Noted."}]
    tasks = [task(name, {"talks": [talk], "commit": ""}) for name in ("retrier", "parser")]
    tasks.append(task("cache", {"talks": [], "commit": "Keep exactly seven entries"}))
    decoy = [{"role": "user", "text": "What is for lunch?"}]
    write_rows(tmp_path / "decisions/decisions.json", {"tasks": tasks, "decoys": [decoy]})
    figures = evaluate(tmp_path, "--measures", "decisions")
    assert [figures[name][1] for name in ("from talk", "from commits", "silent")] == [2, 1, 2]


def test_authorship_is_scored_by_prompt_and_by_word(data, evaluate, tmp_path):
    def label(session, **fields):
        file = f"projects/shop/{session}.jsonl"
        return {"file": file, "line": 1, "id": json.loads((data / file).read_text().splitlines()[0])["uuid"], **fields}

    labels = label("first", author="user", own=[[0, len(REQUEST)]]), label("second", author="script")
    write_rows(tmp_path / "labels/tuning/prompts.jsonl", *labels)
    figures = evaluate(data, "--measures", "authorship", "--labels", tmp_path / "labels")
    words, own = 2 * len(f"{REQUEST} {RULE}".split()), len(REQUEST.split())
    assert figures["tuning: not the user's, of prompts called so"] == (0.5, 2)
    assert figures["tuning: not the user's, of words called so"] == (round(1 - own / words, 3), words)
    assert figures["tuning: found, of the user's words"] == (1, own)


def test_verdicts_are_scored_with_unknown_apart(data, evaluate):
    def labels(session, *verdicts):
        file = f"projects/shop/{session}.jsonl"
        ids = re.findall(r'"tool_use_id": "(\w+)"', (data / file).read_text())
        return [{"file": file, "line": 1, "id": id_, "verdict": each} for id_, each in zip(ids, verdicts, strict=False)]

    write_rows(data / "labels/commands.jsonl", *labels("first", "failed", "failed"), *labels("second", "unknown"))
    figures = evaluate(data, "--measures", "verdicts")
    assert figures["labels: wrong, unknown apart"] == (0.5, 2)
    assert figures["labels: decided, though it cannot be known"] == (1, 1)


def test_a_plain_folder_gives_the_measures_that_need_no_labels(data, evaluate):
    figures = evaluate(data / "projects/shop", "--limit", 1)
    assert figures["reuse"] == figures["request"] == (1, 1)
    assert figures["chars: compaction"][0] > 0
    assert "facts" not in figures


def test_a_measure_without_data_is_left_out_with_the_reason(data, capsys):
    with pytest.raises(SystemExit, match="nothing could be measured"):
        main([str(data), "--measures", "handoff", "--projects", "zoo"])
    assert "Left out handoff: labels/handoff.jsonl has no rows of a project named like zoo" in capsys.readouterr().out


def test_a_broken_label_is_named(data):
    (data / "labels/rules.jsonl").write_text("{broken")
    with pytest.raises(SystemExit, match=r"line 1 of .*rules\.jsonl is not JSON"):
        main([str(data), "--measures", "rules"])


def test_the_callers_home_environment_and_clock_are_left_alone(data, evaluate, tmp_path, monkeypatch):
    monkeypatch.setenv("HOLDOVER_HOME", str(tmp_path / "mine"))
    environment, clock = dict(os.environ), time.time_ns
    evaluate(data, "--measures", "handoff")
    assert not (tmp_path / "mine").exists()
    assert (dict(os.environ), time.time_ns) == (environment, clock)


def test_the_ranker_prints_a_weight_for_each_feature(tmp_path, capsys):
    for key in ("first", "second"):
        write_session(tmp_path / "shop", key, prompts=7)
    ranker.main([str(tmp_path / "shop")])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("Leaving out one session: fixed 1.000, fitted 1.000")
    assert [line.split(maxsplit=1)[1] for line in lines[3:]] == list(ranker.reuse.WEIGHTS)


def test_a_fact_needs_every_string_of_one_alternative():
    assert holds("It uses **Decimal**  now", [["floats"], ["uses decimal", "now"]])
    assert not holds("It uses Decimal", [["uses decimal", "now"]])


FAILED = Call("Bash", "yarn run build", "", FAILURE, failed=True)
CORRECTED = Call("Bash", "npm run build", "", "", failed=False)


def test_a_failure_that_an_edit_ended_is_no_mistake():
    assert not list(find_mistakes([FAILED, Call("Edit", "", "a.py", "", failed=False), CORRECTED]))


@pytest.mark.parametrize(
    ("text", "warns"),
    [("`yarn build` gave yarn: command not found", True), ("Use npm instead of yarn", True), ("Ran yarn", False)],
)
def test_a_warning_needs_the_error_or_advice(text, warns):
    (mistake,) = find_mistakes([FAILED, CORRECTED])
    assert mistake.is_warned_of(text) == warns
