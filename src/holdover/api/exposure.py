"""Checks what a team server, which other machines reach, demands of a request before it looks at the token."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import Scope

_OF_PROXIES = ("x-forwarded-for", "x-forwarded-proto", "forwarded")


@dataclass(frozen=True, slots=True)
class Exposure:
    """The settings of a team server that say how it may be reached."""

    names: tuple[str, ...] = ()
    """The domain names by which it is known."""
    allow_plain_http: bool = False
    open_metrics: bool = False

    def host_refusal(self, headers: Headers) -> str | None:
        """Return why the Host header is refused, or None."""
        if is_known_host(headers, self.names):
            return None
        return "the Host header is a domain name that is not in server.names; add it there, or with --allow-host"

    def transport_refusal(self, scope: Scope) -> str | None:
        """Return why a token may not travel over this connection, or None."""
        if self.allow_plain_http or scope["scheme"] == "https" or _is_from_this_machine(scope):
            return None
        return (
            "tokens are refused over plain HTTP. Use https://. If a proxy ends TLS, it must send X-Forwarded-Proto and"
            " be in server.trusted_proxies. To allow plain HTTP anyway, set server.allow_plain_http on the server"
        )


def is_known_host(headers: Headers, names: tuple[str, ...]) -> bool:
    """Return whether the Host header is safe.

    An address, or a name without a dot, cannot be a web page's own domain that it has pointed here.
    """
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        if "." in host and host not in map(str.lower, names):
            ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_same_origin(scope: Scope) -> bool:
    """Return whether the Origin is this server.

    A page may be on https while its request arrives on http, if a proxy has ended TLS.
    """
    headers = Headers(scope=scope)
    ours = (f"{scheme}://{headers.get('host', '')}".lower() for scheme in ("https", scope.get("scheme", "http")))
    return headers.get("origin", "").lower() in ours


def is_forwarded(headers: Headers) -> bool:
    return any(name in headers for name in _OF_PROXIES)


def _is_from_this_machine(scope: Scope) -> bool:
    """Return whether the client is on loopback.

    Behind a trusted proxy, `client` is who the proxy says it is. A proxy that does not say may speak for anyone.
    """
    headers = Headers(scope=scope)
    if is_forwarded(headers) and "x-forwarded-for" not in headers:
        return False
    try:
        address = ipaddress.ip_address(scope["client"][0] if scope.get("client") else "")
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
