"""What a server has at an address, in terms that every kind of server shares."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mapchat.errors import TooLargeError
from mapchat.geo.view import View
from mapchat.settings import variable_of

_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME_BYTES = 150


@dataclass(frozen=True)
class Offer:
    """An entry in a server's list."""

    name: str
    address: str
    kind: str  # for a person, such as "Points" or "Folder"
    is_folder: bool = False  # its address has a list of its own
    is_extra: bool = False  # fetched only if it is picked, and not with all that the address has


@dataclass(frozen=True)
class Order:
    """What to fetch of a layer, and where to put it."""

    folder: Path
    area: View | None
    limit: int  # of features

    def check_size(self, name: str, count: int, *, exact: bool = True) -> None:
        if count > self.limit:
            size = f"{count:,} features" if exact else f"over {self.limit:,} features"
            raise TooLargeError(
                f"{name} has {size}{' in that area' * bool(self.area)}, and {variable_of('max_local_features')} "
                f"allows {self.limit:,}.",
                f"Fetch {'a smaller' if self.area else 'one'} area with --bbox or with ?bbox=W,S,E,N in the address, "
                "or raise the setting.",
            )


@dataclass(frozen=True)
class Fetched:
    file: Path  # in the order's folder
    name: str = ""  # the layer's own; empty for a file, whose layers are named as any file's are
    on_server: bool = False  # a table that is too large to copy, so that the file was not written


Fetch = Callable[[Order], Fetched]
Found = list[Offer] | Fetch  # a list to choose from, or the way to fetch the one layer or file that is there


def file_name(name: str) -> str:
    """A server's name for something, made safe as that of a file on any system. Its end is kept."""
    safe = _UNSAFE.sub("_", name).encode(errors="replace")[-_LONGEST_NAME_BYTES:].decode(errors="ignore").strip(". ")
    return f"_{safe}" if not safe or _DEVICE.match(safe) else safe
