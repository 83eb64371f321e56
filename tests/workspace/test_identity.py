"""Which folders are one project, and which are one workspace."""

import pytest
from support.claude import git, repository

from holdover.gitdir import normal_remote
from holdover.privacy.projects import ProjectRules


def session_in(rig, key, folder):
    rig.chat(key, folder).prompt(f"Work on the task that is called {key}, and test it")
    return rig.session(key)


def test_two_repositories_with_one_name_stay_apart(rig, tmp_path):
    a, b = (session_in(rig, name, repository(tmp_path / name / "api")) for name in "ab")
    assert a.project_id != b.project_id
    handed = rig.chat("new", tmp_path / "a" / "api").start()
    assert "called a" in handed and "called b" not in handed


def test_a_subfolder_and_a_link_are_the_same_workspace(rig, tmp_path):
    (rig.project / "src").mkdir()
    (tmp_path / "link").symlink_to(rig.project)
    first = session_in(rig, "first", rig.project / "src")
    assert "called first" in rig.chat("new", tmp_path / "link").start()
    assert (rig.session("new").workspace, rig.session("new").project_id) == (first.workspace, first.project_id)


def test_a_worktree_shares_the_project_but_not_the_brief(rig, tmp_path):
    git(rig.project, "worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    main = session_in(rig, "main", rig.project)
    handed = rig.chat("new", tmp_path / "side").start()
    assert "Session Recovery Context" not in handed and "Other sessions:\n- [s1]" in handed
    side = session_in(rig, "side", tmp_path / "side")
    assert (side.project_id, side.branch) == (main.project_id, "side")
    assert not ProjectRules(off=(str(rig.project),)).records(str(tmp_path / "side"))


def test_clones_share_the_project_and_its_credentials_are_not_kept(rig, tmp_path):
    one = session_in(rig, "one", repository(tmp_path / "one", "git@example.com:Team/shop.git"))
    two = session_in(rig, "two", repository(tmp_path / "two", "https://ada:tulip77@example.com/team/shop"))
    assert one.project_id == two.project_id
    assert "tulip77" not in rig.exported()


def test_the_agent_changing_folder_does_not_move_the_session(rig, tmp_path):
    chat = rig.chat()
    chat.start()
    chat.cwd = str(repository(tmp_path / "other"))
    chat.run("ls")
    assert rig.session().workspace == str(rig.project)


def test_a_repository_of_dotfiles_does_not_join_the_folders_under_it(rig, tmp_path):
    (repository(tmp_path / "user") / "notes").mkdir()
    assert session_in(rig, "a", tmp_path / "user" / "notes").workspace == str(tmp_path / "user" / "notes")


@pytest.mark.parametrize("url", ["ssh://git@host:22/a/b.git", "git@host:a/b", "https://host/a/b.git/"])
def test_remotes_have_one_spelling(url):
    assert normal_remote(url) == "host/a/b"


def test_the_most_specific_rule_decides():
    rules = ProjectRules(off=("/w",), on=("/w/open",))
    assert [rules.records(f) for f in ("/w/x", "/w/open/x", "/work")] == [False, True, True]
    assert not rules._replace(opt_in=True).records("/work")
