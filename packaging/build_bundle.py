"""Build the self-contained desktop bundle in dist/mapchat.

python3 packaging/bootstrap.py python packaging/build_bundle.py
"""

import shutil
import subprocess
import sys
from pathlib import Path

import notices
from PySide6.QtGui import QGuiApplication, QIcon

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
ICON = ROOT / "resources" / "icon.svg"
BUNDLE = ROOT / "dist" / "mapchat"
PYINSTALLER = ("pyinstaller==6.22.3", "pyinstaller-hooks-contrib==2026.11")


def draw_icon() -> None:
    _application = QGuiApplication(["build", "-platform", "offscreen"])
    path = ROOT / "build" / ("mapchat.icns" if sys.platform == "darwin" else "mapchat.ico")
    path.parent.mkdir(exist_ok=True)
    if not QIcon(str(ICON)).pixmap(256).save(str(path)):
        sys.exit(f"Could not write {path}.")


def main() -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, *PYINSTALLER, "-c", HERE / "constraints.txt"], check=True)
    draw_icon()
    subprocess.run([sys.executable, "-m", "PyInstaller", "--noconfirm", HERE / "mapchat.spec"], cwd=ROOT, check=True)
    shutil.copy(ICON, BUNDLE / "mapchat.svg")
    shutil.copy(ROOT / "build" / notices.FILE_NAME, BUNDLE)
    if (integration := HERE / {"win32": "windows"}.get(sys.platform, sys.platform)).is_dir():
        shutil.copytree(integration, BUNDLE, dirs_exist_ok=True)
    print(f"Built {BUNDLE}")


if __name__ == "__main__":
    main()
