"""The frame around injected text, which keeps it from being recorded again, and the cap on its size."""

from holdover.privacy.tags import FRAME_TAG

DEFAULT_BYTES = 5000
# Under every harness's own cap, past which the text would be replaced by a short preview.
MAX_BYTES = 9500

_OPEN, _CLOSE = f"<{FRAME_TAG}>", f"</{FRAME_TAG}>"


def size(text: str) -> int:
    return len(text.encode())


def room(max_bytes: int) -> int:
    """What is left for sections. The total stays under `max_bytes`."""
    return min(max_bytes, MAX_BYTES) - size(_OPEN + _CLOSE) - 8


def framed(sections: list[str], max_bytes: int) -> str:
    """Cut at whole lines, though each section should already fit."""
    lines = "\n\n".join(filter(None, sections)).split("\n")
    while lines and (size("\n".join(lines)) > room(max_bytes) + 4 or not lines[-1]):
        lines.pop()
    return "\n".join([_OPEN, *lines, _CLOSE]) if lines else ""


def swapped(text: str, old: str, new: str) -> str:
    """With `new` in place of its section `old`. Empty if no section is left."""
    before, _, after = text.removeprefix(_OPEN).removesuffix(_CLOSE).partition(f"\n{old}\n")
    inside = "\n\n".join(filter(None, (before.strip("\n"), new, after.strip("\n"))))
    return f"{_OPEN}\n{inside}\n{_CLOSE}" if inside else ""
