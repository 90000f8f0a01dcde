"""Finds the files that ship with the application."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_PACKAGED_RESOURCES = _PACKAGE / "_resources"

# Only a wheel or a bundle has the packaged copy; an editable install runs from the checkout.
CHECKOUT = None if _PACKAGED_RESOURCES.is_dir() else _PACKAGE.parents[1]
RESOURCES = _PACKAGED_RESOURCES if CHECKOUT is None else CHECKOUT / "resources"
MANUAL = CHECKOUT or _PACKAGE / "_manual"  # holds README.md and docs/
