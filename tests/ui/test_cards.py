import csv

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication, QLabel, QPushButton
from shapely import Point

from support.data import WEST_TOWN, write_geojson


def column(table, number=0):
    return [table.model().index(row, number).data() for row in range(table.model().rowCount())]


def chips(widget):
    return [button for button in widget.findChildren(QPushButton, "chip") if not button.isHidden()]


def test_an_answer_highlights_and_its_names_zoom(app):
    app.ask("hospitals in Millbrook")
    assert [row for _, row in app.canvas.picture.highlight] == [2, 3]
    assert 'href="feature:1"' in app.cards[-1].text.text()
    app.cards[-1].text.linkActivated.emit("feature:1")
    assert app.project.snapshot.view.center == pytest.approx((10.01, 50.03), abs=1e-5)
    app.cards[-1].reading.linkActivated.emit("view")
    assert app.project.snapshot.view == pytest.approx(app.cards[-1].turn.view)


def test_the_table_sorts_flashes_and_zooms(app, qtbot):
    app.ask("hospitals with over 10 beds")
    table = app.cards[-1].table
    header = table.horizontalHeader()
    app.click(header.viewport(), QPoint(header.sectionPosition(1) + 8, 8))
    assert column(table, 1) == ["40", "150", "400"]
    first = table.visualRect(table.model().index(0, 0)).center()
    table.entered.emit(table.indexAt(first))
    assert [row for _, row in app.canvas.picture.flash] == [1]
    app.click(table.viewport(), first)
    assert app.project.snapshot.view.center == pytest.approx((10.07, 50.09), abs=1e-5)


def test_a_long_heading_does_not_push_the_figures_out_of_sight(app):
    app.ask('from hospitals | select "Beds that are staffed at the end of the financial year" = BEDS + 1')
    table = app.cards[-1].table
    table.setFixedWidth(330)
    assert (column(table, 1)[0], table.columnWidth(0) + table.columnWidth(1) <= 330) == ("401", True)


def test_groups_get_bars_and_the_empty_ones_are_named(app):
    app.ask("hospitals per district")
    assert app.cards[-1].chart.accessibleDescription() == "Millbrook: 2; Northgate: 2"
    assert any("None in: Eastfield" in label.text() for label in app.cards[-1].findChildren(QLabel))


def test_after_a_pan_the_card_names_what_left(app):
    app.ask("hospitals")
    app.look_at(WEST_TOWN)
    app.ask("and now?")
    assert any(
        "Left:" in label.text() and "Riverside Hospital" in label.text() for label in app.cards[-1].findChildren(QLabel)
    )


def test_select_add_as_layer_export_and_copy(app, picks, tmp_path):
    app.ask("general hospitals")
    buttons = app.cards[-1].buttons
    app.click(buttons["Select"])
    assert [row for _, row in app.project.snapshot.selection] == [0, 2]
    app.click(buttons["Add as Layer"])
    assert (app.project.snapshot.layers[0].name, len(app.project.snapshot.layers[0].data)) == (
        "hospitals from answer 1",
        2,
    )
    picks.append(tmp_path / "out.csv")
    app.click(buttons["Export"])
    assert [row["BEDS"] for row in csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())] == [
        "400",
        "150",
    ]
    app.click(buttons["Copy"])
    assert "\nRiverside Hospital\t" in QApplication.clipboard().text()
    assert app.ask("how many hospitals").count == 4


def test_map_commands(app):
    app.ask("select the hospitals with a helipad")
    assert len(app.project.snapshot.selection) == 2
    app.ask("zoom to Eastfield")
    assert app.project.snapshot.view.center == pytest.approx((10.15, 50.05), abs=1e-3)
    app.ask("hide roads")
    assert not app.project.snapshot.layer("roads").visible


def test_suggestions_and_choices_are_buttons_that_work(app):
    suggested = [button.text() for button in chips(app.dock)]
    app.click(chips(app.dock)[0])
    assert app.questions() == suggested[:1]
    assert (len(suggested), {app.ask(question).status for question in suggested}) == (5, {"answered"})
    app.ask("hospitals near Station 1")
    app.click(chips(app.cards[-1])[0])
    assert (app.questions()[-1], app.cards[-1].turn.answer.count) == ("hospitals within 250 m of Station 1", 1)


def test_the_up_arrow_recalls_questions(app, qtbot):
    app.ask("hospitals")
    app.ask("roads")
    qtbot.keyClicks(app.dock.box, "draft")
    seen = []
    for key in (Qt.Key.Key_Up, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Down):
        qtbot.keyClick(app.dock.box, key)
        seen.append(app.dock.box.toPlainText())
    assert seen == ["roads", "hospitals", "roads", "draft"]


def test_markup_in_data_stays_text(start, tmp_path):
    name = '<img src="/etc/hostname"><b>x</b>'
    app = start(write_geojson(tmp_path / "wells.geojson", [Point(1, 1)], [{"name": name}]))
    app.ask("wells")
    document = QTextDocument()
    document.setHtml(app.cards[-1].text.text())
    assert name in document.toPlainText()


def test_cards_stay_in_order_once_the_oldest_are_pruned(app):
    for beds in range(23):
        app.ask(f"hospitals with over {beds} beds")
    layout = app.dock.transcript._turns
    assert [layout.itemAt(at).widget().turn.number for at in range(layout.count())] == list(range(4, 24))


def show_plan(app, plan):
    app.ask(plan)
    return app.cards[-1]


def test_a_computed_column_is_shown_in_its_unit_and_its_rows_still_zoom(app):
    table = show_plan(app, "from hospitals | take 1 | nearest 2 fire_stations as station | show ft").table
    assert (column(table, 0), column(table, 1)) == (["Northgate General"] * 2, ["Station 1", "Station 5"])
    assert column(table, 2)[0] == "434 ft"
    app.click(table.viewport(), table.visualRect(table.model().index(1, 0)).center())
    assert app.project.snapshot.view.center == pytest.approx((10.021, 50.081), abs=1e-5)


def test_groups_with_several_figures_get_a_table_that_exports_whole(app, picks, tmp_path):
    card = show_plan(app, "from roads | group surface (n = count, total = sum(length))")
    assert (card.chart.chart.data.title, column(card.table, 2)) == ("Roads by surface", ["16.06 km", "7.16 km"])
    picks.append(tmp_path / "groups.csv")
    app.click(card.buttons["Export"])
    with (tmp_path / "groups.csv").open(encoding="utf-8-sig") as file:
        assert [row[:2] for row in csv.reader(file)] == [["surface", "Roads"], ["asphalt", "2"], ["gravel", "1"]]


def test_a_faulty_plan_returns_to_the_box_with_its_fault(app):
    app.type_question("from roads | srt length")
    app.settle()
    assert (app.dock.box.toPlainText(), app.cards) == ("from roads | srt length", [])
    assert "Did you mean sort?" in app.notices()[-1]


def test_a_bar_highlights_its_features_by_mouse_or_keys(app, qtbot):
    card = show_plan(app, "from hospitals | group inside districts")
    app.click(card.chart, card.chart.bars[1].box.center().toPoint())
    assert [row for _, row in app.project.highlight] == [0, 1]
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Up, Qt.Key.Key_Return):
        qtbot.keyClick(card.chart, key)
    app.settle()
    assert [row for _, row in app.project.highlight] == [2, 3]
    app.click(card.chart, card.chart.bars[0].box.center().toPoint())
    assert len(app.project.highlight) == 4
    app.click(card.buttons["Add as Layer"])
    assert app.project.snapshot.layers[-1].shapes.kind == app.project.snapshot.layer("districts").shapes.kind
