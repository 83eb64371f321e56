"""The frame around injected text, which keeps it from being recorded again, and the cap on its size."""

from collections.abc import Sequence

from holdover.handover.items import Section
from holdover.privacy.tags import FRAME_TAG

# Under every harness's own cap, past which the text would be replaced by a short preview.
MAX_BYTES = 9500
DEFAULT_BYTES = MAX_BYTES


def framed(sections: Sequence[Section]) -> Section:
    """Put the sections in the frame, with an empty line between them."""
    return Section(sections, heading=f"<{FRAME_TAG}>\n", separator="\n\n", closing=f"\n</{FRAME_TAG}>")


def budget(max_bytes: int) -> int:
    """Return what the packer may spend, so that the text stays under both `max_bytes` and the harnesses' caps."""
    return min(max_bytes, MAX_BYTES) - 2
