"""Addresses of pages. Each carries the agent and the project that have been chosen."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

from holdover.api.guard import PAGES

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
    agent: str = ""
    project: str = ""

    def to(self, path: str, fragment: str = "", /, **query: object) -> str:
        """`path` is never a user's text. What is empty is left out of the query."""
        given = {
            name: value for name, value in ({"agent": self.agent, "project": self.project} | query).items() if value
        }
        return PAGES + path + f"?{urlencode(given)}" * bool(given) + f"#{fragment}" * bool(fragment)

    def of(self, alias: str) -> str:
        """The page of a record, by its short id."""
        return self.to(_PLACES[alias.rstrip("0123456789")].format(alias))
