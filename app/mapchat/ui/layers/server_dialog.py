"""Layer › Add from Server: browse what a server has, and pick from it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QDialogButtonBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from mapchat.errors import InputError, MapChatError, SignInError
from mapchat.geo.text import counted, one_line
from mapchat.services.addresses import server_of
from mapchat.services.credentials import hold_secrets
from mapchat.services.offers import Offer
from mapchat.ui import theme
from mapchat.ui.dialog import Dialog
from mapchat.ui.workers import Worker

_OFFER = Qt.ItemDataRole.UserRole
_KINDS = (
    "An ArcGIS server, service or layer, an OGC API Features server or collection, a file's URL, "
    "or a PostGIS database as postgresql://USER@HOST:PORT/DATABASE."
)


class _TokenDialog(Dialog):
    def __init__(self, parent: QWidget, title: str, accept: str) -> None:
        super().__init__(parent, title, accept)
        self.token, self.remember = QLineEdit(), QCheckBox("&Keep it in the system keyring")
        self.token.setEchoMode(QLineEdit.EchoMode.Password)
        self.remember.setChecked(True)

    def add_token_rows(self, form: QFormLayout) -> None:
        form.addRow("Token or &password", self.token)
        form.addRow("", self.remember)


class SignInDialog(_TokenDialog):
    """Asks for the token or password of a layer that is in the project already."""

    def __init__(self, parent: QWidget, address: str) -> None:
        super().__init__(parent, "Sign In", "Sign In")
        self._address, form = address, QFormLayout()
        self.add_token_rows(form)
        self.body.addWidget(theme.plain_label(f"This goes to {server_of(address)} alone, and never into the project."))
        self.body.addLayout(form)
        self.setMinimumWidth(460)

    def apply(self) -> None:
        if not self.token.text().strip():
            raise InputError("Type the token or the password.")
        hold_secrets(self._address, self.token.text().strip())


class ServerDialog(_TokenDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, "Add from Server", "Add")
        self.address = QLineEdit()
        self.address.setPlaceholderText("https://example.org/arcgis/rest/services")
        self.address.setAccessibleName("Address")
        self.token.setPlaceholderText("Only if the server needs one")
        self.connect_button = QPushButton("C&onnect")
        self.list = QTreeWidget()
        self.list.setAccessibleName("What the server has")
        self.list.setHeaderLabels(["Name", "Holds"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.state = theme.plain_label(name="muted")
        self.worker = Worker(self, "server")
        self._server = ""  # the last that was connected to
        self._arrange()
        self.connect_button.clicked.connect(self.browse)
        self.address.textChanged.connect(self._clear)
        self.address.textEdited.connect(self._drop_token_of_another_server)
        self.list.itemExpanded.connect(self._open_folder)
        self.list.itemDoubleClicked.connect(self._add_at_once)
        self.list.itemSelectionChanged.connect(self._offer_next_step)

    def _arrange(self) -> None:
        line, form = QHBoxLayout(), QFormLayout()
        line.addWidget(self.address, 1)
        line.addWidget(self.connect_button)
        form.addRow("Address", line)
        self.add_token_rows(form)
        self.body.addWidget(theme.plain_label(_KINDS))
        self.body.addLayout(form)
        self.body.addWidget(self.list, 1)
        self.body.addWidget(self.state)
        self.resize(680, 500)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._offer_next_step()

    @property
    def chosen(self) -> list[str]:
        """Addresses with no secret in them."""
        offers: list[Offer] = [item.data(0, _OFFER) for item in self.list.selectedItems()]
        return [offer.address for offer in offers if not offer.is_folder]

    def browse(self) -> None:
        self._clear()
        text = self.address.text().strip()
        try:
            address = hold_secrets(text if "://" in text else f"https://{text}", self.token.text().strip())
        except MapChatError as error:
            self.show_problem(str(error))
            return
        self.address.setText(address)
        self._server = server_of(address)
        self._list(address, self.list.invisibleRootItem())

    def apply(self) -> None:
        if not self.chosen:
            raise InputError("Connect, and pick one or more layers from the list.")
        hold_secrets(self.chosen[0], self.token.text().strip())  # a list may be open to all, and its layers not

    def _drop_token_of_another_server(self, text: str) -> None:
        if self._server and not f"{text.strip()}/".startswith(f"{self._server}/"):
            self._server = ""
            self.token.clear()

    def _clear(self) -> None:
        self.worker.cancel()
        self.list.clear()
        self.state.clear()
        self.show_problem("")
        self.connect_button.setText("C&onnect")

    def _list(self, address: str, parent: QTreeWidgetItem) -> None:
        self.state.setText("Connecting…")
        self.show_problem("")
        self.worker.submit(partial(_browse, address), partial(self._show, parent), partial(self._refuse, parent))

    def _open_folder(self, item: QTreeWidgetItem) -> None:
        if not item.childCount():
            self._list(item.data(0, _OFFER).address, item)

    def _show(self, parent: QTreeWidgetItem, offers: list[Offer]) -> None:
        if parent.childCount():  # the folder was opened twice
            return
        items = [QTreeWidgetItem(parent, [one_line(offer.name), one_line(offer.kind)]) for offer in offers]
        for item, offer in zip(items, offers, strict=True):
            item.setData(0, _OFFER, offer)
            item.setToolTip(0, theme.tooltip(offer.address))
            if offer.is_folder:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        layers = sum(not offer.is_folder for offer in offers)
        found = f"{counted(layers, 'layer')} found." if layers else "Open a folder or a service to see its layers."
        self.state.setText(found if offers else "There is no layer there.")
        if len(items) == 1:
            self.list.setCurrentItem(items[0])
        self.list.setFocus()

    def _refuse(self, parent: QTreeWidgetItem, error: MapChatError) -> None:
        self.state.clear()
        self.show_problem(error.cause if isinstance(error, SignInError) else str(error))
        if parent.data(0, _OFFER):
            parent.setExpanded(False)
        else:
            self.connect_button.setText("&Retry")
        if isinstance(error, SignInError):
            self.token.setFocus()

    def _add_at_once(self) -> None:
        if self.chosen:
            self.accept()

    def _offer_next_step(self) -> None:
        """Enter connects until a layer is picked, and then adds it."""
        add = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        add.setEnabled(bool(self.chosen))
        (add if self.chosen else self.connect_button).setDefault(True)


def _browse(address: str) -> list[Offer]:
    from mapchat.services.fetching import browse  # brings in an HTTP client

    return browse(address)
