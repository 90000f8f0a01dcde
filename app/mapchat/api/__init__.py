"""What `import mapchat` gives to scripts and notebooks. docs/python.md is the promise."""

from mapchat.api.answers import Answer
from mapchat.api.maps import Map, open

__all__ = ["Answer", "Map", "open"]
