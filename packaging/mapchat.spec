# PyInstaller's recipe for the desktop bundle. Run it through build_bundle.py, which draws the icons first.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

sys.path.insert(0, SPECPATH)
import notices

ROOT = Path(SPECPATH).parent
ICON = str(ROOT / "build" / ("mapchat.icns" if sys.platform == "darwin" else "mapchat.ico"))

# PyInstaller's hooks take these in, and MapChat never loads them.
UNUSED_MODULES = [
    *("_pytest", "hypothesis", "mypy", "pygments", "pytest", "readline", "rich", "tkinter"),
    *(f"pyarrow.{name}" for name in ("_azurefs", "_flight", "_gcsfs", "_s3fs", "flight", "tests")),
    *(f"scipy.{name}" for name in ("fft", "integrate", "interpolate", "ndimage", "optimize", "stats")),
]
UNUSED_FILES = re.compile(r"arrow_(azure|flight|gcs|python_flight|s3)\b|^pyarrow[/\\](include|src|tests)[/\\]")

analysis = Analysis(
    [str(ROOT / "app" / "mapchat" / "__main__.py")],
    pathex=[str(ROOT / "app")],
    datas=[
        (str(ROOT / "resources"), "mapchat/_resources"),
        (str(ROOT / "README.md"), "mapchat/_manual"),
        (str(ROOT / "docs"), "mapchat/_manual/docs"),
        *collect_data_files("pyogrio", excludes=["tests"]),
        *collect_data_files("spellchecker", includes=["resources/en.json.gz"]),
    ],
    hiddenimports=[
        *collect_submodules("mapchat"),
        *("sqlglot.dialects.duckdb", "sqlglot.dialects.postgres"),  # sqlglot imports a dialect by its name
        *collect_submodules("psycopg"),  # its compiled part imports these
        *collect_submodules("psycopg_binary"),
        *collect_submodules("pyogrio", filter=lambda name: ".tests" not in name),
    ],
    excludes=UNUSED_MODULES,
)
files = [entry for entry in (*analysis.binaries, *analysis.datas) if not UNUSED_FILES.search(entry[0])]
sources = [Path(entry[1]) for entry in (*files, *analysis.pure, *analysis.scripts) if entry[2] != "SYMLINK" and entry[1] not in (None, "-")]
notices_file = ROOT / "build" / notices.FILE_NAME
notices_file.write_text(notices.text_of(notices.notices_for(sources)), encoding="utf-8")
files.append((f"mapchat/_resources/{notices.FILE_NAME}", str(notices_file), "DATA"))  # so that a macOS app has it too
archive = PYZ(analysis.pure)
# Windows needs two programs: one with a console for the commands, and one without for the window.
programs = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON, argv_emulation=not console)
    for name, console in (("mapchat-window", False), ("mapchat", True))
]
folder = COLLECT(*programs, files, name="mapchat")

if sys.platform == "darwin":
    project_files = {"CFBundleTypeName": "MapChat project", "CFBundleTypeExtensions": ["mapchat"], "CFBundleTypeRole": "Editor"}
    BUNDLE(
        folder,
        name="MapChat.app",
        icon=ICON,
        info_plist={"CFBundleDocumentTypes": [project_files], "CFBundleExecutable": "mapchat-window", "LSBackgroundOnly": False},
    )
