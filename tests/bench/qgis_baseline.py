"""QGIS's side of run.py: `qgis_baseline.py LAYER_FILE`, in a Python that has QGIS.

Frames and counts use an indexed in-memory layer, which is QGIS's faster case. An open draws the region from the file.
"""

import sys
from pathlib import Path

from measures import CENTER, VIEW_WIDTHS_M, serve
from qgis import core
from qgis.PyQt.QtCore import QSize

LONLAT = "EPSG:4326"
MERCATOR = "EPSG:3857"


def transform(source: str, target: str) -> core.QgsCoordinateTransform:
    crs = core.QgsCoordinateReferenceSystem
    return core.QgsCoordinateTransform(crs(source), crs(target), core.QgsProject.instance())


def view(name: str) -> core.QgsRectangle:
    center, width_m = transform(LONLAT, MERCATOR).transform(core.QgsPointXY(*CENTER)), VIEW_WIDTHS_M[name]
    return core.QgsRectangle.fromCenterAndSize(center, width_m, width_m * 1000 / 1600)


def frame(layer: core.QgsVectorLayer, extent: core.QgsRectangle):
    settings = core.QgsMapSettings()
    settings.setLayers([layer])
    settings.setDestinationCrs(core.QgsCoordinateReferenceSystem(MERCATOR))
    settings.setOutputSize(QSize(1600, 1000))
    settings.setExtent(extent)
    job = core.QgsMapRendererParallelJob(settings)
    job.start()
    job.waitForFinished()
    return job.renderedImage()


def count(layer: core.QgsVectorLayer, box: core.QgsRectangle) -> int:
    """As a plugin would: a loop in Python over the features."""
    request = core.QgsFeatureRequest(box).setFlags(core.QgsFeatureRequest.ExactIntersect).setNoAttributes()
    return sum(1 for _ in layer.getFeatures(request))


def select(layer: core.QgsVectorLayer, box: core.QgsRectangle) -> int:
    """As the selection tool does, with the loop in C++."""
    layer.selectByRect(box)
    return layer.selectedFeatureCount()


def open_layer(path: Path) -> core.QgsVectorLayer:
    return core.QgsVectorLayer(str(path), path.stem, "ogr")


def main() -> None:
    path, application = Path(sys.argv[1]), core.QgsApplication([], False)
    application.initQgis()
    layer = open_layer(path).materialize(core.QgsFeatureRequest())
    layer.dataProvider().createSpatialIndex()
    extents = {name: view(name) for name in VIEW_WIDTHS_M}
    boxes = {name: transform(MERCATOR, LONLAT).transformBoundingBox(extent) for name, extent in extents.items()}
    serve(
        version=lambda: core.Qgis.QGIS_VERSION.partition("-")[0],
        open=lambda: frame(open_layer(path), extents["region"]).width(),
        frame=lambda name: frame(layer, extents[name]).width(),
        save=lambda name, folder: frame(layer, extents[name]).save(f"{folder}/qgis_{path.stem}_{name}.png"),
        count=lambda name: count(layer, boxes[name]),
        select=lambda name: select(layer, boxes[name]),
        unselect=layer.removeSelection,
    )


if __name__ == "__main__":
    main()
