import json

import pytest
from PySide6.QtGui import QImage

from support.data import SHARED, needs_shared

ANSWER_KEYS = {
    "status",
    "text",
    "count",
    "features",
    "value",
    "unit",
    "groups",
    "table",
    "plan",
    "outsideView",
    "entered",
    "left",
    "actions",
    "query",
    "unverified",
    "usage",
}
WEST = "9.99,49.99,10.05,50.11"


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


def test_run_takes_the_plan_of_an_answer_as_text_or_from_a_file(run, town_files, tmp_path):
    asked = run("ask", "hospitals in Northgate with over 100 beds", *town_files, "--json").json()
    (tmp_path / "saved.plan").write_text(f"# A comment\n{asked['plan']}", encoding="utf-8-sig")
    for plan in (asked["plan"], f"@{tmp_path / 'saved.plan'}"):
        assert run("run", plan, *town_files, "--json").json() == asked
    assert asked["table"] == {
        "columns": [{"name": "NAME", "unit": None}, {"name": "BEDS", "unit": None}],
        "rows": [["Northgate General", 400]],
        "rowCount": 1,
    }


def test_a_bad_plan_fails_and_one_that_the_map_cannot_meet_is_declined(run, town_files, tmp_path):
    bad = run("run", "from hospitals\nfiltr BEDS > 1", *town_files, "--json")
    assert (bad.status, bad.json()["status"]) == (1, "error")
    assert bad.err == "mapchat: Line 2: There is no step “filtr”. Did you mean filter?\n"
    lacking = run("run", "from clinics", *town_files, "--json", "-o", tmp_path / "none.csv")
    assert (lacking.status, lacking.json()["status"], "not written" in lacking.err) == (0, "missing_data", True)
    absent = run("run", f"@{tmp_path / 'absent.plan'}", *town_files)
    assert (absent.status, "Cannot read the plan" in absent.err) == (1, True)


def test_a_batch_takes_plans_and_questions_follow_them_up(run, town_files):
    lines = [
        {"plan": "from hospitals in view | filter BEDS > 100", "session": "a"},
        {"question": "and now?", "session": "a", "bbox": [9.99, 49.99, 10.05, 50.11]},
        {"question": "what about fire stations?", "session": "a"},
        {"question": "total beds of those", "session": "a"},
        {"question": "hospitals", "plan": "from hospitals"},
        {},
    ]
    done = run("batch", *town_files, stdin="\n".join(map(json.dumps, lines)).encode())
    answers = [json.loads(line) for line in done.out.splitlines()]
    assert [(answer["status"], answer["count"]) for answer in answers] == [
        ("answered", 2),
        ("answered", 1),
        ("needs_clarification", None),
        ("answered", 1),
        ("error", None),
        ("error", None),
    ]
    assert ([feature["row"] for feature in answers[1]["left"]], answers[3]["value"]) == ([2], 400)


def test_output_has_the_computed_columns_and_never_replaces_a_source(run, town_files, tmp_path):
    assert run("ask", "nearest hospital to Station 1", *town_files, "-o", tmp_path / "near.geojson").status == 0
    (feature,) = json.loads((tmp_path / "near.geojson").read_text(encoding="utf-8"))["features"]
    assert (feature["properties"]["BEDS"], round(feature["properties"]["Distance to Station 1 (m)"])) == (400, 132)
    before = town_files[0].read_bytes()
    for path, cause in ((town_files[0], "source of an open layer"), (tmp_path / "a.txt", "End the name in")):
        done = run("ask", "districts", *town_files, "-o", path)
        assert (done.status, cause in done.err) == (1, True)
    assert town_files[0].read_bytes() == before
    assert "no features or table" in run("ask", "help", *town_files, "-o", tmp_path / "help.csv").err
