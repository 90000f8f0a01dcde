"""Four whole jobs, from the first question to the report, as a user does them."""

import json
import random

import numpy as np
import pytest
from pypdf import PdfReader
from shapely import Point

from support.data import WHOLE_TOWN, write_geojson


def report(app, picks, path, title=None):
    """The text of the PDF, and its first page."""

    def accept(dialog):
        dialog.title.setText(title or dialog.title.text())
        dialog.accept()

    picks.append(path)
    app.when_dialog(accept)
    app.command("Export Report")
    pages = PdfReader(path).pages
    return " ".join(" ".join(page.extract_text() for page in pages).split()), pages[0]


def made(app):
    return [layer for layer in app.project.snapshot.layers if layer.is_live]


def figures(layer):
    return dict(
        zip(layer.labels(np.arange(len(layer.data))), layer.columns[layer.entry.style.field].numbers, strict=True)
    )


def test_a_rate_as_a_choropleth_and_a_gap_as_a_layer_go_into_a_report(app, picks, tmp_path):
    app.ask("fire stations per 10,000 residents by district")
    app.ask("map that")
    (rates,) = made(app)
    assert figures(rates) == pytest.approx({"Northgate": 2.5, "Millbrook": 1.25, "Eastfield": 10 / 3})
    area = app.ask("the part of Eastfield over 1.5 miles from a fire station").value
    app.ask("add that as a layer called coverage gap")
    assert area == pytest.approx((79.66 - 18.31 - 2.68) * 1e6, rel=0.002)  # less a whole circle, and a segment of one
    text, page = report(app, picks, tmp_path / "memo.pdf", "Fire <b>cover</b>")
    for part in (
        "Fire <b>cover</b>",
        "by district",
        "The part of Eastfield",
        "coverage gap",
        "Method",
        "districts.geojson",
    ):
        assert part in text
    assert (
        max(each.get_object()["/Width"] for each in page["/Resources"]["/XObject"].values())
        / (page.mediabox.width / 72)
        > 240
    )  # dots to an inch of the whole page
    assert app.ask("how big is the coverage gap").value == pytest.approx(area)


def test_a_budget_is_joined_checked_and_mapped(start, town_files, picks, tmp_path):
    budget = tmp_path / "budget.csv"
    budget.write_text("district,amount\n" + "Northgate,500\nmillbrook,70\nEastfield,9\n" * 6 + "Townwide,900\n")
    app = start(town_files[0], budget)
    assert app.ask("join budget.csv to the districts").table.rows[0][1:] == [6, 3000]
    assert [(each.key, each.value) for each in app.ask("what did not match?").groups] == [("Townwide", 1)]
    app.ask("map the spending per square mile")
    expected = {"Northgate": 3000 / 15.37, "Millbrook": 420 / 15.39, "Eastfield": 54 / 30.76}
    assert figures(*made(app)) == pytest.approx(expected, rel=0.002)
    text, _ = report(app, picks, tmp_path / "memo.pdf")
    assert "Northgate 195" in text
    assert "budget.csv, 19 rows" in text


def test_two_years_are_compared_by_month_and_one_kind_is_a_heat_map(start, picks, tmp_path):
    dice, path = random.Random(4), tmp_path / "reports.csv"
    rows = [
        (
            dice.choice(["Flooding", "Litter"]),
            dice.choice([2023, 2024]),
            dice.randint(1, 12),
            dice.random(),
            dice.random(),
        )
        for _ in range(600)
    ]
    lines = (f"{kind},{year}-{month:02}-09,{50 + y / 10},{10 + x / 5}" for kind, year, month, x, y in rows)
    path.write_text("\n".join(["kind,reported,lat,lon", *lines]))
    app = start(path)
    app.look_at(WHOLE_TOWN)
    app.ask("reports by month, 2024 against 2023")
    series = {each.name: each.values for each in app.cards[-1].turn.chart.series}
    assert series == {
        str(year): [sum(row[1:3] == (year, month) for row in rows) for month in range(1, 13)] for year in (2024, 2023)
    }
    app.ask("heat map of flooding")
    app.ask("only 2024")
    shown = [(layer.name, len(layer.data), layer.entry.style.kind) for layer in made(app) if layer.visible]
    assert shown == [("Flooding 2024 heat map", sum(row[:2] == ("Flooding", 2024) for row in rows), "heat")]
    text, _ = report(app, picks, tmp_path / "memo.pdf")
    for part in ("Flooding 2024 heat map", "Sparse", "December"):
        assert part in text


def test_a_search_is_built_up_changed_saved_and_follows_its_files(start, town_files, picks, tmp_path):
    spots = {"Ash": (10.03, 50.041), "Birch": (10.05, 50.08), "Cedar": (10.09, 50.075), "Elder": (10.04, 50.02)}
    spots |= {"Fir": (10.19, 50.09), "Gorse": (10.14, 50.06), "Hazel": (10.16, 50.06)}
    kinds = [{"name": f"{name} Green", "type": "Sports" if name == "Hazel" else "Pocket"} for name in spots]
    parks = write_geojson(tmp_path / "parks.geojson", [Point(spot) for spot in spots.values()], kinds)
    libraries = write_geojson(tmp_path / "libraries.geojson", [Point(10.045, 50.02)], [{"name": "Old Library"}])
    app = start(*town_files, parks, libraries)
    app.look_at(WHOLE_TOWN)
    steps = [
        "pocket parks",
        "more than 1 km from a library",
        "with a fire station within 3 km",
        "and not within 200 m of a road",
    ]
    assert [app.ask(step).count for step in steps] == [6, 5, 4, 3]
    conditions = app.cards[-1].conditions
    app.click(conditions.change_buttons[1])
    conditions.editor.values[0].setText("0.2")
    app.click(conditions.editor.apply)
    app.click(app.cards[-1].buttons["Add as Layer"])
    assert len(made(app)[0].data) == 4
    picks.append(tmp_path / "parks.mapchat")
    app.command("Save")
    app.window.close()
    stored = json.loads(libraries.read_text())
    stored["features"].append({**stored["features"][0], "geometry": Point(spots["Gorse"]).__geo_interface__})
    libraries.write_text(json.dumps(stored))
    app = start(tmp_path / "parks.mapchat")
    assert made(app)[0].labels(np.arange(3)) == ["Birch Green", "Cedar Green", "Elder Green"]
    assert app.notices()[-1].endswith("was worked out again: 1 dropped out (Gorse Green).")
