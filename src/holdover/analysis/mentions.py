"""Finds the files and the commands that a text mentions."""

import posixpath
import re

from holdover.analysis.rules import Rule

FILE_PATH = Rule(
    "path of a file",
    r"(?<![\w@~./+-])[\w@~./+-]*[\w-](?:\.\w{1,10}|file)\b|\.\w[\w.-]*",
    ("see src/cart.py", "the Makefile", "in .env"),
    ("the cart module",),
)
CODE_SPAN = Rule("code span", r"`([^`\n]{1,300})`", ("run `make test`",), ("run make test",))
_PATH_LIKE = re.compile(r"[\w./@+-]{1,300}")
_JOINED = re.compile(r"\w[./]\w")


def file_paths(text: str) -> list[str]:
    """Return, once each, what the text writes like the path of a file."""
    return list(dict.fromkeys(FILE_PATH.regex.findall(text)))


def base_names(text: str) -> set[str]:
    """Return the last part of each word that has a dot or a slash in it."""
    return {posixpath.basename(word.rstrip(".")) for word in _PATH_LIKE.findall(text) if _JOINED.search(word)}


def code_spans(text: str) -> list[str]:
    """Return what the text puts between backticks."""
    return CODE_SPAN.regex.findall(text)
