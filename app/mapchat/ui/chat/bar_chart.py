"""An answer's groups as horizontal bars."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mapchat.conversation.answer import Group
from mapchat.plan.units import figure_text
from mapchat.ui import theme

MOST_BARS = 15
_ROW_PX = 20


class BarChart(QWidget):
    def __init__(self, groups: list[Group], unit: str | None, wanted_units: list[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.bars = [
            (str(group.key), group.value or 0, figure_text(group.value, unit, wanted_units))
            for group in groups[:MOST_BARS]
        ]
        self.setFixedHeight(len(self.bars) * _ROW_PX + 2)
        self.setAccessibleName("Bar chart")
        self.setAccessibleDescription(", ".join(f"{key}: {text}" for key, _, text in self.bars))

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, metrics = QPainter(self), self.fontMetrics()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        labels = min(max(metrics.horizontalAdvance(key) for key, _, _ in self.bars) + 2, int(self.width() * 0.45))
        room = self.width() - labels - max(metrics.horizontalAdvance(text) for _, _, text in self.bars) - 16
        low, high = min(0, *(value for _, value, _ in self.bars)), max(0, *(value for _, value, _ in self.bars))
        scale = room / ((high - low) or 1)
        for row, (key, value, text) in enumerate(self.bars):
            top = row * _ROW_PX
            bar = QRectF(labels + 8 + (min(value, 0) - low) * scale, top + 4, max(abs(value) * scale, 1.5), _ROW_PX - 8)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.accent())
            painter.drawRoundedRect(bar, 2, 2)
            painter.setPen(self.palette().text().color())
            label = metrics.elidedText(key, Qt.TextElideMode.ElideRight, labels)
            painter.drawText(
                QRectF(0, top, labels, _ROW_PX), Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, label
            )
            painter.drawText(QRectF(bar.right() + 5, top, self.width(), _ROW_PX), Qt.AlignmentFlag.AlignVCenter, text)
        painter.end()
