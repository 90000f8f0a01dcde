"""Colour ramps, each from its lowest value to its highest. resources/CREDITS.md gives their sources."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mapchat.errors import InputError

# The one-hue ramps leave out their near-white step, which would vanish on the backdrop.
SEQUENTIAL = {
    "viridis": ("#FDE725", "#7AD151", "#22A884", "#2A788E", "#414487", "#440154"),
    "blues": ("#DEEBF7", "#C6DBEF", "#9ECAE1", "#6BAED6", "#4292C6", "#2171B5", "#08519C", "#08306B"),
    "greens": ("#E5F5E0", "#C7E9C0", "#A1D99B", "#74C476", "#41AB5D", "#238B45", "#006D2C", "#00441B"),
    "reds": ("#FEE0D2", "#FCBBA1", "#FC9272", "#FB6A4A", "#EF3B2C", "#CB181D", "#A50F15", "#67000D"),
    "oranges": ("#FEE6CE", "#FDD0A2", "#FDAE6B", "#FD8D3C", "#F16913", "#D94801", "#A63603", "#7F2704"),
    "purples": ("#EFEDF5", "#DADAEB", "#BCBDDC", "#9E9AC8", "#807DBA", "#6A51A3", "#54278F", "#3F007D"),
    "greys": ("#F0F0F0", "#D9D9D9", "#BDBDBD", "#969696", "#737373", "#525252", "#252525"),
    "yellow-red": ("#FFEDA0", "#FED976", "#FEB24C", "#FD8D3C", "#FC4E2A", "#E31A1C", "#BD0026", "#800026"),
    "yellow-blue": ("#EDF8B1", "#C7E9B4", "#7FCDBB", "#41B6C4", "#1D91C0", "#225EA8", "#253494"),
}
DIVERGING = {
    "red-blue": ("#B2182B", "#EF8A62", "#FDDBC7", "#F7F7F7", "#D1E5F0", "#67A9CF", "#2166AC"),
    "brown-teal": ("#8C510A", "#D8B365", "#F6E8C3", "#F5F5F5", "#C7EAE5", "#5AB4AC", "#01665E"),
    "orange-purple": ("#B35806", "#F1A340", "#FEE0B6", "#F7F7F7", "#D8DAEB", "#998EC3", "#542788"),
    "purple-green": ("#762A83", "#AF8DC3", "#E7D4E8", "#F7F7F7", "#D9F0D3", "#7FBF7B", "#1B7837"),
}
RAMPS: dict[str, tuple[str, ...]] = {**SEQUENTIAL, **DIVERGING}


def ramp_channels(name: str, shares: ArrayLike, *, reverse: bool = False) -> NDArray[np.uint8]:
    """A row of red, green and blue for each share of the way along. Raises InputError for an unknown ramp."""
    if name not in RAMPS:
        raise InputError(f"There is no colour ramp called {name!r}. The ramps are: {', '.join(RAMPS)}.")
    stops = np.array([list(bytes.fromhex(color[1:])) for color in RAMPS[name]])[:: -1 if reverse else 1]
    along = np.linspace(0, 1, len(stops))
    return np.round([np.interp(np.asarray(shares, float), along, channel) for channel in stops.T]).T.astype(np.uint8)


def ramp_colors(name: str, shares: ArrayLike, *, reverse: bool = False) -> list[str]:
    """As `ramp_channels`, in the form #rrggbb."""
    return ["#" + row.tobytes().hex() for row in ramp_channels(name, shares, reverse=reverse)]
