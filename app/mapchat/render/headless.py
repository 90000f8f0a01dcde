"""Lets a command draw with no display."""

from PySide6.QtGui import QGuiApplication


def ensure_application() -> None:
    """Fonts need a Qt application."""
    if QGuiApplication.instance() is None:
        QGuiApplication(["mapchat", "-platform", "offscreen"])
