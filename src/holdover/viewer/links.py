"""Addresses of pages. Each carries the agent and the project that have been chosen."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode, urlunsplit

from holdover.api.serving import PAGES

_PLACES = {
    "m": "/memory/{}",
    "e": "/events/{}",
    "s": "/sessions/{}",
    "t": "/tasks/{}",
    "msg": "/messages/{}",
    "d": "/documents/{}",
}
SHORT_ID = re.compile(rf"({'|'.join(_PLACES)})[0-9]{{1,15}}")


@dataclass(frozen=True, slots=True)
class Links:
    """Builds addresses that keep the chosen agent and project."""

    agent: str = ""
    project: str = ""

    def to(self, path: str, fragment: str = "", /, **query: object) -> str:
        """Return a page's address, leaving empty values out of the query. `path` must never be a user's text."""
        given = {
            name: value for name, value in ({"agent": self.agent, "project": self.project} | query).items() if value
        }
        return urlunsplit(("", "", PAGES + path, urlencode(given), fragment))

    def of(self, alias: str) -> str:
        """Return the address of a record's page, given its short id."""
        return self.to(_PLACES[alias.rstrip("0123456789")].format(alias))
