"""The service answers only requests that are addressed to it, and that no other site's page has sent.

A browser lets any page post to this machine, and lets one whose host name resolves to it read the response too.
"""

import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from shiftfold.core.data.errors import InputError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class OriginPolicy:
    names: frozenset[str]  # of this machine
    proxies: frozenset[str]  # names that the user allowed, under which a proxy shows the page
    is_public: bool  # other machines can connect, and may know this one by any of its addresses

    @classmethod
    def from_host(cls, host: str = "127.0.0.1", proxy_names: Iterable[str] = ()) -> OriginPolicy:
        is_public = host.lower() not in _LOOPBACK
        names = [*_LOOPBACK, host]
        if is_public:
            names += [socket.gethostname(), socket.getfqdn()]
        return cls(frozenset(name.lower() for name in names), frozenset(map(_parse_host_name, proxy_names)), is_public)

    def check_headers(self, headers: Mapping[str, str]) -> None:
        """Any port may be named, since a tunnel changes it."""
        host = headers.get("host", "").lower()
        name = _parse_host_name(host)
        if not name or not (name in self.names | self.proxies or (self.is_public and _is_ip_address(name))):
            hint = "use the address that it printed, or start it with --allow-host NAME"
            raise InputError("foreign_site", f"the service does not answer to this host name; {hint}")
        if "origin" in headers:
            authority = headers["origin"].lower().partition("://")[2]
            if authority != host and not (authority and _parse_host_name(authority) in self.proxies):
                raise InputError("foreign_site", "the service does not answer other sites' pages; use its own page")


def _parse_host_name(authority: str) -> str:
    """Return the name in "name:port", or "" if there is none."""
    try:
        return urlsplit(authority if "://" in authority else f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _is_ip_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
