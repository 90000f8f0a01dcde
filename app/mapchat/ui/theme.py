"""Colours that follow the system's light or dark palette, icons, and the window's style sheet."""

import html
import tomllib
from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QLabel

from mapchat.bundled import RESOURCES
from mapchat.render.surface import mixed

_ICON_PX = 72  # sharp at three device pixels to one


def is_dark() -> bool:
    return QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128


def accent() -> QColor:
    return QColor("#6CB6F0" if is_dark() else "#0B66A8")


def _tint(share: float, toward: QColor | None = None) -> str:
    """The base colour, with a share of the text's or of another."""
    palette = QApplication.palette()
    return mixed(palette.base().color(), toward or palette.text().color(), share).name()


def muted() -> str:
    return _tint(0.64)


@cache
def _icon_paths() -> dict[str, str]:
    return tomllib.loads((RESOURCES / "icons.toml").read_text(encoding="utf-8"))


def icon(name: str) -> QIcon:
    stroke = f'fill="none" stroke="{_tint(0.78)}" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"'
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24"><path d="{_icon_paths()[name]}" {stroke}/></svg>'
    )
    pixmap = QPixmap(_ICON_PX, _ICON_PX)
    pixmap.fill(Qt.GlobalColor.transparent)
    painter = QPainter(pixmap)
    QSvgRenderer(drawing.encode()).render(painter)
    painter.end()
    return QIcon(pixmap)


def style_sheet() -> str:
    line, blue = _tint(0.14), accent().name()
    return f"""
        QToolBar {{ border: none; border-bottom: 1px solid {line}; padding: 3px; spacing: 2px; }}
        QDockWidget::title {{ padding: 6px 8px; }}
        QStatusBar::item {{ border: none; }}
        #transcript, #transcriptBody, #chatBody {{ background: palette(base); border: none; }}
        #question {{ background: {_tint(0.13, accent())}; border-radius: 10px; padding: 7px 10px; }}
        #answer {{ border: 1px solid {line}; border-radius: 10px; }}
        #notice {{ background: {_tint(0.16, QColor("#E6A700"))}; border-radius: 8px; padding: 7px 10px; }}
        #failure {{ background: {_tint(0.13, QColor("#D1242F"))}; border-radius: 8px; padding: 7px 10px; }}
        #conditions {{ background: {_tint(0.04)}; border-radius: 8px; }}
        #conditionEditor {{ background: palette(base); border: 1px solid {line}; border-radius: 6px;
                            margin: 2px 6px 4px 0; }}
        #muted {{ color: {muted()}; }}
        #chip {{ border: 1px solid {_tint(0.45, accent())}; border-radius: 11px; padding: 4px 10px; color: {blue};
                 background: transparent; text-align: left; }}
        #chip:hover, #chip:focus {{ background: {_tint(0.12, accent())}; }}
        #cardAction {{ border: none; border-radius: 4px; padding: 3px 3px; color: {blue};
                       background: transparent; }}
        #cardAction:hover, #cardAction:focus {{ background: {_tint(0.12, accent())}; }}
        #cardAction:disabled {{ color: {_tint(0.35)}; }}
        #questionBox {{ border: 1px solid {_tint(0.28)}; border-radius: 8px; padding: 3px 5px;
                        background: palette(base); }}
        #questionBox:focus {{ border-color: {blue}; }}
        #results {{ border: none; }}
        #results QHeaderView::section {{ background: transparent; border: none; border-bottom: 1px solid {line};
                                         color: {muted()}; padding: 2px 4px; }}
        #layers {{ border: none; selection-background-color: {_tint(0.2, accent())}; selection-color: palette(text); }}
        #layers::item {{ padding: 3px 0; }}
    """


def escaped(text: str) -> str:
    """The text escaped for a rich-text widget, in which data must stay text."""
    return html.escape(text).replace("\n", "<br>")


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is HTML, so it is always given HTML."""
    return f"<qt>{escaped(text)}</qt>" if text else ""


def without_mnemonic(text: str) -> str:
    """The text escaped for a menu, tab or button, where & marks a mnemonic and a tab starts a shortcut."""
    return text.replace("&", "&&").replace("\t", " ")


def plain_label(text: str = "", name: str = "") -> QLabel:
    label = QLabel()
    label.setObjectName(name)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setText(text)
    return label
