"""MapChat: a desktop GIS that answers questions about what is on the map.

    town = mapchat.open("hospitals.geojson")
    town.ask("how many hospitals have over 100 beds?").count

The public surface is the `mapchat` command and the names in `__all__`. The modules of this package are internal.
"""

from typing import TYPE_CHECKING

from mapchat.errors import MapChatError

__version__ = "0.1.0"
__all__ = ["Answer", "Map", "MapChatError", "open"]

if TYPE_CHECKING:
    from mapchat.api import Answer, Map, open
else:

    def __getattr__(name: str) -> object:
        """Every command and the window import this package, and must not wait for what only scripts use."""
        if name not in __all__:
            raise AttributeError(f"module 'mapchat' has no attribute {name!r}")
        from mapchat import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
