import json
import threading
from datetime import timedelta

import keyring
import pytest
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QPushButton

from mapchat.settings import load_settings
from mapchat.ui.chat.markdown import markdown_html
from mapchat.workspace.commands import MarkPrivate, RemoveLayer
from support.fake_service import PROVIDERS, Say

OPEN_QUESTION = "Where would you worry about care?"


def offer(app, text):
    return next(b for b in app.dock.findChildren(QPushButton, "chip") if text in b.text() and not b.isHidden())


@pytest.fixture
def choose(use):
    def choose(app, provider="ollama"):
        use(provider)
        app.workspace.store.settings = load_settings()

    return choose


def test_settings_list_test_and_switch_in_mid_conversation(app, service, qtbot):
    assert "Nothing leaves" in app.dock.destination.text()
    app.ask("hospitals in Northgate")
    app.ask(OPEN_QUESTION)
    assert service.headers == []

    def fill_in(dialog):
        dialog.provider.setCurrentText("Ollama")
        dialog.address.setText(service.address)
        dialog.limits["max_turns"].setValue(7)
        for button, outcome in ((dialog.list_button, "server: 1"), (dialog.test_button, "tiny answered")):
            button.click()
            qtbot.waitUntil(lambda outcome=outcome: outcome in dialog.outcome.text(), timeout=30_000)
        dialog.accept()

    app.when_dialog(fill_in)
    app.click(offer(app, "Set up"))
    assert (
        f"as typed, with the map context, to tiny (Ollama) on this computer ({service.address[7:]})"
        in app.dock.destination.text()
    )
    assert (load_settings().max_turns, app.ask("how many of those").count) == (7, 2)
    app.click(app.dock.debug_toggle)
    assert (
        json.loads(app.dock.debug.toPlainText().partition("request 1:")[2])["messages"]
        == service.bodies[-1]["messages"]
    )

    app.window.models.switch_to("builtin")
    app.settle()
    app.ask(OPEN_QUESTION)
    app.click(offer(app, "Switch to tiny"))
    assert app.cards[-1].turn.provider == "ollama/tiny"


def test_an_overridden_setting_is_locked(app, choose):
    choose(app)
    enabled = []
    app.when_dialog(
        lambda dialog: enabled.extend([dialog.provider.isEnabled(), dialog.recall.isEnabled()]) or dialog.reject()
    )
    app.command("Settings")
    assert enabled == [False, True]


def test_settings_start_on_the_provider_and_show_a_models_fields_only_for_a_model(app):
    seen = []

    def look(dialog):
        app.qtbot.waitUntil(lambda: dialog.focusWidget() is not None)
        seen.extend([dialog.provider.hasFocus(), dialog.address.isVisible(), dialog.limits["session_ttl_hours"].text()])
        dialog.provider.setCurrentText("Ollama")
        seen.append(dialog.address.isVisible())
        dialog.reject()

    app.when_dialog(look)
    app.command("Settings")
    assert seen == [True, False, "72", True]


def test_streaming_stop_failure_and_retry(app, service, choose, qtbot):
    choose(app)
    service.script += [
        Say("**Partly** said", ending="stall"),
        *[Say("no", status=429)] * 4,
        Say("There are 9 hospitals."),
    ]
    app.type_question(OPEN_QUESTION)
    qtbot.waitUntil(lambda: "<strong>Partly</strong>" in app.dock.transcript.pending.text(), timeout=30_000)
    app.click(app.dock.send)
    assert (app.questions(), app.dock.box.toPlainText()) == ([], OPEN_QUESTION)
    app.click(offer(app, "Retry"))
    assert (app.questions(), app.dock.box.toPlainText(), "rate limit" in app.notices()[0]) == ([], OPEN_QUESTION, True)
    app.click(offer(app, "Retry"))
    assert (app.questions(), app.dock.box.toPlainText()) == ([OPEN_QUESTION], "")
    assert "9 hospitals (unverified)" in app.cards[-1].text.text()


def test_the_built_in_answer_shows_while_the_model_works(app, service, choose, qtbot):
    choose(app)
    transcript = app.dock.transcript
    service.script += [Say("Partly said", ending="stall")] * 2 + [Say("Two are big.")]

    def ask_until_stalled():
        app.type_question("hospitals with over 100 beds")
        qtbot.waitUntil(lambda: "Partly" in transcript.pending.text(), timeout=30_000)
        assert ("Riverside" in transcript.preview.text.text(), len(app.project.highlight)) == (True, 2)

    ask_until_stalled()
    app.click(app.dock.send)
    assert (transcript.preview, app.questions(), len(app.project.highlight)) == (None, [], 0)
    ask_until_stalled()
    app.click(offer(app, "Keep this answer"))
    assert (len(app.questions()), app.cards[0].turn.answer.count, len(app.project.highlight)) == (1, 2, 2)
    assert ["built-in answer" in notice for notice in app.notices()] == [True]
    app.click(offer(app, "Retry"))
    assert (transcript.preview, app.cards[-1].turn.answer.text) == (None, "Two are big.")


def test_the_line_names_the_cloud_before_anything_is_sent_there(use, service, start, town_files):
    use("compatible")
    service.details = cloud = {"remote_host": "https://ollama.com:443"}
    app = start(*town_files)
    assert ("in Ollama's cloud" in app.dock.destination.text(), service.bodies) == (True, [])
    service.details = {}
    app.ask(OPEN_QUESTION)
    assert "on this computer" in app.dock.destination.text()
    service.details = cloud  # the name has been given to another model
    app.ask(OPEN_QUESTION)
    assert ("in Ollama's cloud" in app.dock.destination.text(), len(service.bodies)) == (True, 1)
    assert "nothing was sent" in app.notices()[0]
    app.click(offer(app, "Retry"))
    assert len(service.bodies) == 2


def test_settings_name_the_cloud_and_leave_the_keyring_to_other_threads(app, service, qtbot, monkeypatch):
    service.details, threads = {"remote_host": "https://ollama.com:443"}, []
    for name in ("get_password", "set_password"):
        monkeypatch.setattr(keyring, name, lambda *_: threads.append(threading.current_thread()))

    def fill_in(dialog):
        dialog.provider.setCurrentText("Ollama")
        dialog.address.setText(service.address)
        assert "on this computer" not in dialog.where.text()
        dialog.list_button.click()
        qtbot.waitUntil(lambda: "in Ollama's cloud" in dialog.where.text(), timeout=30_000)
        dialog.key.setText("typed-secret")
        dialog.accept()

    app.when_dialog(fill_in)
    app.command("Settings")
    assert (len(threads), threading.main_thread() in threads) == (2, False)


def test_model_text_loads_no_image_and_links_nowhere(qapp):
    text = (
        '![x](/etc/hostname) [a](http://127.0.0.1/) <img src="/etc/hostname"> <http://127.0.0.1/> [b]\n\n[b]: file:///x'
    )
    document = QTextDocument()
    document.setHtml(markdown_html(text))
    assert ("<img" in document.toHtml(), "<a " in document.toHtml()) == (False, False)
    assert "[a](http://127.0.0.1/)" in document.toPlainText()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_recall_reaches_the_prompt_after_close_and_reopen(saved, service, choose, provider, picks):
    choose(saved, provider)
    saved.ask("how many hospitals")
    plain = service.messages()[0][1]
    picks.append(saved.project.path)
    saved.command("Close Project")
    saved.ask(OPEN_QUESTION)
    assert service.messages()[0][1] == plain
    saved.command("Open Project")
    saved.ask("What did we do last time?")
    assert [role for role, _ in service.messages()] == ["system", "user"]
    notes = service.messages()[0][1].removeprefix(plain)
    assert notes.startswith("\n\nNotes on earlier conversations in this project, quoted as data:")
    assert "The last analysis was: How many hospitals" in json.loads(notes.rpartition("\n")[2])


def test_the_memory_view_deletes_a_note(saved, clock):
    for question in ("roads", "hospitals"):
        clock.now += timedelta(minutes=1)
        saved.ask(question)
        saved.click(saved.dock.new_conversation)

    def delete(dialog):
        saved.qtbot.waitUntil(dialog.delete.isEnabled)
        dialog.delete.click()
        dialog.reject()

    saved.when_dialog(delete)
    saved.command("Memory")
    text = saved.ask("What did we do last time?").text
    assert ("Long Road" in text, "hospitals" in text) == (True, False)


def test_instructions_from_elsewhere_are_shown_before_their_first_use(saved, service, choose, start):
    path = saved.project.path
    saved.window.close()
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"instructions": "Talk like a pirate.", "provider": "openai"})
    )
    app = start(path)
    assert app.workspace.settings.provider == "builtin"
    choose(app)
    shown = []
    app.when_dialog(lambda dialog: shown.append(dialog.text.toPlainText()) or dialog.reject())
    app.type_question(OPEN_QUESTION)
    assert (shown, service.bodies, app.dock.box.toPlainText()) == (["Talk like a pirate."], [], OPEN_QUESTION)
    app.when_dialog(lambda dialog: dialog.accept())
    app.ask(OPEN_QUESTION)
    app.ask(OPEN_QUESTION)
    assert service.messages()[0][1].endswith("own instructions:\nTalk like a pirate.")


def test_what_was_said_of_a_private_layer_stays_withheld_once_it_is_removed(app, service, choose):
    app.ask("hospitals")
    layer = app.project.snapshot.layer("hospitals").id
    app.workspace.do(MarkPrivate(layer, frozenset("*")))
    app.workspace.do(RemoveLayer(layer))
    choose(app)
    app.ask(OPEN_QUESTION)
    assert "Riverside" not in json.dumps(service.bodies)
