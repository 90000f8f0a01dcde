"""The `mapchat` command."""

from mapchat.cli.root import main

__all__ = ["main"]
