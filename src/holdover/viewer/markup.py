"""Turns recorded text into HTML. No other module does."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from holdover.text.words import STOP_WORDS, stem_prefix, words
from holdover.viewer.links import Links

_WEB = re.compile(r"(?i)https?://")
_ALIAS = r"\[((?:[mestd]|msg)[0-9]{1,15})\]"
_REFERENCE = re.compile(rf"{_ALIAS}|(?<=\bid=)([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})")


def _link(href: str, text: str) -> Markup:
    return Markup('<a class="id" href="{}">{}</a>').format(href, text)


def _text(_: Any, tokens: Sequence[Token], n: int, __: Any, env: dict[str, Any]) -> str:
    """Render plain text. With `links` in the environment, ids become links to their records."""
    links: Links | None = env["links"]
    content, shown, end = tokens[n].content, [], 0
    if links is None or env.get("in_link"):
        return str(escape(content))
    for found in _REFERENCE.finditer(content):
        alias, node = found.groups()
        shown += [escape(content[end : found.start()])]
        shown += [_link(links.of(alias), alias) if alias else _link(links.to(f"/summaries/{node}"), node[-8:])]
        end = found.end()
    return "".join([*shown, escape(content[end:])])


def _open_link(_: Any, tokens: Sequence[Token], n: int, __: Any, env: dict[str, Any]) -> str:
    """Open a link if it leads to the web, and else a span. Other targets are mostly paths of files."""
    href = str(tokens[n].attrGet("href"))
    env["in_link"] = "a" if _WEB.match(href) else "span"
    if env["in_link"] == "span":
        return Markup('<span title="{}">').format(href)
    return Markup('<a href="{0}" title="{0}" rel="noreferrer noopener" target="_blank">').format(href)


def _close_link(_: Any, __: Sequence[Token], ___: int, ____: Any, env: dict[str, Any]) -> str:
    return f"</{env.pop('in_link', 'span')}>"


def _image(_: Any, tokens: Sequence[Token], n: int, *__: Any) -> str:
    return Markup('<span class="quiet">[image {} {}]</span>').format(tokens[n].content, tokens[n].attrGet("src"))


def _heading(_: Any, tokens: Sequence[Token], n: int, *__: Any) -> str:
    """Render a heading as a paragraph, since a recorded heading is no part of the page's own outline."""
    return f'<p class="heading {tokens[n].tag}">' if tokens[n].nesting == 1 else "</p>"


def _cell(_: Any, tokens: Sequence[Token], n: int, *__: Any) -> str:
    """Open a table cell without its alignment, which would be an inline style."""
    return f"<{tokens[n].tag}>"


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
for _name, _rule in {
    "text": _text,
    "link_open": _open_link,
    "link_close": _close_link,
    "image": _image,
    "heading_open": _heading,
    "heading_close": _heading,
    "th_open": _cell,
    "td_open": _cell,
}.items():
    _parser.add_render_rule(_name, _rule)  # type: ignore[arg-type]


def from_markdown(text: str, links: Links | None = None) -> Markup:
    """Render Markdown, with any HTML in it escaped."""
    return Markup(_parser.render(text, {"links": links}))


def with_code(text: str) -> Markup:
    """Render the spans in backticks as code, in a line that is otherwise not Markdown."""
    return _wrapped(re.split(r"`([^`]+)`", text), Markup("<code>{}</code>"))


def with_matches(text: str, query: str) -> Markup:
    """Render a text with the words of the query marked."""
    stems = {stem_prefix(word) for word in words(query[:500]) if word not in STOP_WORDS}
    if not stems:
        return escape(text)
    parts = re.split(rf"(?i)\b((?:{'|'.join(map(re.escape, stems))})[^\W_]*)", text)
    return _wrapped(parts, Markup("<mark>{}</mark>"))


def _wrapped(parts: list[str], around: Markup) -> Markup:
    """Join the parts, with every second one wrapped in `around`."""
    return Markup("").join(around.format(part) if n % 2 else part for n, part in enumerate(parts))
