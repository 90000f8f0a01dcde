"""A rotating log of unexpected errors, with no key in it."""

import logging
import os
import re
import sys
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from mapchat import __version__
from mapchat.settings import user_folders
from mapchat.storage import make_private_folder, scratch_folder

MAX_LOG_BYTES = 500_000
_KEY_LIKE = re.compile(r"\bsk-[\w-]{8,}|(?i:bearer\s+|api[-_]?key\W{1,5})[\w.~+/=-]{8,}")
_keys: set[str] = set()


def keep_secret(key: str) -> None:
    """Have `without_keys` remove this key wherever it turns up."""
    if len(key) >= 6:
        _keys.add(key)


def without_keys(text: str) -> str:
    for key in (*_keys, *(value for name, value in os.environ.items() if name.endswith("API_KEY") and len(value) >= 6)):
        text = text.replace(key, "[key]")
    return _KEY_LIKE.sub("[key]", text)


def record(error: BaseException) -> str:
    """Log the error, and return what to tell the user."""
    message = without_keys(f"An unexpected error occurred: {type(error).__name__}: {str(error)[:300]}.")
    details = without_keys("".join(traceback.format_exception(error)))
    if scratch_folder():
        print(details, file=sys.stderr)
        return f"{message} The details are on standard error; please include them if you report it."
    with suppress(OSError):
        path = user_folders().data / "logs" / "mapchat.log"
        make_private_folder(path.parent)
        handler = RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=2, encoding="utf-8", errors="replace")
        handler.setFormatter(logging.Formatter(f"%(asctime)s MapChat {__version__}\n%(message)s"))
        handler.emit(logging.makeLogRecord({"msg": details}))
        handler.close()
        return f"{message} The details are in {path}; please include them if you report it."
    return message
