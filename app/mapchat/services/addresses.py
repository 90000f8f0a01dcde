"""A server's address, and the secrets that are taken out of it before it is stored or shown."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, unquote_plus, urlsplit, urlunsplit

from mapchat.errors import SourceError

_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PORTS = {"http": 80, "https": 443, "postgresql": 5432}
_SECRET_NAME = re.compile(
    r".*(token|(api|access|auth|subscription)[-_]?key|signature|credential|secret|password)|key|sig", re.I
)


@dataclass(frozen=True, repr=False)
class Credentials:
    parameters: dict[str, str] = field(default_factory=dict)  # of the query, such as `token`
    user: str = ""
    password: str = ""
    token: str = ""  # typed apart from the address, and sent in the way that its kind of server expects

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (*self.parameters.values(), self.password, self.token) if secret]

    @property
    def tag(self) -> str:
        """Tells one set of parameters from another, and is too short to give them away. Empty for none."""
        written = repr(sorted(self.parameters.items())).encode()
        return hashlib.blake2b(written, digest_size=4).hexdigest() if self.parameters else ""

    def __bool__(self) -> bool:
        return bool(self.secrets or self.user)


def path_or_address(text: str) -> Path | str:
    """An address stays text, since a Path would merge its slashes."""
    return text.strip() if _SCHEME.match(text) else Path(text)


def split_secrets(text: str) -> tuple[str, Credentials]:
    """The address as it may be stored and shown, and the secrets that it had. Raises SourceError for a bad one."""
    try:
        parts = urlsplit(text.strip())
        host, port = parts.hostname, parts.port
    except ValueError:
        # Neither the text nor the cause is repeated: what fails as a port is often a password.
        raise SourceError("That address has a host or a port that is not valid. Check it.") from None
    scheme = "postgresql" if parts.scheme == "postgres" else parts.scheme
    if scheme not in _PORTS or not host or not text.strip().isprintable():
        raise SourceError(
            "That is not an address that MapChat opens. It starts with https://, http:// or postgresql://, and a host."
        )
    kept, secret = [], {}
    for pair in filter(None, parts.query.split("&")):
        name, _, value = pair.partition("=")
        if _SECRET_NAME.fullmatch(unquote_plus(name)):
            secret[unquote_plus(name)] = unquote(value)
        else:
            kept.append(pair)
    place = (f"[{host}]" if ":" in host else host) + f":{port}" * (port not in (None, _PORTS[scheme]))
    credentials = Credentials(secret, unquote(parts.username or ""), unquote(parts.password or ""))
    if scheme != "postgresql":
        return urlunsplit((scheme, place, parts.path, "&".join(kept), "")), credentials
    # A database's user is no secret, and its fragment names a table.
    place = f"{parts.username}@{place}" if parts.username else place
    password = credentials.password or secret.get("password", "")
    return urlunsplit((scheme, place, parts.path, "&".join(kept), parts.fragment)), Credentials(password=password)


def is_database(address: str) -> bool:
    return address.startswith("postgresql://")


def server_of(address: str) -> str:
    """Its scheme, host and port, and a database's user: what the user approves, and what a token belongs to."""
    parts = urlsplit(split_secrets(address)[0])
    return f"{parts.scheme}://{parts.netloc}"
