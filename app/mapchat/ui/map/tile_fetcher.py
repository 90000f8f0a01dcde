"""Fetches and caches the tiles of a basemap."""

import time
from collections import OrderedDict
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, QUrl, Signal
from PySide6.QtGui import QImage
from PySide6.QtNetwork import QNetworkAccessManager, QNetworkDiskCache, QNetworkReply, QNetworkRequest

from mapchat import __version__

USER_AGENT = f"MapChat/{__version__} (desktop GIS)"
CACHE_BYTES = 200 * 1024**2
_TILES_IN_MEMORY = 300
_MAX_TILE_BYTES = 4 * 1024**2
_TIMEOUT_MS = 15_000
_RETRY_AFTER_S = 30
_ASK_AGAIN_AFTER_S = 600
_LONGEST_PAUSE_S = 24 * 3600
_NO_SUCH_TILE = (400, 403, 404, 410, 422)  # a storage bucket answers 403 for a file that it lacks
_Error = QNetworkReply.NetworkError


class TileFetcher(QObject):
    """Qt's disk cache bounds its size, honours expiry and revalidates. No failed request is soon repeated."""

    changed = Signal()  # a tile has come or is known to be lacking, or a pause is over
    refused = Signal(str)  # what the server does, and the remedy. Being offline or down is not reported.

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
        self._failed: dict[str, float] = {}  # each until a time
        self._lacking: dict[str, float] = {}
        self._paused_host = ""
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self.changed)

    def lacks(self, address: str) -> bool:
        """Whether the server has answered with something other than a picture."""
        return address in self._lacking

    def forget_failures(self) -> None:
        self._failed, self._lacking = {}, {}

    def want(self, addresses: list[str]) -> None:
        """Requests for any other tiles are dropped."""
        for address in self._pending.keys() - set(addresses):
            self._pending.pop(address).abort()
        self._failed, self._lacking = _unexpired(self._failed), _unexpired(self._lacking)
        for address in addresses:
            if address in self.images:
                self.images.move_to_end(address)
            elif address not in self._pending and address not in self._failed and not self._is_paused(address):
                request = QNetworkRequest(QUrl(address))
                request.setHeader(QNetworkRequest.KnownHeaders.UserAgentHeader, USER_AGENT)
                request.setTransferTimeout(_TIMEOUT_MS)
                self._pending[address] = self._network.get(request)
                self._pending[address].downloadProgress.connect(self._limit_size)

    def _is_paused(self, address: str) -> bool:
        return self._pause.isActive() and QUrl(address).host() == self._paused_host

    def _limit_size(self, received: int) -> None:
        if received > _MAX_TILE_BYTES and isinstance(reply := self.sender(), QNetworkReply):
            reply.abort()

    def _finished(self, reply: QNetworkReply) -> None:
        reply.deleteLater()
        address = next((address for address, pending in self._pending.items() if pending is reply), None)
        if address is None:
            return
        del self._pending[address]
        image = QImage.fromData(reply.readAll()) if reply.error() == _Error.NoError else QImage()
        if image.isNull():
            self._note_failure(address, reply)
            return
        self.images[address] = image
        while len(self.images) > _TILES_IN_MEMORY:
            self.images.popitem(last=False)
        self.changed.emit()

    def _note_failure(self, address: str, reply: QNetworkReply) -> None:
        status = reply.attribute(QNetworkRequest.Attribute.HttpStatusCodeAttribute)
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            self._paused_host = QUrl(address).host()
            self._pause.start(round(_wait_s(reply) * 1000))
            self.want([])  # those that are queued would still go out
            self.refused.emit("is limiting requests (429). MapChat waits as long as it asks, and then goes on.")
            return
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            self.refused.emit(f"refuses tiles ({status}). Check the key in its address, and its terms of use.")
        elif reply.error() == _Error.SslHandshakeFailedError:
            self.refused.emit("has a certificate that this computer does not trust. Check the address, and any proxy.")
        if status in _NO_SUCH_TILE or reply.error() == _Error.NoError:
            self._lacking[address] = time.monotonic() + _ASK_AGAIN_AFTER_S
            self.changed.emit()
        else:
            self._failed[address] = time.monotonic() + _RETRY_AFTER_S


def _unexpired(until: dict[str, float]) -> dict[str, float]:
    now = time.monotonic()
    return {address: end for address, end in until.items() if end > now}


def _wait_s(reply: QNetworkReply) -> float:
    """Retry-After is a number of seconds or a date."""
    text = bytes(reply.rawHeader("Retry-After").data()).decode("latin-1").strip()
    try:
        seconds = int(text) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        seconds = _RETRY_AFTER_S
    return min(max(seconds, 1), _LONGEST_PAUSE_S)
