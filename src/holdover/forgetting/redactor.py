"""Applies today's rules for secrets to text that earlier rules let through. It never guesses, and cuts nothing."""

import json
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from holdover.privacy.scrub import Scrubber
from holdover.privacy.secrets import REDACTED, is_secret_field, redact
from holdover.privacy.values import looks_like_credential

_RECOGNISED_CHARS = 6


class Redactor(Scrubber):
    """Redacts by the rules, and also the secrets that it has `learned`.

    A title or a summary may quote a secret without the name that gave it away, or only its start.
    """

    def __init__(self) -> None:
        super().__init__()
        self._removed: set[str] = set()
        self._learned: dict[str, set[str]] = {}

    def learn(self) -> None:
        """Remove from now on, wherever they stand, the secrets found so far. A password such as "postgres" is left."""
        for secret in (each.removeprefix(REDACTED).lstrip("\"'`") for each in self._removed):
            if looks_like_credential(secret):
                self._learned.setdefault(secret[:_RECOGNISED_CHARS], set()).add(secret)
        self._removed.clear()

    def may_quote(self, texts: Iterable[str]) -> bool:
        """True if one of the texts holds the start of a secret that was learned."""
        return any(start in text for text in texts for start in self._learned)

    def text(self, text: str) -> str:
        text = redact(text, guess=False, removed=self._removed)
        for start, secrets in self._learned.items():
            if start in text:
                for secret in sorted(secrets, key=len, reverse=True):
                    text = _without(text, secret)
        return text

    def json(self, value: Any) -> Any:
        if isinstance(value, list) and any(isinstance(item, str) and "\n" in item for item in value):
            return [self.json(item) for item in value]  # These are not the lines of one text, and must stay as many.
        return super().json(value)

    def is_secret(self, name: str, value: str) -> bool:
        if found := is_secret_field(name, value, guess=False):
            self._removed.add(value)
        return found

    def encoded(self, text: str) -> str:
        """Redact JSON, or else plain text. What holds no secret comes back exactly as it was."""
        try:
            value: Any = json.loads(text)
        except ValueError:
            return self.text(text)
        redacted = self.json(value)
        return text if redacted == value else json.dumps(redacted, ensure_ascii=False)


def _without(text: str, secret: str) -> str:
    """Replace the secret, and its start where the text was cut within it."""
    start = secret[:_RECOGNISED_CHARS]
    first, *pieces = text.replace(secret, REDACTED).split(start)
    kept = [first]
    for piece in pieces:
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(piece, secret.removeprefix(start), strict=False))
        rest = piece[len(list(shared)) :]
        was_cut = not rest or rest.startswith(("…", " …"))
        kept.append(REDACTED + rest if was_cut else start + piece)
    return "".join(kept)
