"""OGC API Features: a server's collections, and a collection's items as GeoJSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from urllib.parse import quote, unquote, urljoin

from mapchat.errors import ServerError, SignInError, SourceError
from mapchat.formats.json_stream import member, objects
from mapchat.geo.view import Box
from mapchat.services.offers import Fetched, Found, Offer, Order, file_name
from mapchat.services.pages import feature_file
from mapchat.services.web import Connection, Document, StatusError, with_parameters

_COLLECTION = re.compile(r"(.*/collections/([^/]+))(?:/items)?/?")
_NOT_FILTERS = ("f", "limit", "offset", "startindex", "crs")
_PAGE = 2000


def find(connection: Connection, address: str) -> Found | None:
    """None if what is at the address is no part of such an API."""
    url, _, query = address.partition("?")
    filters = "&".join(pair for pair in query.split("&") if pair.partition("=")[0].lower() not in _NOT_FILTERS)
    if collection := _COLLECTION.fullmatch(url):
        about = connection.glance(collection[1])
        if "features" not in about and ("id" in about or "links" in about):
            items = f"{collection[1]}/items" + f"?{filters}" * bool(filters)
            return partial(_fetch, connection, items, str(about.get("id") or unquote(collection[2])), about)
    url = url.rstrip("/")
    if url.endswith("/collections") or _is_landing_page(connection.glance(address if filters else url)):
        url = url.removesuffix("/collections") + "/collections"
        listed = (each for page in _pages(connection, url) for each in objects(page.get("collections")))
        return [
            Offer(str(each["id"]), f"{url}/{quote(str(each['id']), safe=':')}", str(each.get("title") or "Collection"))
            for each in listed
            if "id" in each and _has_features(each)
        ]
    return None


def _is_landing_page(page: Document) -> bool:
    return bool(_link(page, "data")) and "features" not in page


def _has_features(collection: Document) -> bool:
    if "itemType" in collection or not collection.get("links"):
        return collection.get("itemType", "feature") in ("feature", "record")
    return bool(_link(collection, "items") or not _link(collection, "coverage"))


def _fetch(connection: Connection, items: str, name: str, collection: Document, order: Order) -> Fetched:
    if not _has_features(collection):
        raise SourceError(f"{name} is not a collection of features. Pick another.")
    file = order.folder / file_name(f"{name}.geojson")
    with feature_file(file, name) as pages:
        for box in order.area.boxes if order.area else [None]:
            pages.begin_query()
            before, total = len(pages), None
            for page in _item_pages(connection, items, box):
                if not isinstance(page.get("features"), list):
                    raise ServerError(f"{connection.server} sent no GeoJSON for {name}. Check the address.")
                if total is None and isinstance(matched := page.get("numberMatched"), int):
                    total, pages.expected = matched, before + matched
                    order.check_size(name, pages.expected)
                # A feature's links may repeat the token.
                features = [{k: v for k, v in each.items() if k != "links"} for each in objects(page["features"])]
                is_new = pages.add(features, have_ids=all(each.get("id") is not None for each in features))
                pages.about["crs"] = pages.about.get("crs") or page.get("crs")
                order.check_size(name, len(pages), exact=False)
                if features and not is_new and total is None:
                    raise _goes_round(connection)
                if not is_new:
                    break
            if total is not None:
                pages.check_total(total)
        pages.about |= {"type": "FeatureCollection", "schema": _schema(connection, items, collection)}
    return Fetched(file, name)


def _item_pages(connection: Connection, items: str, box: Box | None) -> Iterator[Document]:
    url = with_parameters(items, {"bbox": ",".join(map(str, box))} if box else {})
    pages = _pages(connection, with_parameters(url, {"limit": _PAGE}))
    try:
        return chain([next(pages)], pages)
    except StatusError as error:
        if error.status != 400:
            raise
        return _pages(connection, url)  # a server may refuse a limit above its own, though it should lower it


def _pages(connection: Connection, url: str) -> Iterator[Document]:
    visited = set()
    while url not in visited:
        visited.add(url)
        page, source = connection.document(url)
        yield page
        if not (following := _link(page, "next")):
            return
        try:
            url = urljoin(source, following)
        except ValueError:
            raise ServerError(
                f"{connection.server} links to its next page with an address that is not valid."
            ) from None
    raise _goes_round(connection)


def _goes_round(connection: Connection) -> ServerError:
    return ServerError(f"{connection.server} repeats a page, so there is no telling whether all of them came.")


def _schema(connection: Connection, items: str, collection: Document) -> Document:
    """The fields' titles and the words for their codes, if the server has any."""
    for part in ("schema", "queryables"):
        if _link(collection, part):
            with suppress(StatusError, SignInError):
                url = items.partition("?")[0].removesuffix("items") + part
                if isinstance(fields := member(connection.glance(url), "properties"), dict):
                    kept = ("title", "oneOf")
                    return {"properties": {name: {k: member(own, k) for k in kept} for name, own in fields.items()}}
    return {}


def _link(document: Document, relation: str) -> str | None:
    """Of several, the one to JSON. A relation may be written as a whole URI."""
    links = [
        link
        for link in objects(document.get("links"))
        if str(link.get("rel")).rpartition("/")[2] == relation and isinstance(link.get("href"), str)
    ]
    return max(links, key=lambda link: "json" in str(link.get("type", "json")))["href"] if links else None
