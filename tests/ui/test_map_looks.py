import pytest
from PySide6.QtCore import Qt

from mapchat.render.tiles import OPENSTREETMAP
from mapchat.ui.layers.style_dialog import StyleDialog, _bounds_in
from mapchat.ui.map.basemap import Basemap
from mapchat.workspace.answer_commands import AddAnswerLayers, ReturnToAnswer, answer_layers
from mapchat.workspace.commands import SetStyle
from support.window import off_thread


def legend(app):
    app.qtbot.waitUntil(lambda: app.canvas.is_current)
    return [entry.text for group in app.canvas.legend for entry in group]


def test_an_answer_is_illustrated_for_as_long_as_it_is_highlighted(app, qtbot):
    app.ask("from hospitals in view | filter inside(from districts | named 'Northgate')")
    first = app.cards[-1].turn
    assert legend(app) == ["The answer", "Northgate"]
    app.ask("from fire_stations in view | group inside districts (n = count)")
    assert legend(app) == ["fire stations in view: count", "1", "2 – 3"]
    qtbot.keyClick(app.canvas, Qt.Key.Key_Escape)
    assert legend(app) == []
    app.workspace.do(ReturnToAnswer(first))
    app.settle()
    assert legend(app) == ["The answer", "Northgate"]
    roads = app.project.snapshot.layer("roads")
    app.workspace.do(SetStyle(roads.id, roads.entry.style.model_copy(update={"size": 3})))
    assert (legend(app), len(app.project.highlight)) == ([], 0)
    app.workspace.do(AddAnswerLayers(off_thread(answer_layers, first, [first], app.project.snapshot)))
    item = app.window.panel.topLevelItem(0)
    assert (item.text(1), "Result of: from hospitals" in item.toolTip(0)) == ("live · 2", True)


def test_the_dialog_offers_every_style_and_reopens_on_it(app):
    def opened(style):
        dialog = StyleDialog(app.window, app.project.snapshot.layer("hospitals").changed(style=style), tried.append)
        dialog.show()
        return dialog

    tried = []
    dialog = opened(own := app.project.snapshot.layer("hospitals").entry.style)
    dialog.kind.setCurrentText("By number")
    dialog.breaks.setCurrentText("Manual")
    dialog.ramp.setCurrentText("Greens")
    dialog.uppers.clear()
    app.qtbot.keyClicks(dialog.uppers, "100, lots")
    app.settle()
    assert "“lots” is not a number" in dialog.problem.text()
    dialog.uppers.clear()
    app.qtbot.keyClicks(dialog.uppers, "100 200")
    app.settle()
    assert [entry.label for entry in tried[-1].classes] == ["Up to 100", "101 – 200", "Over 200"]
    dialog.reject()
    dialog = opened(tried[-1])
    assert (dialog.breaks.currentText(), dialog.uppers.text(), dialog.ramp.currentText()) == (
        "Manual",
        "100, 200",
        "Greens",
    )
    for name, expected in (("Sized by number", ("proportional", "BEDS")), ("Heat map", ("heat", None))):
        dialog.kind.setCurrentText(name)
        app.settle()
        assert (tried[-1].kind, tried[-1].field, tried[-1].color) == (*expected, own.color)
    dialog.reject()
    app.workspace.do(SetStyle(app.project.snapshot.layer("hospitals").id, tried[-1]))
    assert legend(app) == ["hospitals", app.window.panel.topLevelItem(0).child(0).text(0)]


@pytest.mark.parametrize(
    ("text", "bounds"),
    [("1,2,5", [1, 2, 5]), ("500, 1,000; 2500", [500, 1000, 2500]), ("100,200", [100, 200]), ("−1.5 0", [-1.5, 0])],
)
def test_bounds_are_read_as_people_write_them(text, bounds):
    assert _bounds_in(text) == bounds


def test_the_basemap_is_offered_once_and_only_used_if_accepted(start, town_files, monkeypatch, qtbot):
    used = []
    monkeypatch.setattr(Basemap, "use", lambda _, *basemap: used.append(basemap))
    app = start(*town_files)
    offer = app.window.basemap.offer
    qtbot.waitUntil(offer.isVisible)
    assert (used, app.window.basemap.template) == ([], "")
    app.click(offer.accept_button)
    assert (used, offer.isVisible(), len(app.project.snapshot.selection)) == ([OPENSTREETMAP], False, 0)
    app.window.close()
    again = start(*town_files)
    qtbot.waitUntil(lambda: again.canvas.is_current)
    again.settle()
    assert not again.window.basemap.offer.isVisible()
