"""A layer from the cache is the layer that was read; whatever is wrong with the cache, the source is read again."""

import gzip
import os
import shutil
import subprocess
import sys
import threading
from dataclasses import fields, is_dataclass
from functools import cached_property

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely

from mapchat.formats import reading
from mapchat.formats.cache import lookup, validity
from mapchat.formats.cache.array_file import Buffers, mapped
from mapchat.formats.cache.folder import CacheFolder
from mapchat.formats.cache.writer import WRITER, Writer
from mapchat.formats.reading import list_layers, read_layer
from mapchat.formats.source import Source, TableLayout
from mapchat.geo.field_values import FieldFormat
from mapchat.progress import checkpoint
from mapchat.project.opening import open_sources
from mapchat.settings import load_settings
from support.files import cells, layers, only_layer, written, zipped
from support.talk import Talk

TABLE = (
    "name;lat;lon;load;opened;seen;zip;depth\n"
    "Pont Émile;48,5;2,25;1.200;31/01/1999;02/03/2020;01067;<5\n"
    "Brücke Süd;50,75;-3,5;-999;01/02/05;04/05/2021;75001;7,5\n"
    ";;;n/a;;;;\n"
)
ESRI = {
    "geometryType": "esriGeometryPoint",
    "spatialReference": {"wkid": 4326},
    "fields": [
        {"name": "NM", "type": "esriFieldTypeString", "alias": "Site name"},
        {
            "name": "ST",
            "type": "esriFieldTypeInteger",
            "domain": {"type": "codedValue", "codedValues": [{"code": 1, "name": "Open"}]},
        },
    ],
    "features": [{"attributes": {"NM": f"S{n}", "ST": n}, "geometry": {"x": n, "y": 2}} for n in (1, 2)],
}
TOPOLOGY = {
    "type": "Topology",
    "arcs": [[[1, 1], [2, 2]]],
    "objects": {"roads": {"type": "GeometryCollection", "geometries": [{"type": "LineString", "arcs": [0]}]}},
}
OSM = '<osm version="0.6"><node id="1" lat="1" lon="2"><tag k="amenity" v="cafe"/></node></osm>'
RECORDS = [{"at": "2020-01-02T03:04:05+02:00", "tags": {"a": 1}, "list": [1, 2], "none": None}]
TEXTS = {
    "a.csv": TABLE,
    "a.csv.gz": gzip.compress(TABLE.encode()),
    "esri.json": ESRI,
    "a.topojson": TOPOLOGY,
    "a.osm": OSM,
    "records.json": RECORDS,
    "empty.geojson": {"type": "FeatureCollection", "features": []},
}
MIXED = (".geojson", ".geojsonl", ".gpkg", ".parquet", ".gml", ".kml")
WRITING = {".kml": {"driver": "KML"}, ".shp": {"encoding": "cp1252"}}
OF_POINTS = (".shp", ".fgb", ".gdb", ".tab", ".mif", ".gpx", ".dxf")


@pytest.fixture(autouse=True)
def folder(data_dir, monkeypatch):
    """Every file counts as large."""
    monkeypatch.setattr(lookup, "LEAST_SOURCE_BYTES", 0)
    yield CacheFolder.of(load_settings())
    WRITER.finish(0)
    assert not (data_dir / "logs").exists()


@pytest.fixture
def reads(monkeypatch):
    """The files that a reader was looked up for."""
    seen, find = [], reading._format
    monkeypatch.setattr(reading, "_format", lambda path: seen.append(path.name) or find(path))
    return seen


@pytest.fixture
def table(tmp_path):
    return Source(path=written(tmp_path / "bridges.csv", TABLE))


def kept(source):
    layer = read_layer(source)
    WRITER.finish()
    return layer


def sample(folder, name):
    path = folder / name
    if name in TEXTS:
        return written(path, TEXTS[name])
    if path.suffix == ".zip":
        return zipped(path, {"a.csv": TABLE, "b/c.osm": OSM})
    columns = pd.DataFrame(
        {"name": ["Émile", None, "Süd"], "load": [1.5, np.nan, -9999], "lanes": [1, 2, 3], "open": [True, False, True]}
    )
    if path.suffix == ".xlsx":
        columns.to_excel(path)
        return path
    geometries = shapely.points([1, 2, 3], [4, 5, 6])
    if path.suffix in MIXED:
        bow_tie = shapely.Polygon([(0, 1), (2, 3), (2, 1), (0, 3)])
        geometries = [bow_tie, None, shapely.LineString([(179, 1), (181, 2)])]
        columns["at"] = pd.to_datetime(["2020-01-02 03:04", None, "1999-12-31 00:00"], utc=True)
    columns = columns[{".gpx": ["name"], ".dxf": []}.get(path.suffix, columns.columns)]
    frame = geopandas.GeoDataFrame(columns, geometry=geometries, crs=4326)
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_file(path, **WRITING.get(path.suffix, {}))
    return path


def described(value):
    """Every field and every public property that is worked out, with its type, in a form that == compares."""
    if is_dataclass(value):
        derived = [name for name, member in vars(type(value)).items() if isinstance(member, cached_property)]
        is_coded = not hasattr(value, "array") or pa.types.is_dictionary(value.array.type)
        names = [field.name for field in fields(value)]
        names += [name for name in derived if not name.startswith("_") and (is_coded or name != "codes")]
        return type(value), {name: described(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray):
        return value.dtype, value.tobytes()
    if isinstance(value, pa.Array):
        value.validate(full=True)
        return value.type, repr(value.to_pylist())
    if isinstance(value, dict):
        return [(name, described(item)) for name, item in value.items()]
    return type(value), value


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*TEXTS, "a.zip", "a.xlsx", *(f"a{suffix}" for suffix in MIXED + OF_POINTS)])
def test_a_layer_from_the_cache_is_the_layer_that_was_read(tmp_path, name, reads, monkeypatch):
    path = sample(tmp_path, name)
    with monkeypatch.context() as off:
        off.setenv("MAP_CHAT_LAYER_CACHE_GB", "0")
        read = layers(path, "EPSG:4326")
    layers(path, "EPSG:4326")
    WRITER.finish()
    reads.clear()
    assert described(layers(path, "EPSG:4326")) == described(read)
    assert read and reads == []


def test_answers_are_the_same(town_files, store, reads):
    questions = [
        "how many hospitals are in view?",
        "average beds of the hospitals",
        "hospitals within 2 km of a fire station",
        "nearest hospital to 50.05, 10.05",
        "total area of the districts",
    ]

    def answers():
        talk = Talk(open_sources(town_files).snapshot, store)
        return [(answer.status, answer.text) for answer in map(talk.ask, questions)]

    first = answers()
    WRITER.finish()
    reads.clear()
    assert (answers(), reads, {status for status, _ in first}) == (first, [], {"answered"})


@pytest.mark.parametrize(
    "option",
    [
        {"crs": "EPSG:4258"},
        {"table": TableLayout(x="lat", y="lon")},
        {"fields": {"load": FieldFormat(type="text")}},
        {"fields": {"load": FieldFormat(no_data=())}},
    ],
)
def test_each_option_has_a_copy_of_its_own(table, option, reads):
    other = table.model_copy(update=option)
    first = [described(kept(source)) for source in (table, other)]
    assert ([described(kept(source)) for source in (table, other)], len(reads)) == (first, 2)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no time of change but the one that is put back")
def test_an_edit_is_seen_although_size_time_and_sampled_bytes_are_the_same(table, monkeypatch, folder):
    monkeypatch.setattr(Source, "fingerprint", lambda _: "sampled")
    kept(table)
    before = table.path.stat()
    written(table.path, TABLE.replace("Pont", "Port"))
    os.utime(table.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (cells(kept(table))["name"][0], len(list(folder.path.iterdir()))) == ("Port Émile", 1)


def test_a_sidecar_that_changes_or_goes_is_seen(tmp_path):
    source = Source(path=sample(tmp_path, "a.shp"))
    assert cells(kept(source))["name"][0] == "Émile"
    written(tmp_path / "a.cpg", "1251")
    assert cells(kept(source))["name"][0] == "Émile".encode("cp1252").decode("cp1251")
    (tmp_path / "a.dbf").unlink()
    assert cells(kept(source)) == {}


def test_other_code_reads_the_source_again(table, reads, monkeypatch):
    kept(table)
    monkeypatch.setattr(validity, "code_version", lambda: "next")
    kept(table), kept(table)
    assert len(reads) == 2


def test_a_source_that_changes_while_it_is_read_is_not_kept(table, folder):
    lookup.cached(table, str, lambda: str(written(table.path, TABLE + "\n")))
    WRITER.finish()
    assert folder.size() == 0


def test_damage_anywhere_never_changes_a_layer(tmp_path, folder, reads):
    table = Source(path=sample(tmp_path, "esri.json"))
    expected = described(kept(table))
    (file,) = folder.path.iterdir()
    whole = file.read_bytes()
    cut = [whole[:size] for size in (0, 5, len(whole) // 2, len(whole) - 1)]
    places = [0, *range(64, len(whole), len(whole) // 12), *range(len(whole) - 12, len(whole), 3)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*cut, bytes(len(whole)), whole[64:], *flipped):
        file.unlink()
        file.write_bytes(content)
        assert described(kept(table)) == expected
    reads.clear()
    assert (described(read_layer(table)), reads) == (expected, [])


def test_a_bit_or_a_swap_in_a_long_buffer_is_found(tmp_path):
    numbers, buffers, path = np.arange(600_000, dtype=np.int64), Buffers(), tmp_path / "a.arrays"
    assert [buffers.add(each.view(np.uint8).data) for each in (numbers, numbers.copy(), numbers[:9])] == [0, 0, 1]
    buffers.write(path, "key", None)
    whole = path.read_bytes()
    assert mapped(path, "key")[1][0] == numbers.tobytes()
    for places, values in (([590_000], [590_001]), ([599_999], [0]), ([7, 8], [8, 7]), ([7, 519], [519, 7])):
        wrong = numbers.copy()
        wrong[places] = values
        with pytest.raises(ValueError, match="damaged"):
            mapped(written(tmp_path / f"{values[0]}.arrays", wrong.tobytes() + whole[wrong.nbytes :]), "key")


def test_an_open_layer_outlives_its_copy(table, folder):
    expected = described(kept(table))
    layer = read_layer(table)
    shutil.rmtree(folder.path, ignore_errors=True)
    assert described(layer) == described(kept(table)) == expected
    assert folder.size()


def test_a_folder_that_cannot_be_made_is_no_error(table, folder):
    folder.path.parent.mkdir()
    folder.path.touch()
    assert (len(kept(table)), folder.size(), folder.clear()) == (3, 0, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")
def test_only_the_owner_can_read_it(table, folder):
    kept(table)
    assert [path.stat().st_mode & 0o777 for path in (folder.path, *folder.path.iterdir())] == [0o700, 0o600]


def test_the_least_recently_used_goes_first(tmp_path, folder, reads, monkeypatch):
    a, b, c = (Source(path=written(tmp_path / f"{name}.csv", TABLE)) for name in "abc")
    kept(a), kept(b)
    bound = folder.size() * 1.25
    monkeypatch.setenv("MAP_CHAT_LAYER_CACHE_GB", str(bound / 1e9))
    for age, source in enumerate((a, b)):
        os.utime(folder.file(validity.entry_name(source, "Layer")), (age, age))
    for source in (a, c, a, c):
        kept(source)
    assert (reads, folder.size() <= bound) == (["a.csv", "b.csv", "c.csv"], True)


@pytest.mark.parametrize(("least_bytes", "gigabytes"), [(10**6, "5"), (0, "0"), (0, "1e-7")])
def test_nothing_is_kept_of_a_small_file_or_beyond_the_bound(table, folder, monkeypatch, least_bytes, gigabytes):
    monkeypatch.setattr(lookup, "LEAST_SOURCE_BYTES", least_bytes)
    monkeypatch.setenv("MAP_CHAT_LAYER_CACHE_GB", gigabytes)
    assert (len(kept(table)), folder.path.exists()) == (3, False)


def test_a_crashed_writers_draft_is_swept_and_other_files_are_left(table, folder):
    folder.path.mkdir(parents=True)
    old, new, other = (written(folder.path / name, "x") for name in (".a.draft.arrays", ".b.draft.arrays", "mine.gpkg"))
    os.utime(old, (0, 0))
    kept(table)
    assert (old.exists(), new.exists()) == (False, True)
    read_layer(table.model_copy(update={"crs": "EPSG:4258"}))  # which waits to be written
    assert (folder.clear(), WRITER.finish(), list(folder.path.iterdir())) == (0, None, [other])


def test_writing_waits_for_reading_and_is_given_up_at_the_exit():
    writer, started = Writer(), threading.Event()

    def endless():
        started.set()
        while True:
            checkpoint()

    with writer.held_back():
        writer.submit(endless, 0)
        assert not started.wait(0.05)
    writer.finish(0.3)
    assert started.is_set()


def test_two_commands_write_the_same_copy_before_they_exit(table, folder, reads):
    script = "import mapchat.cli, mapchat.formats.cache.lookup as l; l.LEAST_SOURCE_BYTES = 0; mapchat.cli.main()"
    command = [sys.executable, "-c", script, "info", str(table.path)]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(process.communicate()[1], process.returncode) for process in both] == [(b"", 0)] * 2
    assert (list(list_layers(table.path)), len(only_layer(table.path)), reads) == (["bridges"], 3, [])
    assert len(list(folder.path.iterdir())) == 2  # the list of its layers, and the layer
