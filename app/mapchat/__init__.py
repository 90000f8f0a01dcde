"""MapChat: a desktop GIS that answers questions about what is on the map.

The public surface is the `mapchat` command. The modules of this package are internal.
"""

__version__ = "0.1.0"
