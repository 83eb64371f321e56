"""Cuts a tool's long answer into pages, since a harness cuts or refuses one that is too long."""

from holdover.errors import HoldoverError

PAGE_BYTES = 24_000
"""Under the 10,000 tokens at which Codex cuts an answer and Claude Code warns of one."""


def page_of(text: str, number: int) -> str:
    """Return one page of a text, counting from 1, with a last line that says how to get the next."""
    pages = _pages(text.encode())
    if number > len(pages):
        raise HoldoverError(f"page: the last is {len(pages)}")
    if len(pages) == 1:
        return text
    more = f" Call again with the same ids and page: {number + 1}." if number < len(pages) else ""
    return f"{pages[number - 1]}\n[Page {number} of {len(pages)}.{more}]"


def _pages(data: bytes) -> list[str]:
    """Cut after a line, or else after a word, as long as that leaves a page at least half full."""
    pages, start = [], 0
    while len(data) - start > PAGE_BYTES:
        half, end = start + PAGE_BYTES // 2, start + PAGE_BYTES
        end = data.rfind(b"\n", half, end) + 1 or data.rfind(b" ", half, end) + 1 or end
        pages.append(data[start:end].decode(errors="ignore"))  # A character that is cut in two opens the next page.
        start += len(pages[-1].encode())
    return [*pages, data[start:].decode()]
