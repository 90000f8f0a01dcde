import io
import json
import sys
from types import SimpleNamespace

import pytest
from PySide6.QtGui import QImage

from mapchat.cli import main
from support.data import SHARED, needs_shared

ANSWER_KEYS = {
    "status",
    "text",
    "count",
    "features",
    "value",
    "unit",
    "groups",
    "outsideView",
    "entered",
    "left",
    "actions",
    "query",
    "unverified",
    "usage",
}
WEST = "9.99,49.99,10.05,50.11"


@pytest.fixture
def run(capsys, monkeypatch):
    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return run


def test_ask(run, town_files, data_dir):
    done = run("ask", "nearest hospital to Station 1", *town_files, "--bbox", WEST, "--json")
    answer = done.json()
    assert (done.status, answer.keys() >= ANSWER_KEYS) == (0, True)
    feature = answer["features"][0]
    assert (feature["layer"], feature["row"], feature["properties"]["BEDS"], round(feature["distanceM"])) == (
        "hospitals",
        0,
        400,
        132,
    )
    assert not list(data_dir.rglob("*.json"))


def test_ask_with_no_source_is_about_the_sample(run):
    assert "Esplanadinpuisto" in run("ask", "parks").out


def test_a_session_carries_over_and_context_stores_nothing(run, town_files):
    run("ask", "hospitals in Northgate", *town_files, "--session", "a")
    request = run(
        "context", *town_files, "--session", "a", "--question", "next", "--select", "hospitals:1,2", "--hide", "roads"
    ).json()
    assert [message["role"] for message in request["history"]] == ["user", "assistant"]
    assert (request["sessionId"], request["question"], len(request["mapContext"]["selectedFeatures"])) == (
        "a",
        "next",
        2,
    )
    assert run("ask", "how many of those", *town_files, "--session", "a", "--json").json()["count"] == 2
    assert run("memory", "list", "--json").json()["sessions"][0]["turnCount"] == 2
    assert "how many of those" in run("memory", "show", "--session", "a").out
    assert run("memory", "export").json()["sessions"][0]["turns"][0]["answer"]["count"] == 2
    assert run("memory", "clear").status == 2
    assert run("memory", "clear", "--session", "a", "--json").json()["sessionsDeleted"] == 1
    assert (
        run("ask", "how many of those", *town_files, "--session", "a", "--json").json()["status"]
        == "needs_clarification"
    )


def test_a_batch_goes_on_after_bad_lines_and_carries_nothing_over(run, town_files):
    lines = [
        b'{"question": "hospitals", "bbox": [9.99, 49.99, 10.05, 50.11]}',
        b"not json \xff",
        b'{"question": "hospitals", "bbox": [0, 5, 1, 4]}',
        b'{"question": "hospitals", "select": {"hospitals": [99]}}',
        b'{"question": " "}',
        b'{"question": "hospitals"}',
    ]
    answers = [json.loads(line) for line in run("batch", *town_files, stdin=b"\n".join(lines)).out.splitlines()]
    assert [answer["count"] or answer["status"] for answer in answers] == [2, "error", "error", "error", "error", 4]


def test_info_numbers_a_repeated_name(run, town_files):
    first, second = run("info", town_files[0], town_files[0], "--json").json()["layers"]
    fields = [{"name": "NAME", "type": "text"}, {"name": "POP2020", "type": "integer"}]
    assert first == {
        "name": "districts",
        "count": 3,
        "geometryType": "Polygon",
        "crs": "EPSG:4326",
        "bounds": [10, 50, 10.2, 50.1],
        "fields": fields,
        "warnings": [],
    }
    assert second["name"] == "districts 2"


def test_render(run, town_files, tmp_path, qapp):
    times = run(
        "render", *town_files, "-o", tmp_path / "map.png", "--size", "300x200", "--json", "--no-backdrop", "--no-labels"
    ).json()
    image = QImage(str(tmp_path / "map.png"))
    assert (times.keys(), image.width(), image.height()) == ({"loadMs", "frameMs"}, 300, 200)
    assert image.pixelColor(150, 100).name() != "#ffffff"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["info", "nowhere.geojson"], 1, "nowhere.geojson"),
        (["ask", "x", "--bbox", "0,50,1,40"], 1, "south"),
        (["ask", "x", "--bbox", "a,b"], 2, "four numbers"),
        (["ask", "x", "--hide", "rivers"], 1, "rivers"),
        (["ask", "x", "--crs", "EPSG:0"], 1, "EPSG:0"),
        (["ask", "x" * 5000], 1, "limit"),
        (["aks"], 2, "aks"),
    ],
)
def test_a_failure_names_its_cause(run, arguments, status, cause):
    done = run(*arguments)
    assert (done.status, cause in done.err, "Traceback" in done.err) == (status, True, False)


@needs_shared
def test_frisco(run):
    sources = [SHARED / "data" / "texas" / f"{name}.geojson" for name in ("fire_stations", "hospitals", "cities")]
    question = "Get me fire stations in Frisco area from current map extent"

    def ask(text, bbox="-96.92,33.08,-96.73,33.23"):
        return run("ask", text, *sources, "--bbox", bbox, "--session", "s", "--json").json()

    stations = run("context", *sources, "--bbox", "-96.92,33.08,-96.73,33.23").json()["mapContext"]["layers"][0]
    assert (stations["inExtentCount"], stations["totalCount"], ask(question)["count"]) == (14, 398, 8)
    panned = ask(question, "-97.01,33.06,-96.82,33.21")
    assert (panned["count"], panned["outsideView"], len(panned["left"])) == (4, 4, 4)
    assert ask("How many of those stations are there?")["count"] == 4
