"""A loopback server with an ArcGIS service, an OGC API and plain files, which can be made to misbehave."""

import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "s3cret-t0ken_value"
SERVICE = "/arcgis/rest/services/Water/FeatureServer"
STATES = {1: "Working", 2: "Broken"}
FIELDS = [
    {"name": "OBJECTID", "type": "esriFieldTypeOID"},
    {"name": "NAME", "type": "esriFieldTypeString"},
    {"name": "FLW", "type": "esriFieldTypeDouble", "alias": "Flow"},
    {
        "name": "STATE",
        "type": "esriFieldTypeSmallInteger",
        "domain": {"codedValues": [{"code": code, "name": name} for code, name in STATES.items()]},
    },
    {"name": "CHECKED", "type": "esriFieldTypeDate"},
    {"name": "Shape", "type": "esriFieldTypeGeometry"},
]
SCHEMA = {"FLW": {"title": "Flow"}, "STATE": {"oneOf": [{"const": k, "title": v} for k, v in STATES.items()]}}


def hydrants(count):
    """In a row from 10°E eastwards, 0.01° apart; every fifth is broken. The ids have gaps."""
    return [
        (10 + n / 100, 50.0, {"OBJECTID": 3 * n + 1, "NAME": f"H{n}", "FLW": n + 0.5, "STATE": 1 + (n % 5 == 0)})
        for n in range(count)
    ]


class FakeGis:
    """`hook(request)` may return a reply in place of the usual one: a body, or a status, a body and headers."""

    def __init__(self):
        self.rows, self.cap, self.stated_cap = hydrants(23), 10, 10
        self.paging, self.token, self.next_on = "works", None, None
        self.files, self.requests, self.hook = {}, [], lambda request: None
        self.released = threading.Event()
        self._start(0)

    def _start(self, port):
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                request = SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers)
                request.whole = f"{self.path} {self.headers}"
                fake.requests.append(request)
                reply = fake.hook(request) or fake.reply(request)
                status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                with suppress(OSError):  # the client may have cancelled
                    self.send_response(status)
                    for name, value in ({"Content-Length": len(body)} | headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.layer, self.collection = f"{self.url}{SERVICE}/0", f"{self.url}/ogc/collections/hydrants"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def use_tls(self, certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def stop(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def restart(self):
        self._start(self._server.server_port)

    def reply(self, request):
        path, query = request.path, request.query
        if self.token and self.token not in (query.get("token"), request.headers.get("Authorization", "")[7:]):
            refusal = {"error": {"code": 499, "message": f"Token Required, not {query.get('token')}"}}
            return refusal if path.startswith("/arcgis") else (401, b"", {})
        layer = {"id": 0, "name": "hydrants", "type": "Feature Layer", "geometryType": "esriGeometryPoint"}
        abilities = {"advancedQueryCapabilities": {"supportsPagination": False}} if self.paging == "denied" else {}
        schema = {"rel": "http://www.opengis.net/def/rel/ogc/1.0/schema", "href": f"{self.collection}/schema"}
        collection = {"id": "hydrants", "title": "Fire hydrants", "links": [schema]}
        fixed = {
            "/arcgis/rest/services": {"folders": ["Old"], "services": [{"name": "Water", "type": "FeatureServer"}]},
            "/arcgis/rest/services/Old": {"services": [{"name": "Old/Photos", "type": "ImageServer"}]},
            SERVICE: {"layers": [layer, {"id": 1, "name": "All", "subLayerIds": [0]}]},
            f"{SERVICE}/0": layer | abilities | {"fields": FIELDS, "maxRecordCount": self.stated_cap},
            "/ogc": {"links": [{"rel": "data", "href": f"{self.url}/ogc/collections"}]},
            "/ogc/collections": {"collections": [collection, {"id": "heights", "itemType": "coverage"}]},
            "/ogc/collections/hydrants": collection,
            "/ogc/collections/hydrants/schema": {"properties": SCHEMA},
        }
        if path == f"{SERVICE}/0/query":
            return self._query(query)
        if path == "/ogc/collections/hydrants/items":
            return self._items(path, query)
        return (fixed | self.files).get(path, (404, b"", {}))

    def _within(self, box):
        west, south, east, north = map(float, (box or "-180,-90,180,90").split(","))
        return [row for row in self.rows if west <= row[0] <= east and south <= row[1] <= north]

    def _query(self, query):
        rows = self._within(query.get("geometry"))
        rows = [row for row in rows if row[2]["STATE"] == 2] if query["where"] == "STATE = 2" else rows
        if "returnCountOnly" in query:
            return {"count": len(rows)}
        if "returnIdsOnly" in query:
            return {"objectIds": [row[2]["OBJECTID"] for row in rows]}
        if "resultOffset" in query and self.paging in ("denied", "refused"):
            return {"error": {"code": 400, "message": "Pagination is not supported."}}
        if "objectIds" in query:
            rows = [row for row in rows if str(row[2]["OBJECTID"]) in query["objectIds"].split(",")]
        rows = rows[int(query.get("resultOffset", 0)) if self.paging == "works" else 0 :]
        dated = {"CHECKED": 1_709_942_400_000}
        features = [{"attributes": own | dated, "geometry": {"x": x, "y": y}} for x, y, own in rows[: self.cap]]
        return {"features": features, "exceededTransferLimit": len(rows) > self.cap}

    def _items(self, path, query):
        rows, start = self._within(query.get("bbox")), int(query.get("offset", 0))
        features = [
            {
                "type": "Feature",
                "id": own["OBJECTID"],
                "properties": own | {"CHECKED": "2024-03-09"},
                "geometry": {"type": "Point", "coordinates": [x, y]},
                "links": [{"href": f"{self.url}{path}/1?{urlencode(query)}"}],
            }
            for x, y, own in rows[start : start + self.cap]
        ]
        following = f"{self.next_on or ''}{path}?{urlencode(query | {'offset': start + self.cap})}"
        links = [{"rel": "next", "href": following}] * (start + self.cap < len(rows))
        page = {"type": "FeatureCollection", "features": features, "links": links}
        return page if self.paging == "uncounted" else page | {"numberMatched": len(rows)}
