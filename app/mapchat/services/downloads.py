"""A file at a plain URL, with the files beside it that its format needs."""

import shutil
import zipfile
from email.message import Message
from pathlib import Path
from urllib.parse import unquote, urlsplit

from mapchat.errors import ServerError, SignInError, SourceError
from mapchat.formats.reading import formats
from mapchat.formats.sniffing import head, is_mapinfo_table
from mapchat.formats.source import has_suffix
from mapchat.services.offers import Fetched, Order, file_name
from mapchat.services.web import Connection, Received, StatusError, is_web_page

_SIDECARS = {".shp": (".dbf", ".shx", ".prj", ".cpg"), ".tab": (".dat", ".dbf", ".map", ".id"), ".mif": (".mid",)}
_SIGNATURES = {b"PAR1": ".parquet", b"SQLite format 3": ".gpkg", b"fgb\x03": ".fgb", b"{": ".json", b"[": ".json"}
# By a part of the media type, the more telling first.
_MEDIA = {
    "spreadsheetml": ".xlsx",
    "opendocument.spreadsheet": ".ods",
    "kmz": ".kmz",
    "kml": ".kml",
    "gpx": ".gpx",
    "csv": ".csv",
    "tab-separated": ".tsv",
    "xml": ".xml",
    "text/plain": ".txt",
}


def names_a_file(address: str) -> bool:
    return _is_readable(_last_part(address))


def fetch(connection: Connection, address: str, order: Order) -> Fetched:
    file = order.folder / "download"
    with file.open("wb") as content:
        received = connection.download(address, content)
    if is_web_page(head(file, 200)):
        raise ServerError(
            f"{connection.server} sent a web page in place of data. Give the address of the file itself, or of a layer."
        )
    file = file.rename(order.folder / _name(address, received, head(file, 200)))
    if file.suffix.lower() not in _SIDECARS or (has_suffix(file, ".tab") and not is_mapinfo_table(file)):
        return Fetched(file)
    return Fetched(_with_sidecars(connection, address, file))


def _name(address: str, received: Received, start: bytes) -> str:
    """The first name for it that has a known suffix; else its address's, with a suffix for what it holds."""
    headers = Message()
    headers["content-disposition"] = received.headers.get("content-disposition", "")
    own = _last_part(address)
    if named := next(filter(_is_readable, (own, headers.get_filename() or "", _last_part(received.url))), None):
        return file_name(named)
    start, media = start.lstrip(b"\xef\xbb\xbf \t\r\n"), received.headers.get("content-type", "").lower()
    suffixes = (
        *(suffix for signature, suffix in _SIGNATURES.items() if start.startswith(signature)),
        *(suffix for part, suffix in _MEDIA.items() if part in media),
        *[".zip"] * start.startswith(b"PK\x03\x04"),
    )
    if not suffixes:
        raise SourceError(f"{address} is neither a layer nor a kind of file that MapChat reads. Check the address.")
    return file_name(f"{Path(own).stem or 'download'}{suffixes[0]}")


def _with_sidecars(connection: Connection, address: str, main: Path) -> Path:
    """As one zip file, which can replace an older copy in one step."""
    url, mark, query = address.partition("?")
    files = [main]
    for suffix in _SIDECARS[main.suffix.lower()] if url.endswith(main.suffix) else ():
        file = main.with_suffix(suffix.upper() if main.suffix.isupper() else suffix)
        try:
            with file.open("wb") as content:
                connection.download(url.removesuffix(main.suffix) + file.suffix + mark + query, content)
        except (StatusError, SignInError) as error:  # some stores answer 403 for what they do not have
            if isinstance(error, StatusError) and error.status not in (404, 410):
                raise
        else:
            files += [] if is_web_page(head(file, 200)) else [file]
    with zipfile.ZipFile(main.with_suffix(".zip"), "w") as archive:
        for file in files:
            # With no date, so that the same files make the same archive.
            with archive.open(zipfile.ZipInfo(file.name), "w", force_zip64=True) as member, file.open("rb") as content:
                shutil.copyfileobj(content, member)
    return main.with_suffix(".zip")


def _last_part(url: str) -> str:
    return unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2])


def _is_readable(name: str) -> bool:
    return any(has_suffix(Path(name), *kind.suffixes) for kind in formats())
