"""The manual in a window of its own, with a list of its pages and Find. It needs no network."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QKeySequence, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QListWidget, QTextBrowser, QToolBar, QVBoxLayout, QWidget

from mapchat.errors import MapChatError
from mapchat.geo.text import counted
from mapchat.render.surface import mixed
from mapchat.ui import theme
from mapchat.ui.shell.manual_pages import SCHEME, Manual, read_manual
from mapchat.ui.workers import Worker

Key = QKeySequence.StandardKey
_FIRST_PAGE = "docs/using-the-map.md"
_STYLE = """
    p, li {{ line-height: {line_height}px; -qt-line-height-type: minimum; }}
    h2, h3 {{ margin-top: 22px; }}
    a {{ color: {accent}; }}
    table {{ border-collapse: collapse; margin-top: 6px; margin-bottom: 10px; }}
    th, td {{ border: 1px solid {line}; text-align: left; }}
    th, pre {{ background-color: {shade}; }}
    pre {{ white-space: pre-wrap; }}
    blockquote {{ color: {muted}; margin-left: 16px; }}
"""


def _name_in(address: QUrl) -> str:
    return address.path().lstrip("/")


class _Browser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.manual = Manual({}, {})
        self.setAccessibleName("Page")
        self.setOpenLinks(False)
        self.document().setDocumentMargin(18)
        line, shade = (mixed(self.palette().base().color(), self.palette().text().color(), by) for by in (0.2, 0.06))
        colors = {"accent": theme.accent().name(), "muted": theme.muted(), "line": line.name(), "shade": shade.name()}
        self.document().setDefaultStyleSheet(
            _STYLE.format(line_height=round(self.fontMetrics().height() * 1.3), **colors)
        )
        self.anchorClicked.connect(self.follow)

    @property
    def page(self) -> str:
        return _name_in(self.source())

    def show_page(self, name: str) -> None:
        self.follow(QUrl(f"{SCHEME}:/{name}"))

    def follow(self, address: QUrl) -> None:
        if address.scheme() == SCHEME:
            self.setSource(address, QTextDocument.ResourceType.HtmlResource)
        else:
            QDesktopServices.openUrl(address)

    def loadResource(self, kind: int, address: QUrl | str) -> str | QImage:
        name = _name_in(QUrl(address))
        if kind == QTextDocument.ResourceType.ImageResource.value:
            return self.manual.images.get(name, QImage())
        page = self.manual.pages.get(name)
        return page.html if page else f"<p>{theme.escaped(name)} is not part of the manual.</p>"


class ManualWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("MapChat Manual")
        self.browser, self.contents, self.find_box = _Browser(), QListWidget(), QLineEdit()
        self.outcome = theme.plain_label(name="muted")
        self.outcome.setWordWrap(False)
        self.outcome.setIndent(8)
        self.contents.setObjectName("layers")  # for the same look
        self.contents.setStyleSheet("#layers::item { padding: 5px 8px; }")
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setAccessibleName("Pages")
        self.contents.setFixedWidth(self.fontMetrics().averageCharWidth() * 33)
        self.find_box.setAccessibleName("Find")
        self.find_box.setPlaceholderText("Find in the manual")
        self.find_box.setClearButtonEnabled(True)
        self.find_box.setFixedWidth(290)
        self._arrange()
        self.contents.currentRowChanged.connect(self._show_row)
        self.browser.sourceChanged.connect(self._mark_page)
        self.find_box.textEdited.connect(self._find_again)
        self.find_box.returnPressed.connect(self._find_next)
        for keys, act in (
            (Key.Find, self._focus_find),
            (Key.FindNext, self._find_next),
            (Key.FindPrevious, self._find_previous),
            (QKeySequence("Shift+Return"), self._find_previous),
            (Key.Close, self.close),
            (Key.Cancel, self.close),
        ):
            QShortcut(keys, self).activated.connect(act)
        self._worker = Worker(self, "manual")
        self._worker.submit(partial(read_manual, self.devicePixelRatioF()), self._fill, self._refuse)

    def _arrange(self) -> None:
        bar, browser = QToolBar(), self.browser
        for name, keys, go, is_possible in (
            ("Back", Key.Back, browser.backward, browser.backwardAvailable),
            ("Forward", Key.Forward, browser.forward, browser.forwardAvailable),
        ):
            action = bar.addAction(theme.icon(name.lower()), name, go)
            action.setShortcut(keys)
            action.setEnabled(False)
            is_possible.connect(action.setEnabled)
        bar.addWidget(self.find_box)
        bar.addWidget(self.outcome)
        column, row = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(bar)
        column.addLayout(row)
        row.addWidget(self.contents)
        row.addWidget(browser)
        self.resize(QSize(1040, 800).boundedTo(self.screen().availableSize() * 0.9))
        browser.setFocus()

    def _fill(self, manual: Manual) -> None:
        self.browser.manual = manual
        self.contents.addItems([manual.pages[name].title for name in manual.contents])
        self.browser.show_page(_FIRST_PAGE)

    def _refuse(self, error: MapChatError) -> None:
        self.browser.setPlainText(str(error))

    def _show_row(self, row: int) -> None:
        self.browser.show_page(self.browser.manual.contents[row])

    def _mark_page(self, address: QUrl) -> None:
        names, name = self.browser.manual.contents, _name_in(address)
        with QSignalBlocker(self.contents):
            self.contents.setCurrentRow(names.index(name) if name in names else -1)

    def _focus_find(self) -> None:
        self.find_box.setFocus()
        self.find_box.selectAll()

    def _find_again(self) -> None:
        """Searches from the start of the last match, which a longer text may still fit."""
        cursor = self.browser.textCursor()
        cursor.setPosition(cursor.selectionStart())
        self.browser.setTextCursor(cursor)
        self._find_next()

    def _find_next(self) -> None:
        self._find(backward=False)

    def _find_previous(self) -> None:
        self._find(backward=True)

    def _find(self, *, backward: bool) -> None:
        """Goes to the next match on this page, or else on the next page that has the text."""
        text, browser, pages = self.find_box.text(), self.browser, self.browser.manual.pages
        counts = {name: page.text.lower().count(text.lower()) for name, page in pages.items()}
        having = [name for name, count in counts.items() if count and text]
        found = f"{sum(counts.values()):,} on {counted(len(having), 'page')}. Enter goes to the next."
        self.outcome.setText(found if having else "Not in the manual." * bool(text))
        flags = QTextDocument.FindFlag.FindBackward if backward else QTextDocument.FindFlag(0)
        if having and not browser.find(text, flags):
            names = list(pages)[:: -1 if backward else 1]
            after = names.index(browser.page) + 1 if browser.page in names else 0
            browser.show_page(next(name for name in names[after:] + names[:after] if name in having))
            browser.moveCursor(QTextCursor.MoveOperation.End if backward else QTextCursor.MoveOperation.Start)
            browser.find(text, flags)
        if having:
            bar = browser.verticalScrollBar()
            bar.setValue(bar.value() + browser.cursorRect().top() - browser.viewport().height() // 3)
