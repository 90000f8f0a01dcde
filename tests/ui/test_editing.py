import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from mapchat.ui.chat.result_table import ResultTable
from mapchat.workspace.commands import MarkPrivate, RenameLayer
from support.data import WEST_TOWN, WHOLE_TOWN


def texts(widget):
    return [label.text() for label in widget.findChildren(QLabel) if not label.isHidden()]


def tried(app, dialog):
    """Waits for the trial of what has been typed."""
    app.settle()
    dialog._pause.stop()
    dialog._try()
    app.settle()


def submit(app, dialog):
    dialog.accept()
    app.settle()


def test_a_condition_from_an_earlier_turn_is_changed_in_place_and_followed_up(app, qtbot):
    app.ask("hospitals with over 100 beds")
    app.ask("from hospitals in answer 1 | filter within(fire_stations, 5 km)")
    conditions = app.cards[-1].conditions
    assert [text for text in texts(conditions) if text.endswith("left")] == ["2 left", "2 left"]
    app.look_at(WEST_TOWN)
    app.click(conditions.change_buttons[0])
    conditions.editor.values[0].setText("many")
    app.click(conditions.editor.apply)
    assert conditions.editor.problem.text().startswith("“many” is not a number")
    conditions.editor.comparison.setCurrentText("is at least")
    conditions.editor.values[0].setText("40")
    qtbot.keyClick(conditions.editor.values[0], Qt.Key.Key_Return)
    app.settle()
    turn = app.cards[-1].turn
    assert (app.questions()[-1], turn.answer.count) == ("Change to: BEDS is at least 40", 3)
    assert turn.answer.plan == "from hospitals in view\nfilter BEDS >= 40\nfilter within(fire_stations, 5 km)"
    assert (turn.view, conditions.editor) == (app.cards[0].turn.view, None)
    app.look_at(WHOLE_TOWN)
    assert app.ask("how many of those have no helipad?").count == 1
    app.click(app.cards[2].conditions.remove_buttons[0])
    assert app.cards[-1].turn.answer.plan == "from hospitals in view\nfilter within(fire_stations, 5 km)"


def test_edit_plan_completes_marks_a_fault_and_asks(app, qtbot):
    def edit(dialog):
        editor = dialog.editor
        editor.insertPlainText("\n")
        for typed in ("fil", "BE"):
            qtbot.keyClicks(editor, typed)
            qtbot.keyClick(editor.list, Qt.Key.Key_Tab)
        qtbot.keyClicks(editor, " > 2 km")
        assert editor.toPlainText() == "from hospitals in view\nfilter BEDS > 2 km"
        qtbot.waitUntil(lambda: editor.fault_line == 2)
        submit(app, dialog)
        assert dialog.isVisible()
        dialog.set_plan("from hospitals in view\nfilter BEDS > 200")
        tried(app, dialog)
        assert (editor.fault_line, dialog.table.texts[1][0]) == (None, "Northgate General")
        submit(app, dialog)

    app.ask("hospitals")
    app.when_dialog(edit)
    app.click(app.cards[-1].buttons["Edit Plan"])
    assert (app.questions()[-1], app.cards[-1].turn.answer.count) == (
        "List hospitals in view where BEDS is over 200",
        1,
    )


def test_a_calculated_field_is_a_layer_whose_plan_can_be_edited(app, qtbot):
    def calculate(dialog):
        dialog.field.setText("in thousands")
        dialog.formula.setPlainText("POP2020 / 1000")
        submit(app, dialog)

    def edit(dialog):
        assert dialog.editor.toPlainText() == 'from wards\nderive "in thousands" = POP2020 / 1000'
        dialog.editor.insertPlainText("\nfilter POP2020 > 5000")
        submit(app, dialog)

    plans, districts = app.window.plans, app.project.snapshot.layer("districts").id
    app.when_dialog(calculate)
    plans.calculate_field(districts)
    made = app.project.snapshot.layer("districts with in thousands")
    assert made.columns["in thousands"].numbers.tolist() == [12, 8, 3]
    app.workspace.do(RenameLayer(districts, "wards"))
    app.when_dialog(edit)
    plans.edit_layer_plan(made.id)
    assert len(app.project.snapshot.layer(made.id).data) == 2
    plans.edit_layer_plan(districts)
    assert "has no plan to edit" in app.dismiss_message()


def test_a_join_shows_what_did_not_match_on_both_sides(start, town_files, tmp_path):
    def unmatched(dialog):
        pages = (dialog.tabs.widget(at) for at in range(dialog.tabs.count())[-2:])
        return [[row[0] for row in page.findChild(ResultTable).texts[1:]] for page in pages]

    def join(dialog):
        app.settle()
        tried(app, dialog)
        seen.append(unmatched(dialog))
        submit(app, dialog)

    def look(dialog):
        seen.append(unmatched(dialog))
        dialog.reject()

    budget, seen = tmp_path / "budget.csv", []
    budget.write_text("district,amount\n" + "Northgate,5\nmillbrook,7\n" * 5 + "Eastfeld,9\n")
    app = start(town_files[0], budget)

    def choose_keys(dialog):
        app.settle()
        for box in (dialog.own_key, dialog.other_key):
            box.setCurrentIndex(0)
            box.activated.emit(0)
        join(dialog)

    app.when_dialog(choose_keys)
    app.window.panel.set_current(app.project.snapshot.layer("budget").id)
    app.command("Join a Table")
    totals = app.project.snapshot.layer("districts with budget").columns["total_amount"].numbers
    assert totals == pytest.approx([25, 35, float("nan")], nan_ok=True)
    app.ask("from districts | derive spent = sum(budget on NAME = district, amount)")
    app.when_dialog(look)
    app.cards[-1].unmatched_note.linkActivated.emit("unmatched")
    assert seen == [[["Eastfield"], ["Eastfeld"]]] * 2


def test_removing_a_private_condition_keeps_its_words_private(app):
    hospitals = app.project.snapshot.layer("hospitals").id
    app.workspace.do(MarkPrivate(hospitals, frozenset({"TYPE"})))
    app.ask("from hospitals | filter TYPE = 'Hospice'")
    app.click(app.cards[-1].conditions.remove_buttons[0])
    turn = app.cards[-1].turn
    assert ("Hospice" in turn.question, turn.answer.count, turn.private) == (True, 4, True)
