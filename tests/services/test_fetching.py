import numpy as np
import pyogrio
import pytest

from mapchat.errors import CancelledError, ServerError, SourceError, TooLargeError
from mapchat.geo.view import View
from mapchat.progress import Progress, tracking
from mapchat.project.opening import open_sources
from mapchat.services.fetching import browse
from mapchat.services.offers import file_name
from support.fake_gis import SERVICE, hydrants

KINDS = pytest.mark.parametrize("kind", ["layer", "collection"])
CSV = b"name,lon,lat\nA,10,50\nB,11,51\n"


def opened(address, **options):
    [layer] = open_sources([address], **options).snapshot.layers
    return layer


def names(layer):
    return layer.columns["NAME"].cells(np.arange(len(layer.data)))


def is_page(request):
    return "outFields" in request.query or request.path.endswith("/items")


@KINDS
def test_a_layer_keeps_its_aliases_codes_and_dates(gis, kind):
    layer = opened(getattr(gis, kind))
    first = layer.data.properties(np.array([0]))[0]
    assert (layer.name, names(layer), layer.remarks) == ("hydrants", [f"H{n}" for n in range(23)], [])
    assert (layer.aliases, first["STATE"], first["CHECKED"][:10]) == ({"FLW": "Flow"}, "Broken", "2024-03-09")
    assert ("Shape" in first, layer.shapes.extent) == (False, pytest.approx((10, 50, 10.22, 50)))


@pytest.mark.parametrize("paging", ["works", "denied", "refused", "ignored"])
@pytest.mark.parametrize(("cap", "stated", "count"), [(7, 1000, 23), (10, 10, 20), (10, None, 0)])
def test_every_feature_comes_however_arcgis_pages(gis, paging, cap, stated, count):
    gis.paging, gis.cap, gis.stated_cap, gis.rows = paging, cap, stated, hydrants(count)
    assert names(opened(gis.layer)) == [f"H{n}" for n in range(count)]


def test_a_collection_may_give_no_count_and_refuse_the_limit(gis, monkeypatch):
    gis.paging, gis.hook = "uncounted", lambda request: "limit" in request.query and (400, b"", {})
    assert len(opened(f"{gis.collection}/items?f=html&limit=5").data) == 23
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "15")
    with pytest.raises(TooLargeError, match="over 15 features"):
        opened(gis.collection)


def test_a_collection_that_repeats_a_page_is_refused(gis):
    gis.paging, gis.hook = "uncounted", lambda request: request.query.pop("offset", None) and None
    with pytest.raises(ServerError, match="repeats a page"):
        opened(gis.collection)


@KINDS
@pytest.mark.parametrize("count", [25, 20])
def test_a_layer_that_differs_from_its_count_is_refused(gis, kind, count, data_dir):
    gis.hook = lambda request: (
        (reply := gis.reply(request)) | {k: count for k in ("count", "numberMatched") if k in reply}
    )
    with pytest.raises(ServerError, match=f"counts {count} features in hydrants but sent 23"):
        opened(getattr(gis, kind))
    assert list((data_dir / "copies").iterdir()) == []


def test_a_condition_in_the_address_is_kept(gis):
    assert names(opened(f"{gis.layer}/query?where=STATE+%3D+2&outFields=*&f=geojson")) == [
        "H0",
        "H5",
        "H10",
        "H15",
        "H20",
    ]


@KINDS
def test_passing_failures_are_retried(gis, kind):
    failures = [(429, b"", {"Retry-After": "0"}), {"error": {"code": 500}}, (200, b"{", {"Content-Length": 99})]
    gis.hook = lambda request: is_page(request) and failures and failures.pop()
    assert (len(opened(getattr(gis, kind)).data), failures) == (23, [])


@pytest.mark.parametrize(
    ("reply", "said", "attempts"),
    [
        ((503, b"", {}), "503: Service Unavailable.*Try again later", 4),
        ((429, b"", {"Retry-After": "3600"}), "429", 1),
        ({"error": {"code": 400, "message": "Invalid URL", "details": ["No such layer"]}}, "Invalid URL No such", 1),
        (b"<!DOCTYPE html><p>Sign in", "a web page in place of data", 1),
        ((302, b"", {"Location": f"{SERVICE}/0"}), "redirects without end", 11),
        ((302, b"", {"Location": "file:///layer.json"}), "not followed", 1),
    ],
)
def test_a_failure_names_its_cause(gis, reply, said, attempts):
    gis.hook = lambda request: reply
    with pytest.raises(ServerError, match=said):
        opened(gis.layer)
    assert len(gis.requests) == attempts


def test_a_silent_server_is_given_up(gis, monkeypatch):
    monkeypatch.setattr("mapchat.services.web.SILENCE_S", 0.05)
    gis.hook = lambda request: gis.released.wait(30) and None
    with pytest.raises(ServerError, match="was silent"):
        opened(gis.layer)


def test_progress_is_reported_and_cancel_waits_for_no_reply(gis, data_dir):
    shares = []
    progress = Progress(shares.append)

    def hang(request):
        if request.query.get("resultOffset") == "10":
            progress.cancel()
            gis.released.wait(30)
            answered.append(request)

    gis.hook, answered = hang, []
    with tracking(progress), pytest.raises(CancelledError):
        opened(gis.layer)
    assert (shares, answered, list((data_dir / "copies").iterdir())) == ([10 / 23], [], [])


@KINDS
def test_only_a_layer_that_is_too_large_is_fetched_for_the_view(gis, kind, monkeypatch):
    gis.rows += [(179.5, 50, gis.rows[0][2] | {"OBJECTID": 900}), (-179.5, 50, gis.rows[1][2] | {"OBJECTID": 901})]
    address, view = getattr(gis, kind), View(179, 49, -179, 51)
    assert len(opened(address, view=view).data) == 25
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "20")
    assert names(opened(address, view=view)) == ["H0", "H1"]
    assert opened(f"{address}?bbox=10.015,49,10.035,51").entry.source.remote.area == (10.015, 49, 10.035, 51)
    with pytest.raises(TooLargeError, match="23 features in that area, and MAP_CHAT_MAX_LOCAL_FEATURES allows 20"):
        opened(address, view=View(0, 0, 60, 60))
    with pytest.raises(SourceError, match="is not a box"):
        opened(f"{address}?bbox=1,2,3")


def test_browsing_lists_only_what_has_features(gis):
    root = f"{gis.url}/arcgis/rest/services"
    assert [(each.address, each.is_folder) for each in browse(root)] == [
        (f"{root}/Old", True),
        (gis.url + SERVICE, True),
    ]
    assert browse(f"{root}/Old") == []
    assert [(each.name, each.address, each.kind) for each in browse(gis.url + SERVICE)] == [
        ("hydrants", gis.layer, "Points")
    ]
    for address in ("/ogc/", "/ogc?f=html", "/ogc/collections"):
        assert [each.address for each in browse(gis.url + address)] == [gis.collection]
    assert len(opened(gis.url + SERVICE).data) == 23
    with pytest.raises(SourceError, match="Give one of the things that it lists"):
        opened(root)


@pytest.mark.parametrize(
    ("path", "headers", "name"),
    [
        ("/data/my%20wells.csv", {}, "my wells"),
        ("/collections/wells.csv", {}, "wells"),
        ("/export", {"Content-Disposition": 'attachment; filename="../../wells.csv"'}, "_.._wells"),
        ("/rows.php", {"Content-Type": "text/csv; charset=utf-8"}, "rows"),
    ],
)
def test_a_file_is_known_by_its_address_or_its_headers(gis, path, headers, name):
    gis.files[path] = (200, CSV, headers)
    layer = opened(gis.url + path)
    assert (layer.name, len(layer.data), layer.data.geometry_type) == (name, 2, "Point")


def test_a_shapefile_brings_its_sidecars(gis, town_files, tmp_path):
    frame = pyogrio.read_dataframe(town_files[0])[["geometry"]].assign(NAME="x").to_crs(3857)
    frame.to_file(tmp_path / "sites.shp")
    gis.files = {
        f"/sites{suffix}": (tmp_path / f"sites{suffix}").read_bytes() for suffix in (".shp", ".dbf", ".prj", ".shx")
    }
    layer = opened(f"{gis.url}/sites.shp")
    assert (layer.name, names(layer), layer.data.crs) == ("sites", ["x"] * len(frame), "EPSG:3857")


def test_files_that_differ_only_in_their_key_stay_apart(gis):
    gis.hook = lambda request: CSV + b"C,12,52\n" * (request.query["key"] == "second")
    layers = open_sources([f"{gis.url}/get.csv?key=first", f"{gis.url}/get.csv?key=second"]).snapshot.layers
    assert [len(layer.data) for layer in layers] == [2, 3]


@pytest.mark.parametrize("name", ["../x", "a\\b", "CON.json", "", "é" * 300 + ".csv", "x\0\ud800"], ids=ascii)
def test_any_name_makes_a_file_in_its_folder(tmp_path, name):
    (tmp_path / file_name(name)).touch()
    assert [file.name for file in tmp_path.iterdir()] == [file_name(name)] != [name]
