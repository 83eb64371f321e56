"""A repository keeps what was recorded of it when it moves, and whatever takes its place gets none of that."""

import shutil

import pytest
from sqlalchemy import delete, select, update
from support.claude import files_holding, git, repository

from holdover.access import tokens
from holdover.app.wiring import wire
from holdover.gitdir import Fingerprint, fingerprint, is_same_clone
from holdover.store import schema

REMOTE = "https://example.com/team/shop.git"


def without_a_commit(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    return folder


def without_a_template(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "--template=")
    return folder


def work_in(rig, folder, key="first"):
    (folder / "export.py").write_text("x = 1")
    chat = rig.chat(key, folder)
    chat.start()
    chat.prompt("Add the invoice export, as CSV with a header")
    chat.edit("export.py")
    chat.run(f"cd {folder} && pytest", "3 passed")
    chat.reply("Half of it is done.")
    rig.remember("The database listens on port 5433", project=str(folder), pinned=True)
    rig.run_jobs()
    return chat


def inherited(rig, folder, key="next"):
    """Return which of the memory and the brief a new session gets there."""
    chat = rig.chat(key, folder)
    handed = chat.start() + chat.prompt("continue")
    return {name for name, text in (("memory", "5433"), ("brief", "invoice export")) if text in handed}


def names(rig):
    with rig.services.database.read() as connection:
        return sorted(connection.scalars(select(schema.projects.c.name)))


def as_the_last_release_left_it(rig):
    with rig.services.database.write() as connection:
        connection.execute(delete(schema.project_aliases).where(schema.project_aliases.c.alias.startswith("clone:")))
        connection.execute(delete(schema.facts).where(schema.facts.c.name == "projects_surveyed"))


def upgrade(rig):
    wire(rig.home, rig.services.database, rig.clock, rig.services.memory_service.searcher.embedder)


def bare_with_a_worktree(rig, top, git_folder, *, pointer=True):
    top.mkdir(parents=True)
    git(top, "clone", "-q", "--bare", str(rig.project), git_folder)
    if pointer:
        (top / ".git").write_text(f"gitdir: ./{git_folder}\n")
    git(top / git_folder, "worktree", "add", "-q", str(top / "main"), "main")
    return top / "main"


@pytest.mark.parametrize("make", [repository, lambda f: repository(f, REMOTE), without_a_commit, without_a_template])
@pytest.mark.parametrize("stranger_first", [False, True])
def test_memory_and_brief_follow_a_move_and_a_stranger_gets_neither(rig, tmp_path, make, stranger_first):
    work_in(rig, old := make(tmp_path / "code/ledger"))
    new = old.rename(tmp_path / "books")
    if stranger_first:
        assert not inherited(rig, repository(old), "stranger")
    assert inherited(rig, new) == {"memory", "brief"}
    if not stranger_first:
        assert not inherited(rig, repository(old), "stranger")
    assert names(rig) == ["books", "ledger"]


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("by_link", [False, True])
def test_the_paths_in_a_brief_follow_each_move(rig, tmp_path, by_link):
    (tmp_path / "link").symlink_to(rig.project)
    work_in(rig, tmp_path / "link" if by_link else rig.project)
    rig.chat("second", moved := rig.project.rename(tmp_path / "shop-api")).start()
    handed = rig.chat("third", moved.rename(tmp_path / "shop-2")).start()
    assert "Files changed: export.py\n" in handed
    assert "gone" not in handed and "shop-api" not in handed and f"{tmp_path}/link" not in handed


def test_a_resumed_session_follows_its_repository(rig, tmp_path):
    chat = work_in(rig, rig.project)
    chat.cwd = str(rig.project.rename(tmp_path / "moved"))
    repository(rig.project)
    assert "gone" not in chat.start("resume")
    assert rig.session("first").folder == chat.cwd
    assert rig.remember("Ship on Fridays", "first", project="").project_id == rig.session("first").project_id


def test_two_repositories_may_swap_places(rig, tmp_path):
    work_in(rig, rig.project)
    rig.chat("other", other := repository(tmp_path / "other")).prompt("Paint the fence a light green")
    spare = rig.project.rename(tmp_path / "spare")
    other.rename(rig.project)
    spare.rename(other)
    assert inherited(rig, other) == {"memory", "brief"}
    assert "Paint the fence" in rig.chat("last", rig.project).start()


def test_worktrees_follow_a_move_of_the_folder_that_holds_them_all(rig, tmp_path):
    main = repository(tmp_path / "code/ledger")
    git(main, "worktree", "add", "-q", "--detach", "../fix")
    work_in(rig, tmp_path / "code/fix")
    new = (tmp_path / "code").rename(tmp_path / "src")
    git(new / "ledger", "worktree", "repair", "../fix")
    assert inherited(rig, new / "fix") == {"memory", "brief"}


def test_a_plain_folder_in_the_old_place_gets_nothing(rig, tmp_path):
    work_in(rig, rig.project)
    rig.project.rename(tmp_path / "moved")
    rig.project.mkdir()
    assert not inherited(rig, rig.project)


def test_a_repository_made_where_one_was_deleted_gets_nothing(rig):
    work_in(rig, rig.project)
    shutil.rmtree(rig.project)
    assert not inherited(rig, repository(rig.project))


def test_a_folder_that_becomes_a_repository_keeps_everything(rig, tmp_path):
    (folder := tmp_path / "notes").mkdir()
    work_in(rig, folder)
    assert inherited(rig, repository(folder)) == {"memory", "brief"}


def test_everyday_git_commands_do_not_make_another_repository(rig, tmp_path):
    work_in(rig, rig.project)
    git(rig.project, "tag", "v1")
    git(rig.project, "gc", "-q")
    (rig.project / ".git/hooks/pre-commit").touch()
    assert inherited(rig, rig.project.rename(tmp_path / "moved")) == {"memory", "brief"}


@pytest.mark.parametrize("copy", [shutil.copy, shutil.copy2], ids=["cp -r", "cp -a"])
def test_a_copy_takes_nothing_from_its_original(rig, tmp_path, copy):
    work_in(rig, rig.project)
    assert not inherited(rig, shutil.copytree(rig.project, tmp_path / "copies/shop", copy_function=copy), "copy")
    assert inherited(rig, rig.project) == {"memory", "brief"}


def test_a_move_by_copying_and_deleting_is_followed(rig, tmp_path):
    work_in(rig, rig.project)
    new = shutil.copytree(rig.project, tmp_path / "disk/shop")
    shutil.rmtree(rig.project)
    assert inherited(rig, new) == {"memory", "brief"}


def test_on_another_disk_a_clone_may_have_another_name(rig, tmp_path):
    then = fingerprint(str(rig.project))
    now = Fingerprint(then.device + 1, then.inode + 1, then.times)
    assert is_same_clone(then, str(tmp_path / "old/gone"), now, "/disk/renamed")
    assert not is_same_clone(then, str(rig.project), now, "/disk/renamed")


@pytest.mark.parametrize("begin", [shutil.copytree, lambda source, to: git(source, "clone", "-q", ".", str(to))])
def test_projects_begun_from_one_template_stay_apart(rig, tmp_path, begin):
    begin(rig.project, app := tmp_path / "app")
    work_in(rig, app)
    first = app.rename(tmp_path / "first")
    begin(rig.project, app)
    assert not inherited(rig, app, "second")
    assert inherited(rig, first) == {"memory", "brief"}


@pytest.mark.parametrize("remote", [REMOTE, None])
def test_cloning_again_in_the_same_place_keeps_everything(rig, tmp_path, remote):
    def clone():
        git(tmp_path, "clone", "-q", str(rig.project), "app")
        git(tmp_path / "app", "remote", "set-url", "origin", remote or str(rig.project))
        return tmp_path / "app"

    work_in(rig, app := clone())
    shutil.rmtree(app)
    assert inherited(rig, clone()) == {"memory", "brief"}


def test_a_repository_that_is_renamed_on_its_host_too_keeps_everything(rig, tmp_path):
    work_in(rig, old := repository(tmp_path / "old", REMOTE))
    git(new := old.rename(tmp_path / "new"), "remote", "set-url", "origin", "https://example.com/team/new")
    assert inherited(rig, new) == {"memory", "brief"}
    assert not inherited(rig, repository(tmp_path / "fresh", REMOTE), "fresh")


def test_a_token_for_the_project_follows_it(rig, tmp_path):
    work_in(rig, rig.project)
    with rig.services.database.write() as connection:
        tokens.create(connection, "ci", "default", str(rig.project), ["recall"], rig.clock())
    rig.chat("next", new := rig.project.rename(tmp_path / "moved")).start()
    with rig.services.database.read() as connection:
        assert connection.scalar(select(schema.tokens.c.project)) == str(new)


def test_a_forgotten_folder_name_is_not_taken_for_a_move(rig, tmp_path):
    rig.time += 60_000_000
    work_in(rig, folder := repository(tmp_path / "nightjar", REMOTE))
    rig.forget(text="nightjar")
    rig.services.memory_service.follow_move(str(folder))
    assert not files_holding(rig.home.path, "nightjar")


def test_nothing_is_written_into_the_repository(rig, tmp_path):
    def contents(folder):
        return {path.relative_to(folder): path.stat().st_mtime_ns for path in folder.rglob("*")}

    before = contents(rig.project)
    rig.chat().prompt("Add the invoice export")
    rig.chat("next", new := rig.project.rename(tmp_path / "moved")).start()
    assert contents(new) == before


@pytest.mark.databases("sqlite", "postgresql")
def test_an_older_home_follows_a_move_made_after_the_upgrade(rig, tmp_path):
    work_in(rig, rig.project)
    as_the_last_release_left_it(rig)
    upgrade(rig)
    assert inherited(rig, rig.project.rename(tmp_path / "moved")) == {"memory", "brief"}


def test_an_older_home_follows_an_earlier_move_by_the_remote(rig, tmp_path):
    old = repository(tmp_path / "old", REMOTE)
    rig.time += 1_000_000
    work_in(rig, old)
    as_the_last_release_left_it(rig)
    new = old.rename(tmp_path / "new")
    upgrade(rig)
    assert inherited(rig, new) == {"memory", "brief"}


def test_an_older_home_gives_nothing_to_a_repository_made_after_its_last_session(rig):
    rig.time -= 60_000_000
    work_in(rig, rig.project)
    as_the_last_release_left_it(rig)
    shutil.rmtree(rig.project)
    repository(rig.project)
    upgrade(rig)
    assert not inherited(rig, rig.project)


@pytest.mark.parametrize(
    ("top", "git_folder", "pointer"),
    [
        ("ledger", ".bare", True),
        ("ledger", ".bare", False),
        ("ledger", "repo.git", True),
        ("ledger", ".git", False),
        ("code", "ledger.git", False),
    ],
)
def test_a_bare_repository_is_named_after_its_project(rig, tmp_path, top, git_folder, pointer):
    work_in(rig, bare_with_a_worktree(rig, tmp_path / top, git_folder, pointer=pointer))
    assert names(rig) == ["ledger"]
    as_the_last_release_left_it(rig)
    with rig.services.database.write() as connection:
        connection.execute(update(schema.projects).values(name="ledger" if git_folder == ".git" else git_folder))
    upgrade(rig)
    assert names(rig) == ["ledger"]


def test_a_bare_repository_is_followed_with_its_worktrees(rig, tmp_path):
    work_in(rig, bare_with_a_worktree(rig, tmp_path / "ledger", ".bare"))
    git(new := (tmp_path / "ledger").rename(tmp_path / "books"), "worktree", "repair", "main")
    assert inherited(rig, new / "main") == {"memory", "brief"}
    assert names(rig) == ["books"]
