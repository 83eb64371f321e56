"""The viewer's page of lessons."""

import html
import re
from contextlib import closing

import pytest
from support.api import Api
from support.viewer import change, text_of


@pytest.fixture
def routes(box):
    with closing(Api(box)) as routes:
        yield routes


def test_a_person_keeps_and_drops_a_lesson(box, routes):
    chat = box.chat("s1")
    chat.prompt("we only use <b>bold</b> labels, not italics")
    chat.reply()
    box.settle()
    project = re.search(r"project=([0-9a-f-]{8,})|value=\"([0-9a-f-]{32,})\"", routes.client.get("/ui/lessons").text)
    address = f"/ui/lessons?project={project[1] or project[2]}"

    def press(verb):
        action = re.search(rf'action="/ui(/lessons/\w+/{verb}[^"]*)"', routes.client.get(address).text)
        change(routes, html.unescape(action[1]))
        return text_of(routes.client.get(address).text)

    assert "we only use <b>bold</b> labels, not italics rule, kept" in press("keep")
    assert "No lessons yet" in press("drop")
