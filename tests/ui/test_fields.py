"""Fields and Privacy: how a field is read, and what happens to a mark when its file changes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLabel

from mapchat.project.file import open_project

PERMITS = "name,issued,depth,owner,lat,lon\nAsh,01/02/2024,9999,Ada,50.01,10.01\nBeech,03/04/2024,12,Bo,50.02,10.02\n"


def test_a_date_order_and_a_no_data_value_are_set_and_saved(start, tmp_path):
    (tmp_path / "permits.csv").write_text(PERMITS)
    app = start(tmp_path / "permits.csv")
    assert "could be day first or month first" in app.ask("permits issued in February 2024").text

    def fill(dialog):
        table = dialog.table
        app.qtbot.mouseClick(
            table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualItemRect(table.item(1, 2)).center()
        )
        picker = table.findChild(QComboBox)
        picker.hidePopup()
        picker.setCurrentText("Date, day first")
        picker.activated.emit(picker.currentIndex())
        table.item(2, 3).setText("9999; -1")
        dialog.accept()

    app.when_dialog(fill)
    app.command("Fields and Privacy")
    assert app.ask("permits issued in February 2024").count == 1
    assert app.ask("average depth of all permits").value == 12
    app.workspace.save(tmp_path / "permits.mapchat")
    columns = open_project(tmp_path / "permits.mapchat").snapshot.layers[0].columns
    assert (str(columns["issued"].dates[1]), columns["depth"].present.tolist()) == (
        "2024-04-03T00:00:00",
        [False, True],
    )


def test_the_dialog_says_which_private_field_is_gone_and_ok_releases_the_layer(start, tmp_path):
    (tmp_path / "permits.csv").write_text(PERMITS)
    app, said = start(tmp_path / "permits.csv"), []
    layer = app.project.snapshot.layers[0].id

    def tick_owner(dialog):
        said.append(" ".join(label.text() for label in dialog.findChildren(QLabel)))
        dialog.table.item(3, 5).setCheckState(Qt.CheckState.Checked)
        dialog.accept()

    app.when_dialog(tick_owner)
    app.command("Fields and Privacy")
    (tmp_path / "permits.csv").write_text(PERMITS.replace("owner", "holder"))
    app.command("Reload")
    assert app.project.privacy.hides_layer(layer)
    app.when_dialog(tick_owner)
    app.command("Fields and Privacy")
    assert ["no longer has owner" in text for text in said] == [False, True]
    assert app.project.privacy.fields[layer] == {"holder"}
