"""ArcGIS REST: folders of services, FeatureServers and MapServers, and their layers as Esri JSON."""

import re
from functools import partial
from urllib.parse import parse_qsl, quote

from mapchat.errors import ServerError, SourceError
from mapchat.formats.json_stream import member, objects
from mapchat.geo.view import Box
from mapchat.services.offers import Fetched, Found, Offer, Order, file_name
from mapchat.services.pages import Pages, feature_file
from mapchat.services.web import Connection, Document, StatusError, with_parameters

_SERVICE = re.compile(r"(.*/(?:Feature|Map)Server)(?:/(\d+)(?:/query)?|/layers)?/?", re.IGNORECASE)
_FOLDER = re.compile(r"(.*/rest/services)(/[^/.]+)?/?", re.IGNORECASE)
# A query with any of these is not a layer's rows, and is fetched as it is written, like a file.
_OWN_QUERY = {"geometry", "objectids", "time", "outstatistics", "text", "gdbversion", "historicmoment"}
_KINDS = {"Point": "Points", "Multipoint": "Points", "Polyline": "Lines", "Polygon": "Polygons"}
_KEPT = ("geometryType", "typeIdField", "types", "subtypeField", "subtypes")
_PAGE = 2000
_IDS_LENGTH = 1400  # of a list of ids in an address, which some servers cut at 2,048 characters
_JSON = {"f": "json"}


def recognises(address: str) -> bool:
    url, _, query = address.partition("?")
    is_own_query = _OWN_QUERY & {name.lower() for name, _ in parse_qsl(query)}
    return bool(_SERVICE.fullmatch(url) or _FOLDER.fullmatch(url)) and not is_own_query


def find(connection: Connection, address: str) -> Found:
    url, _, query = address.partition("?")
    where = {name.lower(): value for name, value in parse_qsl(query)}.get("where", "")
    if (service := _SERVICE.fullmatch(url)) and service[2]:
        return partial(_fetch, connection, f"{service[1]}/{service[2]}", where or "1=1")
    if service:
        return _layers(connection.document(service[1], _JSON)[0], service[1], where)
    return _services(connection.document(url, _JSON)[0], _FOLDER.sub(r"\1", url))


def _services(folder: Document, root: str) -> list[Offer]:
    names = folder["folders"] if isinstance(folder.get("folders"), list) else []
    return [Offer(str(name), f"{root}/{quote(str(name))}", "Folder", is_folder=True) for name in names] + [
        Offer(name.rpartition("/")[2], f"{root}/{quote(name)}/{kind}", kind, is_folder=True)
        for name, kind in ((str(each.get("name")), each.get("type")) for each in objects(folder.get("services")))
        if kind in ("FeatureServer", "MapServer")
    ]


def _layers(service: Document, url: str, where: str) -> list[Offer]:
    tables = [table | {"type": "Table"} for table in objects(service.get("tables"))]
    return [
        Offer(
            str(layer.get("name") or layer["id"]),
            with_parameters(f"{url}/{layer['id']}", {"where": where} if where else {}),
            _KINDS.get(str(layer.get("geometryType")).removeprefix("esriGeometry"), str(layer.get("type") or "Layer")),
        )
        for layer in (*objects(service.get("layers")), *tables)
        if str(layer.get("id")).isdecimal() and _has_rows(layer)
    ]


def _has_rows(layer: Document) -> bool:
    return not layer.get("subLayerIds") and layer.get("type") not in ("Group Layer", "Raster Layer")


def _fetch(connection: Connection, url: str, where: str, order: Order) -> Fetched:
    layer, _ = connection.document(url, _JSON)
    name = str(layer.get("name") or url.split("/")[-3])
    if not _has_rows(layer):
        raise SourceError(f"{name} is a {str(layer.get('type')).lower()}, with no features of its own. Pick another.")
    if order.area and not layer.get("geometryType"):
        raise SourceError(f"{name} is a table with no positions, so it cannot be fetched for an area.")
    queries = [_Query(connection, url, layer, where, box) for box in (order.area.boxes if order.area else [None])]
    totals = [query.count() for query in queries]
    order.check_size(name, sum(totals))
    file = order.folder / file_name(f"{name}.json")
    with feature_file(file, name) as pages:
        pages.expected = sum(totals)
        fields = [field for field in objects(layer.get("fields")) if field.get("type") != "esriFieldTypeGeometry"]
        pages.about = {key: layer.get(key) for key in _KEPT} | {"fields": fields, "spatialReference": {"wkid": 4326}}
        for query, total in zip(queries, totals, strict=True):
            query.fetch(pages, total)
    return Fetched(file, name)


class _Query:
    """A layer's features that meet a condition and touch a box."""

    def __init__(self, connection: Connection, url: str, layer: Document, where: str, box: Box | None) -> None:
        self._connection, self._url, self._layer = connection, f"{url}/query", layer
        self._filter: dict[str, object] = {"where": where}
        if box:
            self._filter |= {"geometry": ",".join(map(str, box)), "geometryType": "esriGeometryEnvelope", "inSR": 4326}
            self._filter["spatialRel"] = "esriSpatialRelIntersects"
        keys = (field.get("name") for field in objects(layer.get("fields")) if field.get("type") == "esriFieldTypeOID")
        self._key = str(layer.get("objectIdField") or next(keys, ""))
        cap = layer.get("maxRecordCount")
        self._page = min(cap, _PAGE) if isinstance(cap, int) and cap > 0 else _PAGE
        self._seen: set[object] = set()
        self._has_more = False

    def count(self) -> int:
        total = self._ask(returnCountOnly="true").get("count")
        return total if isinstance(total, int) else len(self._ids())

    def fetch(self, pages: Pages, total: int) -> None:
        """By offset where the server can, and then by id whatever that did not bring."""
        pages.begin_query()
        if member(self._layer, "advancedQueryCapabilities", "supportsPagination") is not False:
            try:
                self._by_offset(pages, total)
            except StatusError as error:
                if error.status != 400 or pages.got:  # an old server refuses the first page, having promised nothing
                    raise
        if pages.got < total and self._key:
            self._by_id(pages)
        elif total and not pages.got:
            self._take(pages)
        pages.check_total(total if pages.got == total else self.count())

    def _by_offset(self, pages: Pages, total: int) -> None:
        can_sort = member(self._layer, "advancedQueryCapabilities", "supportsOrderBy") is not False
        order = {"orderByFields": self._key} if self._key and can_sort else {}
        # One page beyond the count if the server says that it has more, since a count may be capped too.
        while pages.got < total + self._has_more and self._take(
            pages, resultOffset=pages.got, resultRecordCount=self._page, **order
        ):
            pass

    def _by_id(self, pages: Pages) -> None:
        missing = sorted(set(self._ids()) - self._seen, reverse=True)
        size = min(self._page, _IDS_LENGTH // (len(str(missing[0])) + 1) or 1) if missing else 0
        while missing:
            batch = missing[-size:]
            if not self._take(pages, objectIds=",".join(map(str, reversed(batch)))):
                return
            missing[-size:] = [key for key in batch if key not in self._seen]  # the real cap may be below the stated

    def _take(self, pages: Pages, **parameters: object) -> int:
        """Fetch one page, and return how many of its features are new."""
        page = self._ask(outFields="*", returnGeometry="true", outSR=4326, **parameters)
        if not isinstance(page.get("features"), list):
            raise ServerError(
                f"{self._connection.server} sent no list of features. Check that the layer allows queries."
            )
        features = [
            {"attributes": each.get("attributes") or {}, "geometry": each.get("geometry")}
            for each in objects(page["features"])
        ]
        keys = [key if isinstance(key := member(each, "attributes", self._key), int) else None for each in features]
        self._seen.update(keys)
        self._has_more = page.get("exceededTransferLimit") is True
        if features:
            pages.about["spatialReference"] = page.get("spatialReference") or pages.about["spatialReference"]
            pages.about["fields"] = pages.about["fields"] or page.get("fields")
        return pages.add(features, have_ids=None not in keys)

    def _ids(self) -> list[int]:
        reply = self._ask(returnIdsOnly="true")
        if "objectIds" not in reply:
            raise ServerError(f"{self._connection.server} does not list the layer's features, so some could be missed.")
        return [key for key in reply["objectIds"] or () if isinstance(key, int)]

    def _ask(self, **parameters: object) -> Document:
        return self._connection.document(self._url, self._filter | parameters | _JSON)[0]
