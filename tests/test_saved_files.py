"""Files as people and Windows save them give the clean file's result, or a message that names the cause."""

import pytest
import typer

from holdover.app import settings
from holdover.cli import doctor, importing
from holdover.errors import HoldoverError
from holdover.harnesses.conversation import ConversationReader
from holdover.hook.payload import read_rules

CONFIG = '# José\n[projects]\noff = ["/srv/café"]\n'


def test_settings_from_notepad_mean_the_same_to_the_daemon_and_the_hook(tmp_path):
    (tmp_path / "config.toml").write_text(CONFIG, "utf-8-sig", newline="\r\n")
    assert settings.load(tmp_path / "config.toml")[0].projects.off == ("/srv/café",)
    assert read_rules(str(tmp_path)).projects.off == ("/srv/café",)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_project_in_another_encoding_is_not_left_on_in_silence(tmp_path, encoding):
    (path := tmp_path / "config.toml").write_text(CONFIG, encoding)
    with pytest.raises(HoldoverError, match="line 1 of the file is not UTF-8"):
        settings.load(path)
    assert read_rules(str(tmp_path)).projects is None


def test_doctor_names_a_project_that_is_no_folder(rig):
    rig.configure('[projects]\noff = ["shop", "~/other"]\n')
    check = doctor._settings(rig.home)
    assert not check.ok and check.detail.endswith("no effect: 'shop'")


def test_whole_numbers_may_have_a_point(tmp_path):
    first, second = (
        ConversationReader(tmp_path, lambda name, _: name, "").read({"session": n, "id": n, "text": "Ship it"})
        for n in (12, 12.0)
    )
    assert first == second and first[0].session == "12"


def test_import_names_an_array_and_an_empty_file_and_takes_capitals(tmp_path, capsys):
    (folder := tmp_path / "talks").mkdir()
    (folder / "A.JSONL").write_text('{"session": "a", "text": "Ship it"}\r\n')
    (folder / "empty.jsonl").touch()
    (array := tmp_path / "array.json").write_text('[\n{"session": "b", "text": "Wait"}, {}\n]')
    with pytest.raises(typer.Exit):
        importing.import_([folder, array])
    printed = capsys.readouterr()
    assert "Imported 1 new event" in printed.out
    assert "empty.jsonl is empty" in printed.err and "one object on each line" in printed.err
