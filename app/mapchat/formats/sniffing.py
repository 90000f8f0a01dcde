"""Glances at the start of a file."""

from pathlib import Path


def head(path: Path, size: int = 16384) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def is_mapinfo_table(path: Path) -> bool:
    """A .tab file is that, or text with tabs between its cells."""
    return path.suffix.lower() == ".tab" and path.is_file() and b"!table" in head(path, 16).lower()
