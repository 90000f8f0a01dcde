"""Browses any kind of server, and fetches its layers into copies. Each call here contacts the server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from mapchat.errors import InputError, MissingCrsError, SourceError, TableLayoutError, TooLargeError, UnreachableError
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import Remote, Source
from mapchat.geo.text import one_line, unused_name
from mapchat.geo.view import View
from mapchat.services import arcgis, copies, downloads, ogc
from mapchat.services.addresses import is_database, server_of
from mapchat.services.credentials import held, hold_again, hold_secrets
from mapchat.services.offers import Fetch, Fetched, Found, Offer, Order
from mapchat.services.web import Connection, with_parameters
from mapchat.settings import load_settings


def browse(address: str) -> list[Offer]:
    """What there is to pick at an address that holds no secret. A layer or a file is offered alone."""
    with _found(address) as found:
        if isinstance(found, list):
            return found
    name = unquote(address.partition("://")[2].partition("?")[0])
    return [Offer(name, address, "File" if _is_download(found) else "Layer")]


def fetch_layers(text: str, crs: str | None = None, view: View | None = None) -> dict[str, Source]:
    """Fetch each layer at the address, and return their sources by name, as `list_layers` does for a file.

    A layer that is too large is fetched for the `view`. If the server is out of reach, an earlier copy stands in.
    """
    address = hold_secrets(text)
    try:
        with _found(address) as found:
            if not isinstance(found, list):
                remote, fetched = _fetch_what_fits(address, found, view)
                if not fetched.on_server:
                    return _sources(remote, crs)
                source = Source(path=copies.path_of(remote, fetched.file.name), crs=crs, remote=remote)
                return {one_line(fetched.name): copies.kept_on_server(source)}
    except UnreachableError as error:
        candidates = (_file_at(address), _narrowed(address), Remote(address=address, area=view))
        if (copied := next(filter(copies.record_of, candidates), None)) is None:
            raise
        return _sources(copied, crs, failure=str(error))
    if not (layers := [offer for offer in found if not offer.is_folder and not offer.is_extra]):
        advice = f"Give one of the things that it lists, such as {found[0].address}." if found else "Check the address."
        raise SourceError(f"There is no layer at {address}. {advice}")
    named: dict[str, Source] = {}
    for offer in layers:
        for name, source in fetch_layers(offer.address, crs, view).items():
            named[unused_name(name, named)] = source
    return named


def refresh(remote: Remote, sources: Sequence[Source]) -> list[Source]:
    """Fetch it again, and give the sources as they are then.

    The copy is replaced only if the new one is whole, and each of the sources can be read.
    """
    if remote.key_tag and not hold_again(server_of(remote.address), remote.key_tag):
        raise SourceError(
            f"{remote.address} was fetched with a key in its address, and a project holds no key. "
            "Add it from its whole address again."
        )
    with _found(hold_secrets(remote.address)) as found:
        if isinstance(found, list):
            raise SourceError(f"{remote.address} is not one layer or file. Add the layer again.")
        on_server = _fetch(remote, found, sources).on_server
    return [copies.kept_on_server(source) if on_server else copies.located(source) for source in sources]


@contextmanager
def _found(address: str) -> Iterator[Found]:
    if is_database(address):
        from mapchat.services import postgres  # psycopg takes a moment to load
        from mapchat.services.postgis import copying

        with postgres.session(address) as session:
            yield copying.find(session, address)
        return
    plain = _without_box(address)[0]
    is_arcgis = "/rest/services/" in address.lower() or arcgis.recognises(plain)
    with Connection(address, token_parameter="token" if is_arcgis else "") as connection:
        if arcgis.recognises(plain):
            found: Found | None = arcgis.find(connection, plain)
        else:
            found = None if downloads.names_a_file(plain) else ogc.find(connection, plain)
        if isinstance(found, list) and (box := _without_box(address)[1]):
            found = [replace(offer, address=with_parameters(offer.address, {"bbox": unquote(box)})) for offer in found]
        yield partial(downloads.fetch, connection, address) if found is None else found


def _is_download(fetch: Fetch) -> bool:
    return isinstance(fetch, partial) and fetch.func is downloads.fetch


def _without_box(address: str) -> tuple[str, str]:
    """The address without its `bbox`, and the value of that."""
    url, _, query = address.partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    kept = "&".join(pair for pair in pairs if not pair.startswith("bbox="))
    return url + f"?{kept}" * bool(kept), next((pair[5:] for pair in pairs if pair.startswith("bbox=")), "")


def _file_at(address: str) -> Remote:
    return Remote(address=address, key_tag=held(server_of(address)).tag)


def _narrowed(address: str) -> Remote:
    """With the area that the address itself asks for, if it does."""
    plain, box = _without_box(address)
    with suppress(ValueError, InputError):
        return Remote(address=plain, area=View.checked([float(edge) for edge in unquote(box).split(",")]))
    return Remote(address=address)


def _fetch_what_fits(address: str, fetch: Fetch, view: View | None) -> tuple[Remote, Fetched]:
    remote = _file_at(address) if _is_download(fetch) else _narrowed(address)
    if not _is_download(fetch) and _without_box(remote.address)[1]:
        raise SourceError(f"The bbox in {address} is not a box. Give it as W,S,E,N in degrees.")
    try:
        return remote, _fetch(remote, fetch)
    except TooLargeError:
        if view is None or remote.area:
            raise
        remote = Remote(address=address, area=view)
        return remote, _fetch(remote, fetch)


def _fetch(remote: Remote, fetch: Fetch, sources: Sequence[Source] = ()) -> Fetched:
    limit = load_settings(forgiving=True).max_local_features
    with copies.draft_folder() as folder:
        fetched = fetch(Order(folder, remote.area, limit))
        if fetched.on_server:
            copies.discard(remote)
        else:
            copies.keep(remote, fetched, partial(_check_readable, sources))
    return fetched


def _check_readable(sources: Sequence[Source], file: Path) -> None:
    for source in sources:
        read_layer(source.model_copy(update={"path": file, "remote": None}))
    if not sources:
        with suppress(MissingCrsError, TableLayoutError):  # the user is asked about these
            read_layer(next(iter(list_layers(file).values())))


def _sources(remote: Remote, crs: str | None, failure: str = "") -> dict[str, Source]:
    if (record := copies.record_of(remote)) is None:
        raise SourceError(f"The copy of {remote.address} was deleted meanwhile. Try again.")
    path = copies.path_of(remote, record.file)
    remote = remote.model_copy(update={"fetched": record.fetched, "failure": failure})
    named = {one_line(record.name): Source(path=path, crs=crs)} if record.name else list_layers(path, crs)
    return {name: source.model_copy(update={"remote": remote}) for name, source in named.items()}
