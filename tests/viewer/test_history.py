"""The viewer shows commits, apart from memories."""

from contextlib import closing

import pytest
from support.api import Api
from support.history import commit, dated_git
from support.sandbox import wait_for
from support.viewer import links_in, text_of

pytestmark = pytest.mark.usefixtures("with_history")


def test_a_commit_is_listed_and_shown_with_its_author_files_revert_and_session(box, rig):
    name = commit(rig, "Round <b>per line</b>", "billing/levy.py", folder=box.project)
    revert = dated_git(rig, "revert", "--no-edit", "HEAD", folder=box.project, at=rig.time - 10**6)
    chat = box.chat()
    chat.start(), chat.prompt("Commit the rounding"), chat.run("git commit", f"[main {name[:7]}] Round"), chat.reply()
    with closing(Api(box)) as api:

        def page(path, **query):
            return api.client.get(path, params=query or None, follow_redirects=True).text

        wait_for(lambda: f"later reverted by {revert[:7]}" in text_of(page("/ui/memory", kind="commit")), pause=0.3)
        assert "per line" not in text_of(page("/ui/memory"))
        link = next(each for each in links_in(page("/ui/memory", q=name)) if each.startswith("/ui/memory/m"))
        wait_for(lambda: "Commit the rounding" in text_of(page(link)), pause=0.3)
        shown = page(link)
        assert f"commit {name[:7]} by Ada Lovelace" in text_of(shown)
        assert "billing/levy.py" in text_of(shown)
        assert "<b>per line" not in shown
        assert "Supersede" not in shown
        assert "/pin" not in shown
        assert "Committed" in text_of(page("/ui/sessions/s1"))
