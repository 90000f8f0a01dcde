"""Hands numpy arrays to Qt and back with no loop in Python."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QByteArray, QDataStream, Qt
from PySide6.QtGui import QImage, QPainterPath

from mapchat.geo.arrays import Floats, Mask

_ELEMENT = np.dtype([("kind", ">i4"), ("x", ">f8"), ("y", ">f8")])  # how QDataStream stores a path


def pixels_of(image: QImage) -> NDArray[np.uint32]:
    """A writable view of a 32-bit image, valid while the image lives and is not copied."""
    return np.frombuffer(image.bits(), np.uint32).reshape(image.height(), image.width())


def painter_path(x: Floats, y: Floats, starts_run: Mask) -> QPainterPath:
    """One NaN would empty the whole path."""
    elements = np.empty(len(x), _ELEMENT)
    elements["kind"], elements["x"], elements["y"] = ~starts_run, x, y
    path = QPainterPath()
    QDataStream(QByteArray(len(x).to_bytes(4, "big") + elements.tobytes() + bytes(8))) >> path
    path.setFillRule(Qt.FillRule.WindingFill)
    return path
