"""Shows a message without Qt, for a window that cannot start and has no console to say why."""

import ctypes
import os
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

TITLE = "MapChat Cannot Start"
_WINDOWS_ERROR_ICON = 0x10


def has_display() -> bool:
    """Whether a window would be seen."""
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return not platform.startswith(("offscreen", "minimal"))
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def has_console() -> bool:
    """Whether standard error is read, by a person at a terminal or by a program through a pipe."""
    if sys.stderr is None:
        return False
    try:
        is_piped = stat.S_ISFIFO(os.fstat(sys.stderr.fileno()).st_mode)
    except (OSError, ValueError):
        return False
    # Some desktops pipe what they launch into a log, and they launch mapchat-window.
    return not Path(sys.argv[0]).stem.endswith("-window") if is_piped else sys.stderr.isatty()


def show(message: str) -> None:
    """Shows the message in the system's own box, if it has one, and returns once that is closed."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, message, TITLE, _WINDOWS_ERROR_ICON)
        return
    script = "on run argv\ndisplay alert (item 1 of argv) message (item 2 of argv) as critical\nend run"
    commands = (
        ["osascript", "-e", script, TITLE, message],
        ["zenity", "--error", "--no-markup", f"--title={TITLE}", f"--text={message}"],
        ["kdialog", "--title", TITLE, "--error", message],
        ["xmessage", "-center", f"{TITLE}\n\n{message}"],
        ["notify-send", "--urgency=critical", TITLE, message],
    )
    if command := next((command for command in commands if shutil.which(command[0])), None):
        with suppress(OSError, ValueError):
            subprocess.run(command, check=False)
