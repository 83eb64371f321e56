"""What a person did to a rule under the first release holds today, although words are stemmed in another way."""

import gzip
import json
from contextlib import closing

import pytest
from support.old_rules import EXPECTED, FIXTURES, import_and_rebuild, rules
from support.rig import Rig

from holdover.analysis.prompts.reading import signals_in
from holdover.archive.rebuild import rebuild
from holdover.events import Prompt
from holdover.sessions import projects
from holdover.workspace import Place

KEYS = {
    "Never add dependencies without a review.": "1110dd2abd81544c2b88",
    "Always write descriptive commit summaries.": "97eb3ac02332cc160575",
    "Remember that the nightly deployment copies the libraries.": "1fa9b0e59c5d49bb2c4e",
    "Always retry flaky queries.": "68b98d36ba1f513ffc70",
    "Don't touch the generated libraries until the release is tagged.": "e4626ad18c3e1bec9ea4",
    "Use httpie, not curl.": "5bdbac4d8d75dd237d52",
    "We decided to store prices as integer cents.": "82c0d4553f3718d4768f",
    "You can push to main now": "976193bff014817da9ca",
}


@pytest.mark.parametrize(("sentence", "key"), KEYS.items())
def test_a_key_never_changes(sentence, key):
    assert [signal.key for signal in signals_in(Prompt(sentence))] == [key]


def test_they_survive_a_rebuild_of_the_old_home(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "holdover.db").write_bytes(gzip.decompress((FIXTURES / "0010.db.gz").read_bytes()))
    with closing(Rig(tmp_path)) as rig:
        rebuild(rig.services.database, rig.services.journal.workspaces, rig.clock())
        assert rules(rig) == EXPECTED


def test_they_survive_an_import_of_the_old_export(rig):
    import_and_rebuild(rig)
    assert rules(rig) == EXPECTED


def test_they_survive_an_import_into_a_home_that_already_knows_the_repository(rig):
    records = map(json.loads, gzip.decompress((FIXTURES / "0010.jsonl.gz").read_bytes()).splitlines())
    session = next(record for record in records if record["record"] == "session")
    with rig.services.database.write() as connection:
        projects.ensure(connection, Place(session["workspace"], session["repository"], session["remote"]))
    import_and_rebuild(rig)
    assert rules(rig) == EXPECTED
