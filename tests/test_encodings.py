"""Text that is not UTF-8 is refused by name. A program's record, which nobody can save again, is kept with a word."""

import json
import os

import pytest
import typer

from holdover.cli import app, importing
from holdover.errors import HoldoverError
from holdover.harnesses.staged import Staging
from holdover.privacy.decode import NotUtf8Error, decode_object, decode_text

TEXT = "Don’t deploy from Zürich"
SAVED = f"Rules\n{TEXT}\n".encode("cp1252")
TYPED = os.fsdecode(TEXT.encode("cp1252"))


def conversation(path, *texts, encoding="cp1252"):
    rows = (json.dumps({"session": "s1", "text": text}, ensure_ascii=False) for text in texts)
    path.write_text("".join(f"{row}\n" for row in rows), encoding)
    return path


def test_the_error_names_the_line_and_quotes_nothing():
    with pytest.raises(NotUtf8Error, match=r"^line 2 of rules\.txt is not UTF-8$"):
        decode_text(SAVED, "rules.txt")
    with pytest.raises(NotUtf8Error, match=r"^the input is not UTF-8$"):
        decode_object(b'{"content": "caf\xe9"}')


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("remember", "-"), "line 2 of stdin"),
        (("remember", TYPED), "argument 2"),
        (("task", "add", "Ship", f"--description={TYPED}"), "argument 4"),
        (("message", "send", "-"), "line 2 of stdin"),
        (("doc", "write", "instructions", "--file", "rules.txt"), "line 2 of rules.txt"),
    ],
)
def test_a_command_refuses_it_and_stores_nothing(box, arguments, cause):
    (box.project / "rules.txt").write_bytes(SAVED)
    assert f"{cause} is not UTF-8" in box.cli(*arguments, stdin=SAVED, check=False).stderr
    assert "deploy" not in box.cli("export").stdout


def test_a_path_may_hold_any_bytes(tmp_path):
    for argument in (f"{tmp_path}/{TYPED}", f"--file={tmp_path}/{TYPED}"):
        assert app._decoded(argument, 1) == argument


def test_an_argument_in_utf_8_is_read_in_a_locale_that_knows_only_ascii():
    assert app._decoded(TEXT.encode().decode("ascii", "surrogateescape"), 1) == TEXT


def test_a_conversation_is_refused_whole_and_read_once_it_is_converted(tmp_path, capsys):
    path = conversation(tmp_path / "talk.jsonl", "Ship it", TEXT, "Thanks")
    with pytest.raises(typer.Exit):
        importing.import_([path])
    assert f"line 2 of {path} is not UTF-8" in capsys.readouterr().err
    importing.import_([conversation(path, "Ship it", TEXT, "Thanks", encoding="utf-8")])
    assert "Imported 3 new events from 1 file\n" in capsys.readouterr().out


def test_a_transcripts_line_is_skipped_by_cause_and_added_once_it_is_converted(rig, caplog):
    chat = rig.chat()
    chat.hooks = False
    for text in ("Ship it", "caf@", "Thanks"):
        chat.prompt(text)
    written = chat.path.read_bytes()
    chat.path.write_bytes(written.replace(b"caf@", b"caf\xe9"))
    assert rig.read(chat.path).broken == 1
    assert f"of {chat.path}: the input is not UTF-8" in caplog.text
    assert rig.texts("prompt") == ["Ship it", "Thanks"]
    chat.path.write_bytes(written.replace(b"caf@", "café".encode()))
    rig.read(chat.path)
    assert sorted(rig.texts("prompt")) == ["Ship it", "Thanks", "café"]


def test_an_import_that_can_read_no_line_names_the_cause(tmp_path, capsys):
    with pytest.raises(typer.Exit):
        importing.import_([conversation(tmp_path / "talk.jsonl", TEXT)])
    assert "line 1: the input is not UTF-8" in capsys.readouterr().err


def test_the_turn_of_an_unreadable_private_prompt_is_not_recorded(rig, caplog):
    chat = rig.chat()
    chat.hooks = False
    chat.prompt("Ship it")
    chat.prompt("<private>caf@</private>")
    chat.run("cat diary", "quokka")
    chat.path.write_bytes(chat.path.read_bytes().replace(b"caf@", b"caf\xe9"))
    rig.read(chat.path)
    assert [event.body.kind for event in rig.events() if event.body.kind in ("prompt", "tool_call")] == ["prompt"]
    assert "not UTF-8. It has a private tag" in caplog.text


def test_a_connectors_transcript_is_refused(tmp_path):
    (path := tmp_path / "talk.txt").write_bytes(SAVED)
    with pytest.raises(HoldoverError, match="transcriptPath: line 2 of the file is not UTF-8"):
        Staging(str(tmp_path), 1000).read(str(path))


def test_a_hooks_event_is_kept_and_the_log_says_so(rig, caplog):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "cwd": str(rig.project), "prompt": "café"}
    rig.daemon.deliver(rig.head(), json.dumps(payload, ensure_ascii=False).encode("cp1252"))
    assert rig.texts("prompt") == ["caf\ufffd"]
    assert "a claude-code payload is not UTF-8" in caplog.text
