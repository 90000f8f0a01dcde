"""Checks a MapInfo table before GDAL opens it, since some kinds only name other files."""

import re
from pathlib import Path

from mapchat.errors import SourceError
from mapchat.formats.sniffing import head
from mapchat.formats.source import has_suffix, sidecar

_SAMPLE_BYTES = 1024**2
_EXPORT = "Save a copy of it from MapInfo as a plain TAB or MIF file."
_REFUSED = {
    rb"create\s+view|open\s+table": "a view of other tables",
    rb"\\IsSeamless\"\s*=\s*\"TRUE": "a seamless table, which only lists other tables",
    rb"type\s+\"?(raster|wms|grid|tileserver)": "an image, and not features",
    rb"type\s+nativex": "in the extended TAB format",
    rb"type\s+\"?(xlsx?|ascii|access|shapefile|odbc|fme|wfs)\b": "a link to data in another format",
}


def check_mapinfo(path: Path) -> list[str]:
    """Warnings, for a .tab or .mif file that can be read."""
    if has_suffix(path, ".mif"):
        if not sidecar(path, ".mid") and not re.search(rb"(?im)^\s*columns\s+0\b", head(path)):
            raise SourceError(f"{path.name} has no .mid file, which holds its attributes. Put that beside it.")
        return []
    text = head(path, _SAMPLE_BYTES)
    for pattern, kind in _REFUSED.items():
        if re.search(rb"(?im)^[\s\"]*(?:" + pattern + rb")", text):
            raise SourceError(f"{path.name} is {kind}, which MapChat does not read. {_EXPORT}")
    if not (sidecar(path, ".dat") or sidecar(path, ".dbf")):
        raise SourceError(f"{path.name} has no .dat file. Put its .dat, .map and .id files beside it.")
    if not sidecar(path, ".map"):
        return ["There is no .map file beside it, so this opened as a table with no positions."]
    return []
