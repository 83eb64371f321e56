"""The viewer's search finds tasks, messages and documents too."""

import pytest
from support.viewer import change, links_in

from holdover.sessions import projects

KINDS = {
    "task": ("/tasks", {"title": "Check the <b>wombat</b> invoices"}),
    "message": ("/messages", {"to": "any", "content": "The <b>wombat</b> invoices are late"}),
    "document": ("/documents", {"name": "billing", "content": "We send <b>wombat</b> invoices monthly"}),
}


@pytest.fixture
def project(rig):
    rig.chat().prompt("Round the totals.")
    with rig.services.database.read() as connection:
        return projects.described(connection, rig.session().project_id).uid


@pytest.fixture
def written(viewer, project):
    for path, fields in KINDS.values():
        change(viewer, path, project=project, **fields)
    return viewer


def test_each_is_found_as_text_and_leads_to_its_page(written):
    page = written.get("/ui/memory", q="wombat invoices")
    assert "<b>" not in page
    found = [link for link in links_in(page) if link.startswith(("/ui/tasks/", "/ui/messages/", "/ui/documents/"))]
    assert len(found) == len(KINDS)
    assert all("<b>wombat</b>" in written.text(link) for link in found)


@pytest.mark.parametrize("kind", KINDS)
def test_one_kind_can_be_asked_for(written, project, kind):
    text = written.text("/ui/memory", q="wombat", kind=kind, project=project)
    assert text.count("<b>wombat</b>") == 1
    assert f"{kind} shop from" in text


def test_other_words_find_none(written):
    assert "Nothing matches" in written.text("/ui/memory", q="numbat")
