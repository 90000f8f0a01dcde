"""`mapchat mcp`, through the SDK's own client: as a process on stdio, and in this process where that is enough."""

import asyncio
import base64
import json
import os
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from mcp import Client, MCPError, StdioServerParameters
from PySide6.QtGui import QImage
from shapely import Point, box

from mapchat.conversation.answer import Answer
from mapchat.errors import CancelledError
from mapchat.geo.view import View
from mapchat.mcp.server import server_of
from mapchat.mcp.tools import TOOLS
from mapchat.memory.transient import MOST_SESSIONS
from mapchat.progress import checkpoint
from mapchat.project import style as styles
from mapchat.project.features import FeatureSet
from mapchat.project.file import open_project, save_project
from mapchat.project.opening import open_sources
from mapchat.workspace import public_map
from mapchat.workspace.capping import MOST_BYTES
from mapchat.workspace.public_map import PublicMap
from mapchat.workspace.results import plan_layer
from support.data import GENERAL, WEST_TOWN, write_geojson
from support.files import zipped

pytestmark = pytest.mark.usefixtures("qapp")  # or drawing would make an application that later widgets cannot use


def call(served, tool, **arguments):
    return TOOLS[tool].call(served, arguments)


def answer(served, question=None, **arguments):
    return call(served, "ask", **arguments, **{"question": question} if question else {}).structured_content


def look_alike(*results):
    """Qt's blending can differ by a shade from one frame to the next."""
    images = [QImage.fromData(base64.b64decode(result.content[0].data)) for result in results]
    first, second = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in images)
    return np.abs(first - second).max() < 8


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() or "mapchat" in path.name}


def test_a_session_over_stdio_answers_as_the_commands_do_and_leaves_no_file(town_files, gis, tmp_path, run, service):
    archive = zipped(tmp_path / "roads.zip", {"roads.geojson": town_files[3].read_bytes()})
    sources, before = [gis.layer, *map(str, [*town_files[:3], archive])], files_under(tmp_path)
    # Every file counts as large, the engine prints, and the settings name a model.
    script = """
import sys, mapchat.cli, mapchat.formats.cache.lookup as lookup, mapchat.workspace.scripting as scripting
lookup.LEAST_SOURCE_BYTES, own = 1, scripting.reply_to
scripting.reply_to = lambda *given: (print("a stray line", flush=True), own(*given))[1]
mapchat.cli.main()
"""
    model = {"MAP_CHAT_PROVIDER": "compatible", "MAP_CHAT_MODEL": "tiny", "MAP_CHAT_BASE_URL": service.address}
    environment = os.environ | model | {"TMPDIR": str(tmp_path)}
    server = StdioServerParameters(
        command=sys.executable, args=["-c", script, "mcp", *sources], env=environment, cwd=tmp_path
    )
    strays = []

    async def note(message):
        strays.append(message)

    async def session():
        async with Client(server, message_handler=note) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == ["describe_map", "ask", "run_plan", "render_map"]
            assert {*tools["ask"].input_schema["properties"]} == {
                "question",
                "plan",
                "bbox",
                "session",
                "select",
                "hide",
            }
            (resource,) = (await client.list_resources()).resources
            assert "A plan is a pipeline" in (await client.read_resource(resource.uri)).contents[0].text
            with pytest.raises(MCPError, match="only resource"):
                await client.read_resource(town_files[0].as_uri())
            with pytest.raises(MCPError, match="no tool 'export'"):
                await client.call_tool("export")
            calls = [
                ("describe_map", {"planReference": True}),
                ("ask", {"question": "hospitals", "bbox": list(WEST_TOWN), "session": "a"}),
                ("ask", {"question": "which of those have a helipad?", "session": "a"}),
                ("run_plan", {"plan": "from hydrants | nearest hospitals | take 2"}),
                ("ask", {"question": "print this map", "session": "a"}),
                ("run_plan", {"plan": f"@{town_files[0]}"}),
                ("render_map", {"session": "a", "width": 400, "height": 300}),
            ]
            return [await client.call_tool(*each) for each in calls]

    described, first, second, planned, printed, wrong, drawn = asyncio.run(session())
    assert (strays, service.bodies, files_under(tmp_path)) == ([], [], before)
    assert [layer["totalCount"] for layer in described.structured_content["layers"]] == [23, 3, 5, 4, 3]
    assert described.structured_content["planReference"].startswith("A plan is a pipeline")
    assert [each["label"] for each in second.structured_content["features"]] == [GENERAL]
    assert (planned.structured_content["count"], "writes no file" in printed.structured_content["text"]) == (2, True)
    assert (wrong.is_error, wrong.structured_content["status"]) == (True, "error")
    assert base64.b64decode(drawn.content[0].data)[16:24] == (400).to_bytes(4) + (300).to_bytes(4)
    commanded = run("ask", "hospitals", *sources, "--bbox", ",".join(map(str, WEST_TOWN)), "--json").json()
    assert first.structured_content == json.loads(first.content[0].text) == commanded


def test_sources_that_cannot_be_opened_end_it_with_one_message(run, tmp_path, data_dir, monkeypatch):
    done = run("mcp", tmp_path / "nowhere.gpkg")
    assert (done.status, done.out, done.err.count("\n"), "There is no file" in done.err) == (1, "", 1, True)
    assert run("mcp").status == 2
    monkeypatch.setattr("mapchat.workspace.scripting.open_sources", lambda *_, **__: {}["surprise"])
    assert ("KeyError: 'surprise'" in run("mcp", "any.gpkg").err, data_dir.exists()) == (True, False)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_cancelled_call_is_stopped_and_leaves_no_turn(mode, town_files, monkeypatch):
    served, begun, stopped = PublicMap(town_files), threading.Event(), threading.Event()

    def endless(*_):
        monkeypatch.undo()
        begun.set()
        with pytest.raises(CancelledError):
            for _ in range(2000):
                checkpoint()
                stopped.wait(0.01)
        stopped.set()
        checkpoint()

    async def session(worker):
        async with Client(server_of(served, worker), mode=mode) as client:
            await client.call_tool("ask", {"question": "roads", "session": "a"})
            monkeypatch.setattr("mapchat.assistant.builtin.compute", endless)
            pending = asyncio.ensure_future(client.call_tool("ask", {"question": "hospitals", "session": "a"}))
            await asyncio.to_thread(begun.wait, 20)
            pending.cancel()
            return await client.call_tool("ask", {"question": "how many of those?", "session": "a"})

    with ThreadPoolExecutor(1) as worker, monkeypatch.context() as monkeypatch:
        assert (asyncio.run(session(worker)).structured_content["count"], stopped.is_set()) == (3, True)


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("ask", {}, "either a question or a plan"),
        ("ask", {"question": "roads", "output": "roads.csv"}, "output"),
        ("ask", {"question": "roads", "bbox": [1, 2, 3]}, "not four numbers"),
        ("ask", {"question": "x" * 5000}, "limit is 4,000"),
        ("run_plan", {"question": "roads"}, "plan"),
        ("run_plan", {"plan": "SELECT * FROM read_csv('roads.csv')"}, "from"),
        ("describe_map", {"hide": ["zebras"]}, "no layer 'zebras'"),
        ("render_map", {"width": 50_000}, "width"),
        ("render_map", {"session": "unused"}, "no answer to draw"),
    ],
)
def test_a_wrong_call_is_an_error_that_names_its_cause(town_files, tool, arguments, said):
    result = call(PublicMap(town_files), tool, **arguments)
    assert (result.is_error, said in result.content[0].text) == (True, True)


def test_an_unexpected_error_goes_to_standard_error_and_no_log(town_files, data_dir, monkeypatch, capsys):
    monkeypatch.setattr("mapchat.assistant.conversation.ask", lambda *_: {}["surprise"])
    assert answer(PublicMap(town_files), "roads")["status"] == "error"
    assert ("Traceback" in capsys.readouterr().err, data_dir.exists()) == (True, False)


def test_a_map_command_is_drawn_for_its_session_and_changes_nothing_else(town_files):
    served = PublicMap(town_files)
    plain = call(served, "render_map", width=300, height=200)
    assert "only reported" in answer(served, "colour the districts by POP2020", session="a")["text"]
    assert not look_alike(call(served, "render_map", width=300, height=200, session="a"), plain)
    assert look_alike(call(served, "render_map", width=300, height=200), plain)


def test_the_oldest_sessions_go(town_files):
    served = PublicMap(town_files)
    for name in range(MOST_SESSIONS + 1):
        answer(served, plan="from roads", session=str(name))
    assert [answer(served, "how many of those?", session=name)["count"] for name in ("1", "0")] == [3, None]


@pytest.mark.parametrize(("rows", "fields", "length"), [(1500, 1, 4), (30, 120, 4), (30, 3, 20_000), (3, 40, 900)])
def test_a_reply_is_capped_and_its_figures_stay_exact(rows, fields, length, tmp_path):
    records = [
        {f"field{n}" + "é" * (length // 100): f"{row}" + "字" * length for n in range(fields)} for row in range(rows)
    ]
    served = PublicMap([write_geojson(tmp_path / "sites.geojson", [Point(10, 50)] * rows, records)])
    name = next(iter(records[0]))
    for plan in ("from sites | select all", f'from sites | group "{name}" (count)'):
        result = call(served, "run_plan", plan=plan)
        found = Answer.model_validate(result.structured_content)
        assert (len(result.content[0].text.encode()) <= MOST_BYTES, found.table.row_count) == (True, rows)
        assert (found.count, 0 < len(found.table.rows) <= 100, found.plan is not None) == (rows, True, True)
    assert "This reply is capped" in answer(served, plan="from sites | select all")["text"]
    assert len(call(served, "describe_map").content[0].text.encode()) <= MOST_BYTES


def test_a_long_plan_and_a_busy_picture_are_capped(town_files, monkeypatch):
    served = PublicMap(town_files)
    result = call(served, "run_plan", plan=f"from roads | filter name != '{'字' * 40_000}'")
    assert (len(result.content[0].text.encode()) <= MOST_BYTES, result.structured_content["count"]) == (True, 3)
    monkeypatch.setattr(public_map, "MOST_PNG_BYTES", 20_000)
    assert len(base64.b64decode(call(served, "render_map").content[0].data)) <= 20_000


def write_care(folder, marks, secret):
    """A project in which all that the marks cover, and nothing else, depends on `secret`."""

    def values(field, make):
        rng = random.Random(f"{field} {secret * bool({'*', field} & marks)}")
        return [make(rng) for _ in range(6)]

    names, diagnoses = (
        values(each, lambda rng: "Q" + "".join(rng.choices("bcdfgkvxz", k=7))) for each in ("name", "dx")
    )
    incomes = [20_000, *values("income", lambda rng: rng.randrange(10_000, 90_000))[1:]]  # the first is at the centre
    latitudes = values("lat", lambda rng: round(rng.uniform(50.02, 50.08), 5))
    rows = zip(names, diagnoses, incomes, latitudes, [10.02 + n / 30 for n in range(6)], strict=True)
    (folder / "patients.csv").write_text(
        "\n".join(["name,dx,income,lat,lon", *(",".join(map(str, row)) for row in rows)])
    )
    write_geojson(folder / "wards.geojson", [box(10, 50, 10.1, 50.1), box(10.1, 50, 10.2, 50.1)], [{"n": 1}, {"n": 2}])
    project = open_sources([folder / "patients.csv", folder / "wards.geojson"])
    layer = project.snapshot.layer("patients")
    style = styles.categorised(layer.entry.style, layer.columns["dx"]).model_copy(update={"label_field": "name"})
    project.change_layer(layer.id, style=style, aliases={"dx": "diagnosis"})
    project.add_layer(plan_layer("from patients | filter income > 50000", "wealthy", project.snapshot))
    richest = layer.columns["income"].numbers.argmax(keepdims=True)
    project.select(FeatureSet({layer.id: richest}), {layer.id: ["income"]})
    project.set_preferences(glossary={"watched": f"diagnosis is {diagnoses[0]}"})
    project.set_view(View(10.01, latitudes[0] - 0.01, 10.03, latitudes[0] + 0.01))
    project.set_pin((10.02, latitudes[0]))
    project.mark_private(layer.id, frozenset(marks))
    save_project(project, folder / "care.mapchat")
    return folder / "care.mapchat"


QUESTIONS = [
    *("list the patients", "which of those has the highest income", "where is it", "patients by diagnosis"),
    *("patients per ward", "average income of patients", "what am I looking at", "what fields do patients have"),
    *("what is selected", "watched patients", "what terms are defined", "how many wealthy are there"),
    *("zoom to the patients", "patient nearest to the pin", "heat map of patients", "patients named Qbcdfgkv"),
]
PLANS = [
    *("from patients | select all", "from patients | sort -income | take 1", "from patients | group diagnosi (count)"),
    *("from patients | select latitude", "from patients in view", "from selection", "from wealthy", "from answer 1"),
    "from wards | derive n = count(patients inside)",
]


@pytest.mark.parametrize("marks", [{"name", "dx", "income"}, {"lat", "income"}, {"*"}])
def test_every_reply_is_the_same_whatever_the_private_values_are(marks, tmp_path):
    replies = []
    for secret in (1, 2):
        served = PublicMap([write_care(tmp_path, marks, secret)])
        small, wide = {"width": 400, "height": 300}, {"bbox": [9.9, 49.9, 10.3, 50.2]}
        own = [call(served, "describe_map"), call(served, "describe_map", **wide), call(served, "render_map", **small)]
        for asked in (*({"question": each} for each in QUESTIONS), *({"plan": each} for each in PLANS)):
            own.append(call(served, "ask", **asked, **wide, session="a"))
        own += [call(served, "render_map", **small, **wide, session="a"), call(served, "render_map", hide=["wealthy"])]
        replies.append(own)
    for first, second in zip(*replies, strict=True):
        assert look_alike(first, second) if first.content[0].type == "image" else first == second
    said = "".join(each.model_dump_json() for each in replies[0])
    assert ("private layers and fields are withheld" in said, "unexpected error" in said) == (True, False)


def test_the_description_is_what_a_provider_gets(tmp_path, run):
    project = write_care(tmp_path, {"dx", "income"}, 1)
    sent = run("context", project).json()["mapContext"]
    assert call(PublicMap([project]), "describe_map").structured_content == sent | {"instructions": ""}


def test_a_mark_holds_from_the_moment_that_it_is_saved(tmp_path, monkeypatch):
    path = write_care(tmp_path, set(), 1)
    served, project = PublicMap([path]), open_project(path)
    name = answer(served, "watched patients anywhere", session="a")["features"][0]["label"]
    project.snapshot = replace(project.snapshot, pin=None)
    save_project(project, path)
    assert name in answer(served, "list those", session="a")["text"]
    project.mark_private(project.snapshot.layer("patients").id, frozenset({"name"}))
    save_project(project, path)
    later = [answer(served, each, session="a") for each in ("what have I asked so far", "patients anywhere")]
    assert (name in json.dumps(later), later[1]["count"]) == (False, 6)
    path.write_text("{")
    assert [call(served, tool).is_error for tool in ("describe_map", "render_map")] == [True, True]
    assert "damaged" in answer(served, "patients")["text"]
    monkeypatch.setattr("mapchat.workspace.scripting.open_sources", lambda *_, **__: float(name))
    failed = answer(served, "patients")
    assert (failed["status"], name in failed["text"]) == ("error", False)


def test_an_area_that_was_fetched_around_a_private_position_is_named_roughly(gis, tmp_path):
    write_care(tmp_path, set(), 1)
    patients = open_sources([tmp_path / "patients.csv"]).snapshot.layers[0].shapes
    x, y = patients.west[0], patients.south[0]
    project = open_sources(
        [f"{gis.layer}?bbox={x - 0.013},{y - 0.09},{x + 0.013},{y + 0.09}", tmp_path / "patients.csv"]
    )
    project.mark_private(project.snapshot.layer("patients").id, frozenset({"lat"}))
    save_project(project, tmp_path / "water.mapchat")
    text = answer(PublicMap([tmp_path / "water.mapchat"]), "hydrants anywhere")["text"]
    assert "the area from 10.0000°E to 10.1000°E and 49.9000°N to 50.2000°N" in text
