"""Koop, pygeoapi and PostGIS on loopback give the answers that the files do. docs/servers.md says how to run these."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyogrio
import pytest

from mapchat.geo.view import View
from mapchat.project.opening import open_sources
from support.data import ROOT, SHARED, needs_shared

pytestmark = needs_shared
PEOPLE = SHARED / "data" / "texas" / "block_groups.csv"
QUESTIONS = (
    "how many fire stations are in Frisco?",
    "which of those is farthest north?",
    "which hospital is nearest to it?",
    "fire stations per 10,000 people by city",
)


def installed(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"NOT TESTED against {what}: {variable} is not set")
    return Path(os.environ[variable])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **variables):
    with subprocess.Popen(list(map(str, command)), env=os.environ | variables, stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(600):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                assert server.poll() is None, "the server did not start"
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture
def files():
    return [SHARED / "data" / "texas" / f"{name}.geojson" for name in ("fire_stations", "hospitals", "cities")]


@pytest.fixture
def answers(run):
    def answers(sources, session):
        lines = "".join(json.dumps({"question": question, "session": session}) + "\n" for question in QUESTIONS)
        done = run("batch", *sources, PEOPLE, stdin=lines.encode())
        found = [json.loads(line) for line in done.out.splitlines()]
        assert [answer["status"] for answer in found] == ["answered"] * len(QUESTIONS), done.err
        return [
            (each["text"], each["count"], each["table"], [one["row"] for one in each["features"]]) for each in found
        ]

    return answers


def check_area(address, file):
    whole, part = open_sources([file, f"{address}?bbox=-96.9,32.7,-96.6,33.2"]).snapshot.layers
    assert 50 < len(part.data) == len(whole.shapes.in_view(View(-96.9, 32.7, -96.6, 33.2))) < len(whole.data)


def test_koop(files, answers):
    modules = str(installed("MAPCHAT_TEST_KOOP", "Koop") / "node_modules")
    with ExitStack() as servers:
        addresses = []
        for file in files:
            command = ["node", ROOT / "tests" / "servers" / "feature_server.js", file, port := free_port()]
            url = servers.enter_context(serving(command, port, NODE_PATH=modules))
            addresses.append(f"{url}/arcgis/rest/services/{file.stem}/FeatureServer/0")
        assert answers(addresses, "server") == answers(files, "files")
        check_area(addresses[0], files[0])


@pytest.mark.parametrize("held_locally", [1_000_000, 0])
def test_postgis(files, answers, postgis, monkeypatch, held_locally):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", str(held_locally))
    for file in files:
        frame = pyogrio.read_dataframe(file)
        kinds = {"f": "float8", "i": "int8", "b": "bool", "M": "timestamp"}
        fields = frame.drop(columns="geometry")
        columns = ", ".join(f'"{name}" {kinds.get(cells.dtype.kind, "text")}' for name, cells in fields.items())
        key = "n int generated always as identity (minvalue 0) primary key"
        postgis.run(f"create table {file.stem} ({columns}, geom geometry(Geometry, 4326), {key})")
        cells = fields.astype(object).where(fields.notna(), None).assign(geom=frame.geometry.to_wkb(hex=True))
        for row in cells.itertuples(index=False):
            postgis.run(f"insert into {file.stem} values ({', '.join(['%s'] * len(row))})", row)
    assert answers([f"{postgis.address}#public.{file.stem}" for file in files], "server") == answers(files, "files")


def test_pygeoapi(files, answers, tmp_path):
    python, port = installed("MAPCHAT_TEST_PYGEOAPI", "pygeoapi"), free_port()
    about = {"title": "Test", "description": "Test", "keywords": [], "name": "Test", "url": f"http://127.0.0.1:{port}"}
    server = {"url": about["url"], "mimetype": "application/json", "encoding": "utf-8", "languages": ["en-US"]}
    extents = {"spatial": {"bbox": [-180, -90, 180, 90]}}
    config = {
        "server": server | {"limits": {"default_items": 10, "max_items": 150}, "map": {"url": "", "attribution": ""}},
        "logging": {"level": "ERROR"},
        "metadata": dict.fromkeys(("identification", "license", "provider", "contact"), about),
        "resources": {
            file.stem: about
            | {"type": "collection", "extents": extents}
            | {"providers": [{"type": "feature", "name": "GeoJSON", "data": str(file), "id_field": "id"}]}
            for file in files
        },
    }
    (tmp_path / "config.yml").write_text(json.dumps(config))
    (tmp_path / "openapi.yml").write_text(json.dumps({"paths": {}}))
    command = [python, "-m", "flask", "--app", "pygeoapi.flask_app:APP", "run", "--host", "127.0.0.1", "--port", port]
    paths = {"PYGEOAPI_CONFIG": str(tmp_path / "config.yml"), "PYGEOAPI_OPENAPI": str(tmp_path / "openapi.yml")}
    with serving(command, port, **paths) as url:
        assert answers([url], "server") == answers(files, "files")
        check_area(f"{url}/collections/{files[0].stem}", files[0])
