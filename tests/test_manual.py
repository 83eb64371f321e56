"""The manual's references against the code, in both directions."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import surface

from holdover.compat.agent_protocol.operations import OPERATIONS
from holdover.harnesses.registry import HARNESSES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("integrations/*/README.md")]
COMMANDS = surface.commands()
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def text(page):
    return (ROOT / "docs" / f"{page}.md").read_text()


def rows(page, heading):
    """The cells of each row, in the tables whose first column has this heading."""
    tables = re.findall(rf"(?m)^\| {heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", text(page))
    return [re.split(r"(?<!\\)\|", line)[1:-1] for table in tables for line in table.splitlines()]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def names(cell):
    """Without the values, which stand in brackets."""
    return code(re.sub(r"\(.*?\)", "", cell))


def commands_in(usage):
    """`task done\\|cancel ID` is two, and a bare `task` is `task list`."""
    first, second, *_ = [*usage.removeprefix("holdover ").split(), "", ""]
    if first in COMMANDS:
        return [first]
    return [f"{first} {each}" for each in (second if second[:1].isalpha() else "list").split("\\|")]


def flags_of(command):
    return {flag for option in COMMANDS[command] for flag in surface.flags(option)}


def test_the_references_are_those_that_the_code_generates():
    done = subprocess.run([sys.executable, ROOT / "scripts/references.py", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_command_setting_and_tool_has_a_row():
    usages = [code(cells[0])[0] for cells in rows("commands", "Command")]
    assert {command for usage in usages for command in commands_in(usage)} == set(COMMANDS)
    assert {code(cells[0])[0] for cells in rows("settings", "Setting")} == set(surface.settings())
    assert {code(cells[0])[0] for cells in rows("mcp", "Tool")} | set(OPERATIONS) == set(surface.tools())


def test_commands_that_pages_and_messages_name_exist():
    groups = {command.split()[0] for command in COMMANDS}
    for path in (*PAGES, *(ROOT / "src").rglob("*.py")):
        for first, rest in re.findall(r"(?m)(?:`|^\$ |^)holdover ([a-z]+)([^`#\n]*)", path.read_text()):
            assert first in groups, (path, first)
            meant = [each for each in commands_in(first + rest) if each in COMMANDS]
            meant = meant or [each for each in COMMANDS if each.split()[0] == first]
            assert set(FLAG.findall(rest)) <= {"--help"}.union(*map(flags_of, meant)), (path, first, rest)


def test_every_harness_is_in_the_table_of_what_is_tested():
    assert {name for cells in rows("harnesses", "Harness") for name in code(cells[0])} == set(HARNESSES)


def test_every_operation_of_the_protocol_has_a_row_with_exactly_its_arguments():
    (common,) = re.findall(r"(?m)^All take (.*?)\. ", text("protocol"))
    in_protocol = {code(cells[0])[0]: {*names(cells[1]), *names(common)} for cells in rows("protocol", "Operation")}
    assert set(in_protocol) == set(OPERATIONS)
    tools, core = surface.tools(), surface.tools("core")
    for name, fields in in_protocol.items():
        assert fields == set(OPERATIONS[name].request.model_json_schema()["properties"]), name
        assert set(tools[name]) <= fields | set(core.get(name, ())), name


def test_every_route_has_a_row():
    listed = {f"POST /api/protocol/{code(cells[0])[0]}" for cells in rows("protocol", "Operation")}
    for page in ("http-api", "signet", "claude-mem", "editor", "deploying"):
        for cells in rows(page, "Route"):
            method = ""  # A path without one has that of the path before it.
            for said in code(cells[0]):
                *given, path = said.split()
                method = given[0] if given else method
                listed.add(f"{method} {re.sub(r'[A-Z_]+', '*', path.partition('?')[0])}")
    assert listed - {"POST /mcp"} == surface.routes()


def test_every_variable_has_a_row():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    read = {name for name in re.findall(r'"(HOLDOVER_[A-Z_]+)"', source) if "__" not in name}
    read -= {f"HOLDOVER_{name.partition('.')[0].upper()}" for name in surface.settings()}
    assert {code(cells[0])[0].partition("=")[0] for cells in rows("settings", "Variable")} == read


def links(page):
    inline = (child for token in MarkdownIt().parse(page.read_text()) for child in token.children or ())
    found = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [link for link in found if link and "://" not in link]


def anchors(page):
    """As GitHub makes them."""
    tokens = MarkdownIt().parse(page.read_text())
    headings = (tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= set(links(ROOT / "README.md"))


def test_all_that_was_released_is_still_there():
    present = surface.everything()
    for kind, name, *parts in map(json.loads, (ROOT / "tests/fixtures/released-names.jsonl").read_text().splitlines()):
        assert name in present[kind] and set(parts) <= set(present[kind][name]), (kind, name)
