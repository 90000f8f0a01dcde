"""The Settings dialog: the units, the provider and its model, and the limits on memory, context and the cache."""

from functools import partial
from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QGroupBox,
    QHBoxLayout,
    QLayout,
    QLineEdit,
    QPushButton,
    QSpinBox,
    QWidget,
)

from mapchat.assistant.model import try_connection
from mapchat.errors import MapChatError
from mapchat.formats.cache.folder import CacheFolder
from mapchat.providers.connection import list_models
from mapchat.providers.destination import confirmed_destination, destination
from mapchat.providers.endpoint import SERVICES, Endpoint, endpoint_of, store_key, with_key
from mapchat.settings import Options, Settings, variable_of
from mapchat.ui import theme
from mapchat.ui.chat.cache_row import CacheRow
from mapchat.ui.dialog import Dialog
from mapchat.ui.workers import Worker
from mapchat.workspace.workspace import Workspace

_UNITS = {"metric": "Metric: metres and kilometres", "imperial": "Imperial: feet and miles"}
_MEMORY_LIMITS = {"max_turns": "&Turns remembered", "session_ttl_hours": "Forget after idle &hours"}
_CACHE_LIMITS = {"layer_cache_gb": "Most to keep, in &GB"}
_MODEL_LIMITS = {
    "max_features_in_extent": "&Features in the context",
    "max_context_tokens": "Tokens for the &context",
    "model_window": "Model's &window in tokens",
    "timeout_seconds": "&Seconds to wait",
}


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Settings")
        self._workspace = workspace
        self.settings = settings = workspace.settings
        self.worker, self._locator = Worker(self, "settings"), Worker(self, "locate")
        self.provider, self.model, self.units = QComboBox(), QComboBox(), QComboBox()
        self.address, self.key = QLineEdit(), QLineEdit()
        self.list_button, self.test_button, self.forget_button = (
            QPushButton("&List Models"),
            QPushButton("T&est"),
            QPushButton("Forget Key"),
        )
        self.where, self.outcome = theme.plain_label(name="muted"), theme.plain_label()
        self.recall = QCheckBox("Keep &notes on a saved project's ended conversations")
        self.limits = {
            name: _spin_box(name, getattr(settings, name)) for name in _MEMORY_LIMITS | _MODEL_LIMITS | _CACHE_LIMITS
        }
        self.limits["layer_cache_gb"].setSpecialValueText("Nothing")
        self.cache = CacheRow(self, CacheFolder.of(settings))
        self.limits["model_window"].setSpecialValueText("Ask the server")
        self.service = QGroupBox("Language model")
        for name, service in SERVICES.items():
            self.provider.addItem(service.title, name)
        self.provider.setCurrentIndex(self.provider.findData(settings.provider))
        for name, title in _UNITS.items():
            self.units.addItem(title, name)
        self.units.setCurrentIndex(self.units.findData(settings.units))
        self.model.setEditable(True)
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self.key.setPlaceholderText("Leave empty to keep the stored key")
        self.recall.setChecked(settings.recall)
        self._arrange()
        self._show_provider()
        self.provider.currentIndexChanged.connect(self._show_provider)
        self.address.textChanged.connect(self._show_destination)
        self.model.editTextChanged.connect(self._show_destination)
        # Not while typing: half an address is some other server's.
        for field in filter(None, (self.address, self.model.lineEdit())):
            field.editingFinished.connect(self._confirm_destination)
        self.model.activated.connect(self._confirm_destination)
        self.list_button.clicked.connect(self._list_models)
        self.test_button.clicked.connect(self._test)
        self.forget_button.clicked.connect(self._forget_key)

    def _arrange(self) -> None:
        answers, service, memory, cache = QFormLayout(), QFormLayout(), QFormLayout(), QFormLayout()
        self._add_row(answers, "provider", "&Provider", self.provider)
        answers.addRow(self.where)
        self._add_row(answers, "units", "&Units", self.units)
        self._add_row(service, "base_url", "&Address", self.address)
        self._add_row(service, "", "API &key", self.key)
        self._add_row(service, "model", "&Model", self.model)
        buttons = QHBoxLayout()
        for button in (self.list_button, self.test_button, self.forget_button):
            button.setAutoDefault(False)
            buttons.addWidget(button)
        service.addRow("", buttons)
        service.addRow("", self.outcome)
        for form, labels in ((service, _MODEL_LIMITS), (memory, _MEMORY_LIMITS), (cache, _CACHE_LIMITS)):
            for name, label in labels.items():
                self._add_row(form, name, label, self.limits[name])
        self._add_row(memory, "recall", "Recall", self.recall)
        cache.addRow("Kept now", self.cache)
        for group, form in (
            (QGroupBox("Answers"), answers),
            (self.service, service),
            (QGroupBox("Memory"), memory),
            (QGroupBox("Cache of large files"), cache),
        ):
            group.setLayout(form)
            self.body.addWidget(group)
        self.body.addStrut(560)
        if frame := self.layout():
            frame.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)  # it shrinks when the model's group goes

    def _add_row(self, form: QFormLayout, option: str, label: str, widget: QWidget) -> None:
        locked = option in self.settings.locked
        form.addRow(f"{label} (locked)" if locked else label, widget)
        widget.setEnabled(not locked)
        widget.setToolTip(f"Set by {variable_of(option)} in the environment or .env" if locked else "")

    def _show_provider(self) -> None:
        name, locked = self.provider.currentData(), self.settings.locked
        stored = self.settings.services.get(name, {})
        self.worker.cancel()
        self.model.clear()
        self.model.setEditText(
            self.settings.model if "model" in locked else stored.get("model") or SERVICES[name].model
        )
        self.address.setText(self.settings.base_url if "base_url" in locked else stored.get("base_url", ""))
        self.address.setPlaceholderText(SERVICES[name].address or "http://127.0.0.1:8080/v1")
        self.key.clear()
        self.outcome.clear()
        self.service.setVisible(name != "builtin")
        self._show_destination()
        self._confirm_destination()

    def _changes(self) -> dict[str, Any]:
        service = {
            "provider": self.provider.currentData(),
            "model": self.model.currentText().strip(),
            "base_url": self.address.text().strip(),
        }
        limits = {name: box.value() for name, box in self.limits.items()}
        # Units that were never chosen go on following the locale.
        units = {} if self.units.currentData() == self.settings.units else {"units": self.units.currentData()}
        return service | {"recall": self.recall.isChecked()} | limits | units

    def _edited(self) -> Settings:
        return self.settings.model_copy(update=self._changes())

    def _show_destination(self) -> None:
        self._locator.cancel()
        self.where.setText(destination(self._edited()).text)

    def _confirm_destination(self) -> None:
        if destination(settings := self._edited()).is_open:
            self._locator.replace(
                partial(confirmed_destination, settings), lambda found: self.where.setText(found.text)
            )

    def _keyed_endpoint(self) -> "partial[Endpoint]":
        """A function that gives the edited endpoint with its key. Call it on the worker: a keyring can be slow."""
        return partial(_keyed, self._edited(), self.key.text().strip())

    def _list_models(self) -> None:
        endpoint = self._keyed_endpoint()
        self.outcome.setText("Asking the server…")
        self.worker.submit(lambda: list_models(endpoint()), self._show_models, self._show_failure)

    def _show_models(self, models: list[str]) -> None:
        chosen = self.model.currentText()
        self.model.clear()
        self.model.addItems(models)
        self.model.setEditText(chosen or next(iter(models), ""))
        self.outcome.setText(f"Models on the server: {len(models)}.")
        self._confirm_destination()

    def _test(self) -> None:
        endpoint = self._keyed_endpoint()
        self.outcome.setText("Asking the model for one word…")
        self.worker.submit(lambda: try_connection(endpoint()), self.outcome.setText, self._show_failure)

    def _forget_key(self) -> None:
        settings = self._edited()
        self.worker.submit(
            lambda: store_key(endpoint_of(settings), ""),
            lambda _: self.outcome.setText("No key is stored for this address."),
            self._show_failure,
        )

    def _show_failure(self, error: MapChatError) -> None:
        self.outcome.setText(str(error))

    def accept(self) -> None:
        """The dialog stays open until the settings are stored, since that can fail."""
        close = self.while_open(super().accept)
        self._workspace.change_settings(self._changes(), close, self.report, key=self.key.text().strip())


def _keyed(settings: Settings, typed: str) -> Endpoint:
    return with_key(endpoint_of(settings), settings, typed)


class _FractionBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        """72, and not 72.00."""
        return super().textFromValue(value).rstrip("0").rstrip(self.locale().decimalPoint())


def _spin_box(option: str, value: float) -> QSpinBox | QDoubleSpinBox:
    """Within the bounds that the option itself declares."""
    bounds = {
        name: getattr(rule, name)
        for rule in Options.model_fields[option].metadata
        for name in ("ge", "gt", "le")
        if hasattr(rule, name)
    }
    box = _FractionBox() if Options.model_fields[option].annotation is float else QSpinBox()
    box.setRange(bounds.get("ge", 0.01), bounds["le"])
    box.setValue(value)  # type: ignore[arg-type]
    return box
