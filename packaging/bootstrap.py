"""Set up `.venv` and run a command in it, with nothing but Python 3.11 to 3.14.

python3 packaging/bootstrap.py mapchat
python3 packaging/bootstrap.py pytest
"""

from __future__ import annotations  # an older Python runs this far enough to hand over

import ctypes
import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
STAMP = VENV / "bootstrap.stamp"  # written last, so a .venv without it is unfinished

# Where the pinned versions have wheels. Elsewhere pip would try to compile GDAL and Qt, or find nothing.
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
OLDEST_GLIBC = (2, 39) if platform.machine() == "aarch64" else (2, 34)
OLDEST_MACOS = (14,)

# What Qt's wheels link against on Linux, and the package that has it for apt-get, dnf and pacman.
MANAGERS = ("apt-get", "dnf", "pacman")
SYSTEM_LIBRARIES = {
    "libEGL.so.1": ("libegl1", "mesa-libEGL", "libglvnd"),
    "libGL.so.1": ("libgl1", "mesa-libGL", "libglvnd"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb", "libx11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1 fonts-dejavu-core", "fontconfig dejavu-sans-fonts", "fontconfig ttf-dejavu"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2", "glib2"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb", "libxcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon"),
}
INSTALL = {
    "apt-get": "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends",
    "dnf": "dnf install -y",
    "pacman": "pacman -S --needed --noconfirm",
}


def say(message: str) -> None:
    print(f"bootstrap: {message}", file=sys.stderr)


def run(command: list[str], failure: str) -> None:
    # Standard input and output belong to the command that the user asked for.
    if subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"bootstrap: {failure}")


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_command(manager: str, libraries: list[str], *, needs_venv: bool = False) -> list[str]:
    packages = {SYSTEM_LIBRARIES[library][MANAGERS.index(manager)] for library in libraries}
    if needs_venv and manager == "apt-get":
        packages.add(f"python3.{sys.version_info.minor}-venv")
    return ["sh", "-c", " ".join([INSTALL[manager], *sorted(packages)])]


def interpreter() -> str:
    return f"{sys.version} {ROOT}"


def stamp() -> str:
    return STAMP.read_text(encoding="utf-8") if STAMP.exists() else ""


def has_venv() -> bool:
    """Whether .venv was finished, by this Python and in this place."""
    return stamp().startswith(interpreter() + "\n")


def ensure_python() -> None:
    """Hand over to a Python that has wheels, if this one has none and such a one is installed."""
    running = ".".join(map(str, sys.version_info[:2]))
    if running in PYTHONS:
        return
    for version in reversed(PYTHONS):
        for command in ([f"python{version}"], ["py", f"-{version}"]):
            # A version manager's shim can be on the path and still not run.
            if shutil.which(command[0]) and not subprocess.run([*command, "-V"], capture_output=True).returncode:
                hand_over([*command, __file__, *sys.argv[1:]])
    sys.exit(f"bootstrap: MapChat needs Python {PYTHONS[0]} to {PYTHONS[-1]}, and this is {running}. Install one.")


def check_system() -> None:
    library, glibc = platform.libc_ver()
    for name, version, oldest in (
        ("glibc", glibc if library == "glibc" else "", OLDEST_GLIBC),
        ("macOS", platform.mac_ver()[0].replace("10.16", ""), OLDEST_MACOS),  # 10.16 stands for any later one
    ):
        if version and tuple(map(int, version.split(".")[:2])) < oldest:
            needed = ".".join(map(str, oldest))
            sys.exit(f"bootstrap: Qt needs {name} {needed} or later, and this system has {version}.")


def hand_over(command: list[str]) -> None:
    """Never returns."""
    if os.name == "nt":
        sys.exit(subprocess.run(command, check=False).returncode)
    os.execvp(command[0], command)


def ensure_system_libraries() -> None:
    missing = [library for library in SYSTEM_LIBRARIES if not loads(library)]
    needs_venv = not has_venv() and importlib.util.find_spec("ensurepip") is None
    if not missing and not needs_venv:
        return
    manager = next(filter(shutil.which, MANAGERS), None)
    if manager is None:
        if needs_venv:
            sys.exit("bootstrap: this Python has no ensurepip module. Install its venv package, and run this again.")
        say(f"the window needs these libraries; install them with your package manager: {' '.join(missing)}")
        return
    command = install_command(manager, missing, needs_venv=needs_venv)
    if os.geteuid() != 0:
        command = ["sudo", *command]
        say(f"some system packages are missing. This installs them:\n\n  {shlex.join(command)}\n")
        if not sys.stdin.isatty() or input("Run it now? [y/N] ").strip().lower() not in ("y", "yes"):
            if needs_venv:
                sys.exit("bootstrap: Python cannot make .venv without them. Run that command, and then this one again.")
            return
    run(command, "the system packages could not be installed; see the messages above.")


def ensure_venv() -> None:
    """Install again only when the dependencies, the interpreter or the checkout's place have changed."""
    dependencies = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()).hexdigest()
    wanted = f"{interpreter()}\n{dependencies}"
    if stamp() == wanted:
        return
    say("setting up .venv; the first time takes a minute or two")
    if not has_venv():
        run([sys.executable, "-m", "venv", "--clear", str(VENV)], "Python could not make .venv.")
    pip = [str(SCRIPTS / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([*pip, "-c", str(CONSTRAINTS), "-e", f"{ROOT}[dev]"], "pip could not install the dependencies.")
    # pip compiles what it installs, but not an editable project.
    run([str(SCRIPTS / "python"), "-m", "compileall", "-q", str(ROOT / "app")], "the source does not compile.")
    STAMP.write_text(wanted, encoding="utf-8")


def main() -> None:
    ensure_python()
    check_system()
    if sys.platform == "linux":
        ensure_system_libraries()
    ensure_venv()
    if len(sys.argv) < 2:
        say("ready. Give a command to run, such as mapchat or pytest.")
        return
    os.environ["PATH"] = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
    os.environ["VIRTUAL_ENV"] = str(VENV)
    program = shutil.which(sys.argv[1])
    if program is None:
        sys.exit(f"bootstrap: there is no command {sys.argv[1]!r}. Try mapchat or pytest.")
    hand_over([program, *sys.argv[2:]])


if __name__ == "__main__":
    main()
