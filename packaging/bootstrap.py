"""Set up `.venv` and run a command in it, with nothing but Python 3.11 or later.

python3 packaging/bootstrap.py mapchat
python3 packaging/bootstrap.py pytest
"""

import ctypes
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"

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


def ensure_system_libraries() -> None:
    import importlib.util

    missing = [library for library in SYSTEM_LIBRARIES if not loads(library)]
    needs_venv = not VENV.exists() and importlib.util.find_spec("ensurepip") is None
    if not missing and not needs_venv:
        return
    manager = next(filter(shutil.which, MANAGERS), None)
    if manager is None:
        say(f"the window needs these libraries; install them with your package manager: {' '.join(missing)}")
        return
    command = install_command(manager, missing, needs_venv=needs_venv)
    if os.geteuid() != 0:
        command = ["sudo", *command]
        say(f"some system packages are missing. This installs them:\n\n  {shlex.join(command)}\n")
        if not sys.stdin.isatty() or input("Run it now? [y/N] ").strip().lower() not in ("y", "yes"):
            return
    run(command, "the system packages could not be installed; see the messages above.")


def ensure_venv() -> None:
    """Install again only when the dependencies, the interpreter or the checkout's place have changed."""
    interpreter = f"{sys.version} {ROOT}"
    dependencies = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()).hexdigest()
    wanted = f"{interpreter}\n{dependencies}"
    stamp = VENV / "bootstrap.stamp"
    found = stamp.read_text(encoding="utf-8") if stamp.exists() else ""
    if found == wanted:
        return
    say("setting up .venv; the first time takes a minute or two")
    if not found.startswith(interpreter + "\n"):
        run([sys.executable, "-m", "venv", "--clear", str(VENV)], "Python could not make .venv.")
    pip = [str(SCRIPTS / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([*pip, "-c", str(CONSTRAINTS), "-e", f"{ROOT}[dev]"], "pip could not install the dependencies.")
    # pip compiles what it installs, but not an editable project.
    run([str(SCRIPTS / "python"), "-m", "compileall", "-q", str(ROOT / "app")], "the source does not compile.")
    stamp.write_text(wanted, encoding="utf-8")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is what an older Python runs)
        sys.exit("bootstrap: MapChat needs Python 3.11 or later.")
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
    if os.name == "nt":
        sys.exit(subprocess.run([program, *sys.argv[2:]], check=False).returncode)
    os.execv(program, [program, *sys.argv[2:]])


if __name__ == "__main__":
    main()
