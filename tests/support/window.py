"""Drives the window with the mouse and keys, as a user would."""

from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from mapchat.render.viewport import Viewport

LEFT = Qt.MouseButton.LeftButton
NO_KEY = Qt.KeyboardModifier.NoModifier


def off_thread(work, *arguments):
    """For a test's own use of a file lock, which the GUI thread must not take."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments).result()


class Driver:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        self.dock, self.canvas, self.workspace = window.chat.dock, window.canvas, window.workspace

    @property
    def project(self):
        return self.workspace.project

    @property
    def cards(self):
        return self.dock.transcript.cards

    def settle(self):
        for _ in range(2):  # one job's end may start the next
            self.qtbot.wait(5)
            self.qtbot.waitUntil(lambda: not self.window.busy, timeout=60_000)

    def type_question(self, question):
        self.dock.box.clear()
        self.qtbot.keyClicks(self.dock.box, question)
        self.qtbot.keyClick(self.dock.box, Qt.Key.Key_Return)

    def ask(self, question):
        self.type_question(question)
        self.settle()
        return self.cards[-1].turn.answer

    def click(self, widget, at=None, keys=NO_KEY):
        self.qtbot.mouseClick(widget, LEFT, keys, at or widget.rect().center())
        self.settle()

    def drag(self, start, end, keys=NO_KEY):
        self.qtbot.mousePress(self.canvas, LEFT, keys, start)
        self.qtbot.mouseMove(self.canvas, (start + end) / 2)
        self.qtbot.mouseRelease(self.canvas, LEFT, keys, end)
        self.settle()

    def pixel(self, x, y):
        return QPoint(*map(round, self.canvas.viewport.pixel(x, y)))

    def look_at(self, view):
        """With the canvas in the view's own shape, so that exactly that shows."""
        fitted = Viewport.fitting(view, 600, 10_000)
        (_, top), (_, bottom) = fitted.pixel(view.west, view.north), fitted.pixel(view.west, view.south)
        self.canvas.setFixedSize(600, round(bottom - top))
        self.canvas.show_view(view)
        self.settle()

    def command(self, name):
        self.window.commands[name].trigger()
        self.settle()

    def when_dialog(self, act):
        """Act on the next modal dialog, which blocks whoever opened it. It is closed if `act` fails."""

        def poll():
            dialog = QApplication.activeModalWidget()
            if dialog is None:
                QTimer.singleShot(5, self.window, poll)
                return
            try:
                act(dialog)
            except BaseException:
                dialog.reject()
                raise

        QTimer.singleShot(0, self.window, poll)

    def will_press(self, text):
        self.when_dialog(
            lambda box: self.qtbot.mouseClick(next(b for b in box.buttons() if b.text().replace("&", "") == text), LEFT)
        )

    def dismiss_message(self):
        box = next(box for box in self.window.findChildren(QMessageBox) if box.isVisible())
        text = box.text()
        box.accept()
        return text

    def notices(self):
        return [
            label.text()
            for label in self.dock.findChildren(QLabel)
            if label.objectName() in ("notice", "failure") and not label.isHidden()
        ]

    def questions(self):
        """What the dock shows, which must be what the store holds."""
        shown = [card.turn.question for card in self.cards]
        session = off_thread(self.workspace.store.load, self.workspace.chat.session_id)
        assert shown == [turn.question for turn in (session.turns if session else ())]
        return shown
