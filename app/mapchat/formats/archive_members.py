"""Chooses which of an archive's files are its layers, and which are their copies or their paperwork."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mapchat.errors import MissingCrsError, SourceError
from mapchat.formats import gtfs, json_files
from mapchat.formats.archives import COMPRESSED_SUFFIXES
from mapchat.formats.raw import RawLayer
from mapchat.formats.sniffing import is_mapinfo_table
from mapchat.formats.source import Contents, has_suffix, sidecar
from mapchat.formats.table_rows import TABLE_SUFFIXES

Member = tuple[Path, str | None]  # a file, and one of its layers
Lister = Callable[[Path], Contents]
Reader = Callable[[Path, str | None], RawLayer]

# Publishers add these beside a shapefile, often as its copy.
_EXCHANGE_SUFFIXES = (".gml", ".xml", ".mif", ".dxf", ".osm", ".pbf", *COMPRESSED_SUFFIXES)
_PAPERWORK = re.compile(r"(?i).*(read_?me|licen[cs]e|copyright|disclaimer|meta_?data|datapackage|manifest|schema).*")


def layers_of(files: Sequence[Path], contents: Lister, read: Reader) -> tuple[list[Member], list[Member]]:
    """The main layers, and the extra ones that have no bearing on what those are called."""
    files = [file for file in files if not _is_attribute_file(file)]
    exchanged = [file for file in files if has_suffix(file, *_EXCHANGE_SUFFIXES) or is_mapinfo_table(file)]
    loose = [file for file in files if _may_be_anything(file)]
    usual = [file for file in files if file not in exchanged and file not in loose]
    spatial = [file for file in usual if not has_suffix(file, ".dbf", *TABLE_SUFFIXES)]
    leading = spatial or [file for file in usual if not has_suffix(file, ".dbf")] or usual
    main: list[Member] = []
    extra: list[Member] = []
    for file in usual:
        if file in leading:
            found = contents(file)
            main += [(file, layer) for layer in found.main]
            extra += [(file, layer) for layer in found.extra]
        else:  # one with positions is usually a layer's copy
            extra += [member for member, placed in _readable(file, contents, read) if not placed]
    stems, refusal = {file.stem: file for file in spatial}, None
    for file in exchanged:
        if stems.setdefault(file.stem, file).suffix == file.suffix:
            try:
                found = contents(file)
            except SourceError as error:
                refusal = error
                continue
            (extra if leading else main).extend((file, layer) for layer in found.main)
            extra += [(file, layer) for layer in found.extra]
    feed = gtfs.layers(loose)
    extra += feed
    for file in loose:
        if not _PAPERWORK.fullmatch(file.stem) and not (feed and gtfs.is_in_feed(file)):
            extra += [
                member for member, placed in _readable(file, contents, read) if not (placed and file.stem in stems)
            ]
    if refusal and not main and not extra:
        raise refusal
    return main, extra


def _is_attribute_file(file: Path) -> bool:
    return has_suffix(file, ".dbf") and bool(sidecar(file, ".shp") or (sidecar(file, ".map") and sidecar(file, ".tab")))


def _may_be_anything(file: Path) -> bool:
    return has_suffix(file, ".txt") or (has_suffix(file, ".json") and not json_files.holds_shapes(file))


def _readable(file: Path, contents: Lister, read: Reader) -> Iterator[tuple[Member, bool]]:
    """Each layer of the file, and whether it has positions. A bad file yields no more, and raises nothing."""
    with suppress(SourceError):
        main, extra = contents(file)
        for layer in (*main, *extra):
            try:
                placed = read(file, layer).crs is not None
            except MissingCrsError:
                placed = True
            yield (file, layer), placed
