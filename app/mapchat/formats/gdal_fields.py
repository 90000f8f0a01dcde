"""Turns the columns that GDAL gives into fields."""

import pyarrow as pa
import pyarrow.compute as pc

from mapchat.formats.encodings import detect_encoding
from mapchat.formats.raw import RawField
from mapchat.progress import checkpoint

AS_BYTES = "ISO-8859-1"  # has a character for each byte. Which others GDAL knows depends on the system.


def raw_field(column: pa.Field, cells: pa.ChunkedArray, encoding: str | None, warnings: list[str]) -> RawField:
    """`encoding` is that of text which was read AS_BYTES. A guess at an encoding is added to `warnings`."""
    about = column.metadata or {}
    if pa.types.is_dictionary(cells.type):  # the words of a domain, which has no entry for a code outside it
        cells = pa.chunked_array([chunk.indices for chunk in cells.chunks], cells.type.index_type)
    if pa.types.is_string(cells.type) and encoding:
        cells = _recoded(cells, encoding)
    elif pa.types.is_string(cells.type):
        cells = _valid(cells, warnings)
    name = column.name.encode(AS_BYTES).decode(encoding, "ignore") if encoding else column.name
    alias = about.get(b"GDAL:OGR:alternative_name", b"").decode(errors="replace")
    is_time = about.get(b"GDAL:OGR:type") == b"DateTime"
    return RawField(name, cells, alias="" if alias == name else alias, iso_dates=is_time)


def domain_names(schema: pa.Schema) -> dict[str, str]:
    """The domain's name for each field that has one. The fields' names are in lower case."""
    names = {column.name.lower(): (column.metadata or {}).get(b"GDAL:OGR:domain_name") for column in schema}
    return {field: name.decode(errors="replace") for field, name in names.items() if name}


def _recoded(cells: pa.ChunkedArray, encoding: str) -> pa.ChunkedArray:
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    chunks = []
    for chunk in cells.chunks:
        checkpoint()
        distinct = pc.unique(chunk).drop_null()
        chunks.append(_decoded(chunk, distinct, [text.encode(AS_BYTES) for text in distinct.to_pylist()], encoding))
    return pa.chunked_array(chunks, pa.string())


def _valid(cells: pa.ChunkedArray, warnings: list[str]) -> pa.ChunkedArray:
    """GDAL passes on text that is not UTF-8, where a file names no encoding or a field's width cut a character."""
    try:
        cells.validate(full=True)
    except pa.ArrowInvalid:
        cells = cells.cast(pa.binary())
        distinct = pc.unique(cells).drop_null()
        texts = distinct.to_pylist()
        encoding, guessed = detect_encoding(b" ".join(texts))
        if guessed and (warning := f"Some text is not UTF-8; read as {encoding}.") not in warnings:
            warnings.append(warning)
        return _decoded(cells, distinct, texts, encoding)
    return cells


def _decoded(cells: pa.ChunkedArray, distinct: pa.Array, texts: list[bytes], encoding: str) -> pa.ChunkedArray:
    decoded = pa.array([text.decode(encoding, "replace").rstrip("\ufffd") for text in texts], pa.string())
    return pc.take(decoded, pc.index_in(cells, distinct))
