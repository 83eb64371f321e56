"""A text is forgotten in every spelling that tools give it, and stays out in each."""

import html
import json
import unicodedata
from urllib.parse import quote, quote_plus

import pytest
from support.claude import files_holding

from holdover.forgetting.text_matcher import TextMatcher
from holdover.sessions import fingerprints

TEXT = 'Jürgen "Qqmann" & Søn/😀x'
SPELLINGS = {
    "JSON": json.dumps,
    "JSON twice": lambda text: json.dumps(json.dumps({"name": f"\n{text}"})),
    "JSON of PHP": lambda text: json.dumps(text).replace("/", "\\/"),
    "JSON of NFD": lambda text: json.dumps(unicodedata.normalize("NFD", text)),
    "URL": lambda text: quote(f"name: {text}", safe=""),
    "URL twice": lambda text: quote(quote(text)),
    "form": quote_plus,
    "JSON in a URL": lambda text: quote(json.dumps(text)),
    "HTML": lambda text: html.escape(text).replace("ü", "&uuml;"),
    "XML": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "Python's bytes": lambda text: repr(text.encode()),
    "Python's ascii": ascii,
    "git's path": lambda text: "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in text.encode()),
    "shell": lambda text: text.replace(" ", "\\ ").replace("&", "\\&"),
    "slug": lambda text: text.lower().replace(" ", "-"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_found_and_is_known_by_its_fingerprint(spelling):
    spelled, other = (SPELLINGS[spelling](text) for text in (TEXT, TEXT.replace("ü", "ö")))
    wanted, known = TextMatcher(TEXT), [fingerprints.fingerprint(TEXT)]
    assert wanted.sieve.lower() in spelled.lower()
    assert wanted.is_in(spelled) and fingerprints.is_in(spelled, known)
    assert not wanted.is_in(other) and not fingerprints.is_in(other, known)


@pytest.mark.parametrize("text", ["C:\\new\\table", "100%25 sure", "R&amp;D"])
def test_a_text_that_looks_escaped_is_found_as_it_is(text):
    assert TextMatcher(text).is_in(text) and TextMatcher(text).is_in(json.dumps(text))


@pytest.mark.parametrize("broken", ["\\ud83d", "\\u12", "%f", "%ff%", "\\777\\", "\\U00ffffff", f"&#{'9' * 5000};"])
def test_a_broken_escape_hides_nothing(broken):
    assert TextMatcher("Jürgen").is_in(f"{broken} J\\u00fcrgen")


def test_escaped_text_and_nested_keys_go_and_stay_out_of_a_transcript_that_is_read_later(rig):
    unread = rig.chat("unread")
    unread.hooks = False
    for chat in (rig.chat(), unread):
        chat.prompt("Look up the contact")
        for spell in SPELLINGS.values():
            chat.run("curl -s localhost/contact", spell(TEXT))
        chat.tool("mcp__db__find", {"filters": [{"where": {TEXT: 1}}]}, "ok")
        chat.run("date", "Monday")
    rig.forget(text=TEXT)
    rig.read(unread.path)
    rig.run_jobs()
    assert not files_holding(rig.home.path, "mann")
    for key in ("s1", "unread"):
        assert [event.body.command for event in rig.events(key, "tool_call")] == ["date"]
