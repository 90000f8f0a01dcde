"""Times a frame in each style: `styles.py FOLDER`, where FOLDER has the layers that `run.py --layers` keeps."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from measures import VIEW_WIDTHS_M, frame, median_ms, ms_of, opened, viewport

from mapchat.project import style as styles
from mapchat.project.features import FeatureSet
from mapchat.render.renderer import Picture, Renderer


def report(path):
    snapshot = opened(path)
    (layer,) = snapshot.layers
    own, figure = layer.entry.style, next(column for column in layer.figures if not column.is_identifier)
    makers = {
        "One colour": lambda: own,
        "Categories": partial(styles.categorised, own, layer.columns["kind"]),
        "Natural breaks": partial(styles.graduated, own, figure, 5, "natural"),
        "Sized": partial(styles.proportional, own, figure),
        "Weighted heat": partial(styles.heat, own, figure),
    }
    print(f"\n| {len(layer.data):,} {path.stem}, ms | Styling | {' | '.join(VIEW_WIDTHS_M)} |\n|---|---|---|---|---|")
    for name, make in makers.items():
        styled = snapshot.with_layer(layer.changed(style=make()))
        frames = (median_ms(partial(frame, styled, viewport(view)), 7) for view in VIEW_WIDTHS_M)
        print(f"| {name} | {ms_of(make):.0f} | {' | '.join(f'{ms:.0f}' for ms in frames)} |")
    half = FeatureSet({layer.id: np.arange(0, len(layer.data), 2)})
    pictures = (Picture(snapshot, viewport(view), half, backdrop=False) for view in VIEW_WIDTHS_M)
    frames = (median_ms(lambda picture=picture: Renderer().frame(picture), 7) for picture in pictures)
    print(f"| Half of them an answer | | {' | '.join(f'{ms:.0f}' for ms in frames)} |")


if __name__ == "__main__":
    for name in ("points", "lines", "polygons"):
        report(Path(sys.argv[1], f"{name}.gpkg"))
