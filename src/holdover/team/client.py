"""Calls a team server, and says what to do when that fails."""

import ssl
from typing import TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from holdover.errors import HoldoverError
from holdover.team.link import Link
from holdover.team.wire import ROUTES
from holdover.text.quoting import clip

_Reply = TypeVar("_Reply", bound=BaseModel)
_CONNECT_SECONDS = 5


class ServerError(HoldoverError):
    """A request to the server failed. Nothing can be sent until the server is back, or somebody acts."""


class RefusedError(ServerError):
    """The server refuses this project, though it may accept others."""


class BadParcelError(ServerError):
    """Something in this request is at fault. One without it may pass."""


class Client:
    """An HTTP client for one team server, which sends the link's token."""

    def __init__(self, link: Link) -> None:
        self.link = link
        try:
            # Loading the authorities is slow, and plain HTTP has no use for them.
            verify = ssl.create_default_context(cafile=link.certificates) if link.certificates else link.is_secure
        except OSError as error:
            raise ServerError(f"the certificates in {link.certificates} cannot be read: {error}") from error
        headers = {"Authorization": f"Bearer {link.token}", "Content-Type": "application/json"}
        # No redirect is followed, and no proxy is asked for this machine: either could take the token elsewhere.
        self._http = httpx2.Client(headers=headers, verify=verify, trust_env=not link.is_local)

    def ask(self, route: str, request: BaseModel, reply: type[_Reply], seconds: float = 60) -> _Reply:
        """Post a request to a route and return the parsed reply.

        Raise a `ServerError` that names the remedy if it fails.
        """
        url, timeout = self.link.url, httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            response = self._http.post(f"{url}{ROUTES}/{route}", content=request.model_dump_json(), timeout=timeout)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            remedy = (
                "Name its authority with `connect --ca FILE`" if is_untrusted else "Check the URL, and that it runs"
            )
            raise ServerError(f"{url} cannot be reached ({str(error) or type(error).__name__}). {remedy}.") from error
        if response.status_code != 200:
            raise _failure(url, response)
        try:
            return reply.model_validate_json(response.content)
        except ValidationError as error:
            raise ServerError(f"{url} does not answer as a Holdover team server. Check the URL.") from error

    def close(self) -> None:
        self._http.close()


def _failure(url: str, response: httpx2.Response) -> ServerError:
    """Return the error that an unsuccessful response stands for."""
    status, why = response.status_code, _reason(response)
    if status == 401:
        return ServerError(
            f"{url} refuses the token: it is wrong or revoked. Get another, and `holdover connect` again."
        )
    if response.is_redirect:
        return ServerError(f"{url} redirects to {clip(response.headers['location'], 200)}. Connect to that address.")
    if status in (404, 405):
        return ServerError(f"{url} is not a Holdover team server, or is too old a one ({why}). Check the URL.")
    if status in (429, 502, 503, 504):
        return ServerError(f"{url} is not ready ({why}). It will be tried again.")
    kind = {403: RefusedError, 409: ServerError}.get(status, BadParcelError)
    return kind(f"{url} refuses: {why}")


def _reason(response: httpx2.Response) -> str:
    class Refusal(BaseModel):
        error: str

    try:
        return clip(Refusal.model_validate_json(response.content).error, 300)
    except ValidationError:
        return f"HTTP {response.status_code}"  # A proxy's page.
