"""HTTP with one server: retries, redirects, cancelling, and credentials that go to that server alone."""

import asyncio
import base64
import io
import ipaddress
import json
import os
import ssl
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from itertools import count
from typing import IO, Any, Self, TypeVar
from urllib.parse import quote, unquote, unquote_plus, urlencode

import httpx2

from mapchat import __version__
from mapchat.crash_log import without_keys
from mapchat.errors import ServerError, SignInError, SourceError, UnreachableError
from mapchat.formats.source import MAX_FILE_BYTES, check_limit
from mapchat.geo.text import one_line
from mapchat.progress import checkpoint
from mapchat.services import credentials
from mapchat.services.addresses import server_of

T = TypeVar("T")
Document = dict[str, Any]
Parameters = Mapping[str, object]

SILENCE_S = 60
WAITS_S = (0.5, 1, 2, 4)  # before each new attempt, unless the server says how long
_LONGEST_WAIT_S = 60
_POLL_S = 0.02
_MOST_REDIRECTS = 10
_MOST_DOCUMENT_BYTES = 512 * 1024**2
_GLANCE_BYTES = 1024**2
_JSON = "application/geo+json, application/json;q=0.9, */*;q=0.1"
_SIGN_IN = (401, 403, 498, 499)  # the last two are ArcGIS's, for a bad token and for none


class StatusError(ServerError):
    """A refusal with an HTTP status, or with the like inside a reply."""

    def __init__(self, server: str, status: int, said: str = "", wait: float | None = None) -> None:
        self.status, self.wait = status, wait
        self.is_passing = status == 429 or 500 <= status < 600
        self.said = f"{status}: {one_line(without_keys(said))[:200].rstrip('. ')}" if said else str(status)
        remedy = "Try again later." if self.is_passing else "Check the address."
        super().__init__(f"{server} answered with an error ({self.said}). {remedy}")


class _DroppedError(UnreachableError):
    """A connection that was made and then lost, and so is worth making again."""


@dataclass(frozen=True)
class Received:
    url: str  # after redirects; it may hold a secret
    headers: Mapping[str, str]


class Connection:
    """For use in a `with` block on one thread. A request is given up within moments of a cancel."""

    def __init__(self, address: str, *, token_parameter: str = "") -> None:
        """A typed token is sent as that parameter of the query or, if none is named, as a bearer token."""
        self.server, self._token_parameter = server_of(address), token_parameter
        try:
            self._home = httpx2.URL(self.server)
            self._client = httpx2.AsyncClient(
                timeout=SILENCE_S,
                verify=_trusted_authorities(os.environ.get("SSL_CERT_FILE")),
                trust_env=not _is_loopback(self._home.host),
                headers={"user-agent": f"MapChat/{__version__}"},
            )
        except (httpx2.InvalidURL, ValueError, OSError, ImportError) as error:
            raise SourceError(
                f"Cannot connect to {self.server}: {without_keys(str(error))}. "
                "Check the address, the proxy's settings and SSL_CERT_FILE."
            ) from None
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.run_until_complete(self._client.aclose())
        self._loop.run_until_complete(self._loop.shutdown_asyncgens())
        self._loop.close()

    def document(self, url: str, parameters: Parameters | None = None) -> tuple[Document, str]:
        """A JSON object, and the address that it came from in the end."""

        def attempt() -> tuple[Document, str]:
            body = io.BytesIO()
            received = self._run(self._receive(with_parameters(url, parameters or {}), body, _JSON))
            found = _parsed(body.getvalue())
            if found is None:
                what = "a web page" if is_web_page(body.getvalue()) else "something that is not whole JSON"
                raise ServerError(f"{self.server} sent {what} in place of data. Check the address, or try again.")
            self._check(found)
            return found, received.url

        return self._patiently(attempt)

    def glance(self, url: str) -> Document:
        """The JSON object at the address; an empty one if something else, or something long, is there."""

        def attempt() -> Document:
            body = io.BytesIO()
            self._run(self._receive(url, body, _JSON, enough=_GLANCE_BYTES))
            return _parsed(body.getvalue()) or {}

        return self._patiently(attempt)

    def download(self, url: str, file: IO[bytes]) -> Received:
        def attempt() -> Received:
            file.seek(0)
            file.truncate()
            return self._run(self._receive(url, file, "*/*"))

        return self._patiently(attempt)

    def _check(self, document: Document) -> None:
        """ArcGIS reports its errors with the status 200."""
        if isinstance(error := document.get("error"), dict):
            code = str(error.get("code"))
            raise StatusError(self.server, int(code) if code.isdecimal() else 400, _complaint(document))

    def _patiently(self, attempt: Callable[[], T]) -> T:
        waits = iter(WAITS_S)
        while True:
            try:
                return attempt()
            except StatusError as error:
                if error.status in _SIGN_IN:
                    if credentials.recall(self.server):
                        continue
                    raise self._sign_in_error(error) from None
                if not error.is_passing or (wait := next(waits, None)) is None or (error.wait or 0) > _LONGEST_WAIT_S:
                    raise
                wait = max(wait, error.wait or 0)
            except _DroppedError:
                if (wait := next(waits, None)) is None:
                    raise
            self._run(asyncio.sleep(wait))

    def _sign_in_error(self, error: StatusError) -> SignInError:
        what = "refused the token or password" if credentials.held(self.server) else "needs a token or a password"
        return SignInError(
            f"{self.server} {what} ({error.said}).",
            "Give one in Layer › Add from Server, or as ?token= in the address.",
        )

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        task = self._loop.create_task(work)
        try:
            while not task.done():
                checkpoint()
                self._loop.run_until_complete(asyncio.wait([task], timeout=_POLL_S))
        finally:
            task.cancel()
            self._loop.run_until_complete(asyncio.gather(task, return_exceptions=True))
        try:
            return task.result()
        except (httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError, UnicodeError) as error:
            raise self._explained(error) from None  # the cause may quote an address with its token

    def _explained(self, error: Exception) -> ServerError:
        said = one_line(without_keys(str(error)))[:200].rstrip(". ")
        if isinstance(error, httpx2.TimeoutException):
            return UnreachableError(f"{self.server} was silent for {SILENCE_S} seconds. Try again later.")
        if isinstance(error, httpx2.ConnectError | httpx2.ProxyError):
            return UnreachableError(f"Cannot reach {self.server}: {said}. Check the address and the network.")
        if isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError):
            return _DroppedError(f"The connection to {self.server} was lost. Check the network, and try again.")
        return ServerError(f"Cannot fetch from {self.server}: {said}. Check the address.")

    async def _receive(self, url: str, file: IO[bytes], accept: str, enough: int | None = None) -> Received:
        target = httpx2.URL(url)
        for redirects in count():
            target, headers = self._signed(target)
            async with self._client.stream("GET", target, headers={"accept": accept, **headers}) as response:
                if not response.has_redirect_location:
                    await self._read(response, file, accept == _JSON, enough)
                    return Received(str(target), response.headers)
                target = target.join(response.headers["location"])
            if redirects == _MOST_REDIRECTS:
                break
        raise ServerError(f"{self.server} redirects without end. Check the address.")

    async def _read(self, response: httpx2.Response, file: IO[bytes], is_document: bool, enough: int | None) -> None:
        if response.status_code != 200:
            said = _complaint(_parsed(await anext(response.aiter_bytes(), b"")) or {}) or response.reason_phrase
            raise StatusError(self.server, response.status_code, said, _retry_after(response.headers))
        stated = response.headers.get("content-length", "")
        size, most = int(stated) if stated.isdecimal() else 0, _MOST_DOCUMENT_BYTES if is_document else MAX_FILE_BYTES
        async for chunk in response.aiter_bytes():
            file.write(chunk)
            if enough and file.tell() > enough:
                return
            check_limit(f"The reply of {self.server}", max(file.tell(), 0 if enough else size), most, "bytes")
            if size and not is_document:
                checkpoint(response.num_bytes_downloaded / size)

    def _signed(self, url: httpx2.URL) -> tuple[httpx2.URL, dict[str, str]]:
        """With the credentials if it is on their own server; else with none, even if a link repeated them."""
        home, own = self._home, credentials.held(self.server)
        if url.scheme not in ("https", home.scheme):
            raise ServerError(f"{self.server} leads to an address that is not https, which was not followed.")
        is_upgrade = url.scheme == "https" and url.port is None and home.port is None
        is_home = url.host == home.host and (is_upgrade or (url.scheme, url.port) == (home.scheme, home.port))
        parameters = own.parameters | (
            {self._token_parameter: own.token} if own.token and self._token_parameter else {}
        )
        pairs = [pair for pair in url.query.decode().split("&") if pair]
        if not is_home:
            pairs = [pair for pair in pairs if not _repeats(pair, own.secrets)]
            url = url.copy_with(query="&".join(pairs).encode() or None, userinfo=b"")
            if any(_repeats(part, own.secrets) for part in url.path.split("/")):
                raise ServerError(f"{self.server} would pass your token on to {url.host}, which was not followed.")
            return url, {}
        present = {unquote_plus(pair.partition("=")[0]) for pair in pairs}
        url = httpx2.URL(with_parameters(str(url), {k: v for k, v in parameters.items() if k not in present}))
        if own.user or own.password:
            return url, {"authorization": f"Basic {base64.b64encode(f'{own.user}:{own.password}'.encode()).decode()}"}
        return url, {"authorization": f"Bearer {own.token}"} if own.token and not self._token_parameter else {}


def with_parameters(url: str, parameters: Parameters) -> str:
    """Those that it has already stay exactly as they are written, since a signature may depend on that."""
    return f"{url}{'&' if '?' in url else '?'}{urlencode(parameters, quote_via=quote, safe=',')}" if parameters else url


def is_web_page(head: bytes) -> bool:
    return head[:200].lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html"))


def _repeats(text: str, secrets: list[str]) -> bool:
    """Also inside another address that the text holds, which is encoded twice."""
    spellings = (text, unquote(text), unquote_plus(text), unquote(unquote(text)))
    return any(secret in spelling for secret in secrets for spelling in spellings)


def _parsed(body: bytes) -> Document | None:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _complaint(document: Document) -> str:
    """The server's own words, as ArcGIS or an OGC API gives them."""
    error = document["error"] if isinstance(document.get("error"), dict) else document
    details = error["details"] if isinstance(error.get("details"), list) else []
    said = (*(error.get(key) for key in ("message", "description", "detail")), *details)
    return " ".join(dict.fromkeys(text for text in said if isinstance(text, str) and text))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
    return None


@cache
def _trusted_authorities(_file: str | None) -> ssl.SSLContext:
    """The system's, or those of SSL_CERT_FILE. They are slow to load, so they are kept for each value of that."""
    return httpx2.create_ssl_context()


def _is_loopback(host: str) -> bool:
    """A proxy could not reach it."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
