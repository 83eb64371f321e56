"""Judges a value by its looks: whether it is a reference, a piece of code, a word, or something that was generated."""

import re

REDACTED = "[REDACTED]"
JUDGED_CHARS = 200
"""A value is judged by its start, so that judging takes constant time."""

_REFERENCE = re.compile(
    r"\\*\$[A-Z_]+[A-Z0-9_]*(?![a-z])|\$[a-z_]+$|\$[a-z]+[A-Z][A-Za-z]*$|\\*\$[{(]|\$\d$|\{\{|#?\{[^{}]*\}$"
    r"|<[^<>]*>?$|<%|%\(?\w*\)?[sv%]$|@\w+@$|\[?REDACTED|[*xX.…•]+$|(?i:your[-_ ])|[\w-]{0,16}(?:\.\.\.|…|\*\*\*+)$"
    r"|(?:[A-Za-z\d]{1,10}[_-]){1,3}(?:x{3,}|X{3,})$|(?:[a-z]+[_-])?(?:test|dummy|fake|example)[_-](?:key|token)$"
    r"|op://|arn:aws|ENC\["
)
_TECHNICAL = re.compile(
    r"(?i)(?:sha|md|base|utf|aes|rsa|ed|[hre]s|oauth|argon|pbkdf|u?int|float|varchar|x|v|ipv|http|pkcs|es)"
    r"[-_]?\d[\d.]{0,8}(?:id|[-_][a-z\d]{1,8})?|[\d.]{1,5}-?[a-z]{1,12}|v?\d[\d.:TZ+-]*"
)
_PATH = re.compile(
    r"(?:~|\.{1,2}|[A-Za-z]:)[/\\]|/[a-z.][a-z_.-]+/|[a-z][a-z+]{1,15}://"
    r"|(?:[\w.-]+/)?[a-z]{4,}/(?:[\w.-]+/)?[a-z]{4,}/|[\w./@-]+\.(?:[a-z]{1,4}|p12|properties)(?::\d+)*$"
)
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])")


def is_literal(value: str) -> bool:
    """True unless the value is empty, masked, a placeholder, or a reference such as `$API_KEY`."""
    return bool(value) and not _REFERENCE.match(value[:JUDGED_CHARS])


def is_path(value: str) -> bool:
    """True for a path, a file's name or a URL."""
    return bool(_PATH.match(value[:JUDGED_CHARS]))


def looks_generated(value: str) -> bool:
    """True if the value seems made by a machine, as in `Bearer 3fa9Kx…` and unlike `Bearer authentication`."""
    value = value[:JUDGED_CHARS]
    humps = len(re.findall(r"[a-z][A-Z]", value))
    return is_literal(value) and (any(c.isdigit() for c in value) or value.endswith("=") or humps * 6 > len(value))


def looks_like_credential(value: str) -> bool:
    """True for what can hardly be a word, a number, a path or code. For places where any of those could stand."""
    value = value[:JUDGED_CHARS]
    if len(value) < 6 or not value.isascii() or not is_literal(value) or is_path(value):
        return False
    if _TECHNICAL.fullmatch(value) or re.match(r"[\w.:$]*[(\[<{]|-", value):
        return False
    if re.fullmatch(r"[a-z]+(?:[-_.](?:[a-z]+\d{0,3}|\d+))+|[A-Z]+(?:[-_][A-Z]*\d*)+", value):
        return False  # A slug, a ticket's number, or the name of a variable.
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_both) or (len(value) >= 12 and is_random(value))


def is_random(value: str) -> bool:
    """True if the value is not made of words, as an identifier, a slug or a path is."""
    value = value[:JUDGED_CHARS]
    if not is_literal(value) or is_path(value) or len(set(value)) < min(len(value) // 3, 8):
        return False
    longest = max(re.split(r"[^A-Za-z0-9]", value), key=len)
    if len(longest) < 8 or longest.isdigit():
        return False
    if len(longest) >= 16 and len(re.findall(r"\d+", longest)) >= 3:
        return True
    if len(longest) >= 20 and _is_jumbled(longest):
        return True
    in_words = sum(len(word) for word in _WORD.findall(value) if _can_be_spoken(word.lower()))
    return in_words < 0.6 * len(re.findall(r"[A-Za-z]", value)) or (len(value) >= 24 and value.endswith("=="))


def _is_jumbled(run: str) -> bool:
    """True if the case changes too often for words, or the letters have too few vowels for them."""
    pieces = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", run)
    return len(run) < 3 * len(pieces) or len(re.findall(r"(?i)[aeiouy]", run)) < 0.2 * len(run)


def _can_be_spoken(word: str) -> bool:
    return bool(re.search(r"[aeiouy]", word)) and not re.search(r"[^aeiouy]{5}", word)
