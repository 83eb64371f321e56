"""Patterns in `projects.off` and `projects.on`."""

import pytest

from holdover.privacy.projects import ProjectRules


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize(
    ("entry", "off", "recorded"),
    [
        ("/w/clients/*", ["/w/clients/acme", "/w/clients/.x/a/b.py"], ["/w/clients", "/w/clients-old/acme"]),
        ("/w/clients/*/", ["/w/clients/acme"], ["/w/acme"]),
        ("/w/clients/**", ["/w/clients", "/w/clients/a/b"], ["/w"]),
        ("/w/*/secret", ["/w/a/secret/x"], ["/w/a/b/secret", "/w/a/secrets"]),
        ("/w/**/secret", ["/w/secret", "/w/a/b/secret/x"], ["/v/secret"]),
        ("**/nda-*", ["/w/nda-acme/src"], ["/w/panda-acme"]),
        ("/w/app[0-9]?", ["/w/app12"], ["/w/app1", "/w/APP12"]),
        ("/w/[slug]", ["/w/[slug]/page.tsx"], ["/w/slug"]),
    ],
)
def test_a_pattern_covers_what_it_matches_and_all_beneath(entry, off, recorded, is_local):
    rules = ProjectRules(off=(entry,), is_local=is_local)
    assert [path for path in off + recorded if rules.records(path)] == recorded


def test_a_pattern_may_begin_in_the_home_and_switch_on(tmp_path):
    rules = ProjectRules(on=("~/open/*",), opt_in=True)
    assert [rules.records(str(tmp_path / "user" / name)) for name in ("open/shop", "closed/shop")] == [True, False]


def test_a_folder_outweighs_a_pattern_as_deep():
    rules = ProjectRules(off=("/w/*",), on=("/w/open",))
    assert [rules.records(path) for path in ("/w/open/a.py", "/w/other")] == [True, False]


def test_a_folder_with_brackets_in_its_name_is_no_pattern(tmp_path):
    (tmp_path / "[ab]").mkdir()
    assert ProjectRules(off=(str(tmp_path / "[ab]"),)).records(str(tmp_path / "a"))


def test_a_pattern_covers_where_a_matching_link_leads(tmp_path):
    for name in ("clients", "disk"):
        (tmp_path / name).mkdir()
    (tmp_path / "clients/acme").symlink_to(tmp_path / "disk")
    assert not ProjectRules(off=(f"{tmp_path}/clients/*",)).records(str(tmp_path / "disk/plan.md"))


@pytest.mark.parametrize("name", ["a\0b", "\ud800", "x" * 5000, "a/" * 3000, "../off/a"])
def test_any_path_gets_an_answer(tmp_path, name):
    rules = ProjectRules(off=(f"{tmp_path}/of[f]",))
    assert not rules.records(f"{tmp_path}/off/{name}")
    assert rules.records(f"{tmp_path}/on/on/{name}")
