"""Fetches and caches the tiles of a basemap."""

import time
from collections import OrderedDict
from pathlib import Path

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QImage
from PySide6.QtNetwork import QNetworkAccessManager, QNetworkDiskCache, QNetworkReply, QNetworkRequest

from mapchat import __version__

USER_AGENT = f"MapChat/{__version__} (desktop GIS)"
CACHE_BYTES = 200 * 1024**2
_TILES_IN_MEMORY = 300
_MAX_TILE_BYTES = 4 * 1024**2
_TIMEOUT_MS = 15_000
_RETRY_AFTER_S = 30


class TileFetcher(QObject):
    """Qt's disk cache bounds its size, honours expiry and revalidates. A failure is silent and not soon repeated."""

    arrived = Signal()

    def __init__(self, parent: QObject, cache_dir: Path) -> None:
        super().__init__(parent)
        self._network = QNetworkAccessManager(self)
        cache = QNetworkDiskCache(self._network)
        cache.setCacheDirectory(str(cache_dir))
        cache.setMaximumCacheSize(CACHE_BYTES)
        self._network.setCache(cache)
        self._network.finished.connect(self._finished)
        self.images: OrderedDict[str, QImage] = OrderedDict()
        self._pending: dict[str, QNetworkReply] = {}
        self._failed: dict[str, float] = {}

    def want(self, addresses: list[str]) -> None:
        """Requests for any other tiles are dropped."""
        for address in self._pending.keys() - set(addresses):
            self._pending.pop(address).abort()
        self._failed = {address: at for address, at in self._failed.items() if time.monotonic() - at < _RETRY_AFTER_S}
        for address in addresses:
            if address in self.images:
                self.images.move_to_end(address)
            elif address not in self._pending and address not in self._failed:
                request = QNetworkRequest(QUrl(address))
                request.setHeader(QNetworkRequest.KnownHeaders.UserAgentHeader, USER_AGENT)
                request.setTransferTimeout(_TIMEOUT_MS)
                self._pending[address] = self._network.get(request)
                self._pending[address].downloadProgress.connect(self._limit_size)

    def _limit_size(self, received: int) -> None:
        if received > _MAX_TILE_BYTES and isinstance(reply := self.sender(), QNetworkReply):
            reply.abort()

    def _finished(self, reply: QNetworkReply) -> None:
        reply.deleteLater()
        address = next((address for address, pending in self._pending.items() if pending is reply), None)
        if address is None:
            return
        del self._pending[address]
        image = QImage.fromData(reply.readAll()) if reply.error() == QNetworkReply.NetworkError.NoError else QImage()
        if image.isNull():
            self._failed[address] = time.monotonic()
            return
        self.images[address] = image
        while len(self.images) > _TILES_IN_MEMORY:
            self.images.popitem(last=False)
        self.arrived.emit()
