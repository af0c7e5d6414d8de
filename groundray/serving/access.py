"""Who may call: anyone with the API key or, where there is none, this machine alone."""

import hashlib
import hmac
import ipaddress
import os
from dataclasses import dataclass
from typing import Self

from starlette.requests import Request

from groundray.errors import GroundrayError
from groundray.serving.faults import Fault

KEY_VARIABLE = "GROUNDRAY_API_KEY"


@dataclass(frozen=True)
class Access:
    """Holds only a digest of the key, since Ray stores a deployment's arguments."""

    digest: bytes | None = None

    @classmethod
    def from_environment(cls) -> Self:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        return cls(_digest(key) if key else None)

    def check_host(self, host: str) -> None:
        if self.digest is None and not _is_loopback(host):
            raise GroundrayError(f"listening on {host} needs an API key: set {KEY_VARIABLE}")

    def check_key(self, request: Request) -> None:
        if self.digest is None:
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(_digest(key.strip()), self.digest):
            message = "the API key is missing or wrong: send `Authorization: Bearer KEY`"
            raise Fault(401, message, "invalid_api_key")

    def check_origin(self, request: Request) -> None:
        """Without a key, any page in a browser on this machine could otherwise call."""
        if self.digest is not None:
            return
        host = request.headers.get("host", "localhost")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # A page can point its own name at 127.0.0.1, but then Host gives it away.
        if not (request.client and _is_loopback(request.client.host) and _is_loopback(name)):
            raise Fault(403, f"without {KEY_VARIABLE}, only localhost is served", "wrong_host")
        origin = request.headers.get("origin")
        if origin is not None and origin.partition("://")[2] != host:
            raise Fault(403, "a page from another origin may not call this server", "wrong_origin")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
