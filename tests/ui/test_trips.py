"""Walks in the window: what is drawn, and the layers that a service area makes."""

from shapely import LineString, Point

from support.data import write_geojson


def test_a_walk_on_the_sample_draws_its_area_and_its_routes(start):
    app = start()

    def drawn(plan):
        app.ask(plan)
        return {mark.role: mark for mark in app.canvas.picture.illustration.marks}

    marks = drawn("which museums are within a 5 minute walk of Klaus K?")
    assert (marks["radius"].title, "streets" in marks) == ("A 5-minute walk from Klaus K", True)
    assert drawn("how far is it to walk from Klaus K to Amos Rex")["route"].shapes.lines.x.size > 5


def test_unsplit_streets_are_split_on_request_and_a_service_area_follows(start, tmp_path):
    ticks = [at / 1000 for at in range(12)]
    grid = [LineString(ends) for at in ticks for ends in ([(-0.0005, at), (0.012, at)], [(at, -0.0005), (at, 0.012)])]
    stations = write_geojson(tmp_path / "stations.geojson", [Point(0.0052, 0.005)], [{"name": "Central"}])
    app = start(write_geojson(tmp_path / "streets.geojson", grid), stations)
    answer = app.ask("the area within a 4 minute walk of the stations")
    assert [action.layer for action in answer.actions] == ["walking zone (4 min)", "reached streets (4 min)"]
    app.ask(answer.choices[0].question)
    assert app.project.snapshot.layer("streets").entry.streets.split_at_crossings
    assert app.ask("area of the walking zone").value > 2 * answer.value
