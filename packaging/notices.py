"""Writes the licence notices of all that a bundle holds, from the packages that its files came from."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
FILE_NAME = "THIRD_PARTY_NOTICES.txt"

_LICENCE_FILE = re.compile(r"(LICEN[CS]E|COPYING|COPYRIGHT|NOTICE)(?!.*\.(pyc?|pyi)$)", re.IGNORECASE)
_COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")
# Qt's wheels carry no licence text. The LGPL 3 is a set of additions to the GPL 3, so both go in.
_QT_TEXTS = (HERE / "licences" / "LGPL-3.0.txt", HERE / "licences" / "GPL-3.0.txt")
_QT = (
    "Qt and Qt for Python are copyright The Qt Company Ltd. and other contributors, and are used under the LGPL 3.\n"
    "Their source is at https://download.qt.io/official_releases/. The parts that Qt takes from others, such as ICU,\n"
    "are listed with their licences at https://doc.qt.io/qt-6/licenses-used-in-qt.html."
)
# The libraries inside wheels, whose names the wheels' own do not give.
_REMARKS = {
    "pyside6_essentials": _QT,
    "shiboken6": _QT,
    "shapely": "Includes GEOS, under the LGPL 2.1. Its source is at https://libgeos.org/usage/download/.",
    "pyogrio": "Includes GDAL, with the GEOS (LGPL 2.1), PROJ and other libraries that its wheel builds into it.",
    "psycopg_binary": "Includes libpq, OpenSSL, and the Kerberos, LDAP and SASL libraries that libpq uses.",
    "pyproj": "Includes PROJ, and the EPSG dataset under its terms at https://epsg.org/terms-of-use.html.",
}
_PREFACE = (
    "MapChat's bundle includes the following software and data, each under its own licence.\n"
    "Libraries under the LGPL are in files of their own, outside MapChat's programs, which you may replace."
)


class NoLicenceError(Exception):
    """A package whose licence text cannot be found, and which therefore cannot be shipped."""


@dataclass(frozen=True)
class Notice:
    title: str
    texts: tuple[Path, ...]
    remark: str = ""


def notices_for(files: Iterable[Path]) -> list[Notice]:
    """`files` are the modules, libraries and data that go into the bundle, where they lie now."""
    unclaimed = {file.resolve() for file in files}
    found = [_python(), _data()]
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        root = Path(str(package.locate_file(""))).resolve()
        owned = unclaimed & {root / file for file in package.files or ()}
        if owned and package.name != "mapchat":
            found.append(_package(package))
        unclaimed -= owned
    ours = (ROOT, Path(sys.prefix).resolve(), Path(sysconfig.get_path("stdlib")).resolve())
    return found + _system([file for file in unclaimed if not any(map(file.is_relative_to, ours))])


def text_of(notices: list[Notice]) -> str:
    """A list of contents, then each notice. A text that several share is given once."""
    parts, given = [_PREFACE, "\n".join(f"- {notice.title}" for notice in notices)], {}
    for notice in notices:
        parts += [f"{'=' * 100}\n{notice.title}\n{'=' * 100}", notice.remark]
        for path in notice.texts:
            text = path.read_text(encoding="utf-8", errors="replace").strip()
            parts.append(f"--- {path.name}: as under {given[text]}" if text in given else f"--- {path.name}\n\n{text}")
            given.setdefault(text, notice.title)
    return "\n\n".join(filter(None, parts)) + "\n"


def _package(package: Distribution) -> Notice:
    texts = [
        Path(str(file.locate()))
        for file in package.files or ()
        if _LICENCE_FILE.match(file.name) or (file.parts[0].endswith(".dist-info") and "licenses" in file.parts)
    ]
    remark = _REMARKS.get(package.name.lower().replace("-", "_"), "")
    if remark == _QT:
        texts += _QT_TEXTS
    if not texts:
        raise NoLicenceError(f"{package.name} has no licence file. Add its text to packaging/licences and notices.py.")
    return Notice(f"{package.name} {package.version}", tuple(texts), remark)


def _python() -> Notice:
    places = (Path(sysconfig.get_path("stdlib"), "LICENSE.txt"), Path(sys.base_prefix, "LICENSE.txt"))
    if not (texts := [path for path in places if path.is_file()]):
        raise NoLicenceError(f"This Python has no {places[0]}. Build with one that has.")
    return Notice(f"Python {sys.version.split()[0]}", (texts[0],))


def _data() -> Notice:
    texts = (ROOT / "resources" / "CREDITS.md", ROOT / "resources" / "english" / "WORDNET_LICENSE.txt")
    return Notice("Data: OpenStreetMap, Natural Earth and WordNet", texts)


def _system(libraries: list[Path]) -> list[Notice]:
    """Libraries that were copied from the building system. Those of no known package are at least named."""
    texts: dict[str, list[Path]] = {}
    unknown = []
    for library in libraries:
        name, found = _system_package(library)
        if found:
            texts[name] = found
        elif not library.name.startswith(("libpython", "python")):
            unknown.append(library.name)
    notices = [Notice(f"{name} (system library)", tuple(texts[name])) for name in sorted(texts)]
    if unknown:
        print(f"No licence text was found for: {', '.join(sorted(unknown))}", file=sys.stderr)
        notices.append(Notice("Other system libraries", (), "\n".join(sorted(unknown))))
    return notices


def _system_package(library: Path) -> tuple[str, list[Path]]:
    """The name of the Debian or RPM package that has the file, and its licence files."""
    # dpkg may know a file under /usr/lib by its older place under /lib.
    if owners := _output("dpkg-query", "--search", str(library), str(library).removeprefix("/usr")):
        name = owners[-1].split(":")[0]
        terms = Path("/usr/share/doc", name, "copyright")
        cited = _COMMON_LICENCE.findall(terms.read_text(encoding="utf-8", errors="replace")) if terms.is_file() else []
        return name, [path for path in (terms, *map(Path, sorted(set(cited)))) if path.is_file()]
    licences = list(map(Path, _output("rpm", "--query", "--licensefiles", "--file", str(library))))
    return licences[0].parent.name if licences else "", [path for path in licences if path.is_file()]


def _output(*command: str) -> list[str]:
    if not shutil.which(command[0]):
        return []
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
