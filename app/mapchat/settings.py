"""Settings: the environment first, then `.env`, then the Settings dialog's file, then the defaults."""

import os
import plistlib
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import platformdirs
from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from mapchat.bundled import CHECKOUT
from mapchat.errors import DamagedFileError, InputError, StorageError
from mapchat.storage import Document, first_problem, read_document, set_aside, write_document

PREFIX = "MAP_CHAT_"
ProviderName = Literal["builtin", "openai", "anthropic", "ollama", "compatible"]
Units = Literal["metric", "imperial"]
_IMPERIAL_LOCALE = re.compile(r"[a-z]+(?:[_-][a-z]{4})?[_-](?:US|LR|MM)\b", re.IGNORECASE)
_SERVICE_VARIABLES = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_HOST")

_MOST_TURNS, _MOST_HOURS = 1000, 1_000_000


def system_units() -> Units:
    """The user's units, by the locale's variables or else by the regional settings of Windows or macOS."""
    if name := next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MEASUREMENT", "LANG"))), None):
        return _of_locale(name)
    with suppress(OSError, ValueError, RuntimeError):
        if sys.platform == "win32":
            import winreg

            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Control Panel\International") as key:
                return "imperial" if winreg.QueryValueEx(key, "iMeasure")[0] == "1" else "metric"
        if sys.platform == "darwin":
            file = Path.home() / "Library" / "Preferences" / ".GlobalPreferences.plist"
            return _of_apple_preferences(plistlib.loads(file.read_bytes()))
    return "metric"


def _of_locale(name: str) -> Units:
    return "imperial" if _IMPERIAL_LOCALE.match(name) else "metric"


def _of_apple_preferences(preferences: Mapping[str, object]) -> Units:
    """The choice of units is stored only once it has been changed from the region's."""
    if chosen := preferences.get("AppleMeasurementUnits"):
        return "imperial" if chosen == "Inches" else "metric"
    return _of_locale(str(preferences.get("AppleLocale", "")))


class Options(BaseModel):
    """One field for each MAP_CHAT_ variable that the Settings dialog can set too."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    max_turns: int = Field(20, ge=1, le=_MOST_TURNS)
    session_ttl_hours: float = Field(72, gt=0, le=_MOST_HOURS)
    max_features_in_extent: int = Field(200, ge=0, le=100_000)
    max_context_tokens: int = Field(6000, ge=100, le=2_000_000)
    max_local_features: int = Field(1_000_000, ge=0)
    debug_context: bool = False
    recall: bool = True
    units: Units = Field(default_factory=system_units)
    provider: ProviderName = "builtin"
    model: str = ""
    base_url: str = ""
    model_window: int = Field(0, ge=0, le=10_000_000)
    timeout_seconds: float = Field(120, gt=0, le=3600)
    layer_cache_gb: float = Field(5, ge=0, le=10_000)


@dataclass(frozen=True)
class Folders:
    data: Path
    config: Path
    cache: Path


class Settings(Options):
    folders: Folders
    locked: frozenset[str] = frozenset()  # options that the environment or `.env` overrides
    variables: dict[str, SecretStr] = Field(default_factory=dict)  # keys and service addresses
    services: dict[str, dict[str, str]] = Field(default_factory=dict)  # last model and address, by provider
    problem: str = ""  # why the dialog's file is not in force, as the user is told

    # The user's own limits may be longer than the defaults, so nothing is forgotten while they cannot be read.
    @property
    def kept_turns(self) -> int:
        return _MOST_TURNS if self.problem and "max_turns" not in self.locked else self.max_turns

    @property
    def kept_hours(self) -> float:
        return _MOST_HOURS if self.problem and "session_ttl_hours" not in self.locked else self.session_ttl_hours

    def variable(self, name: str) -> str:
        return self.variables[name].get_secret_value() if name in self.variables else ""


class SettingsFile(Document):
    FORMAT = "settings"

    options: dict[str, Any] = Field(default_factory=dict)
    services: dict[str, dict[str, str]] = Field(default_factory=dict)  # the last one set up comes last


def load_settings(*, forgiving: bool = False) -> Settings:
    """If `forgiving`, defaults stand in for what is wrong in the dialog's file, and `problem` says so."""
    variables = _variables()
    folders = _folders(variables.get(f"{PREFIX}DATA_DIR"))
    stored, error = _usable_part(folders) if forgiving else (_read_file(folders), None)
    overrides = {name: value for name in Options.model_fields if (value := variables.get(variable_of(name)))}
    provider = overrides.get("provider", stored.options.get("provider"))
    # A stored model and address belong to one provider, and are never applied to another.
    options = _validated(stored.options | stored.services.get(str(provider), {}) | overrides)
    secrets = (f"{PREFIX}API_KEY", *_SERVICE_VARIABLES)
    return Settings(
        **options.model_dump(),
        folders=folders,
        locked=frozenset(overrides),
        variables={name: SecretStr(variables[name]) for name in secrets if name in variables},
        services=stored.services,
        problem=_problem(error) if error else "",
    )


def save_settings(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    """Store the changes that nothing overrides, and return the settings now in force. A damaged file is set aside."""
    stored, error = _usable_part(settings.folders)
    if error and not isinstance(error, DamagedFileError):
        raise error
    options = stored.options | {name: value for name, value in changes.items() if name not in settings.locked}
    _validated(options)
    service = {name: options.pop(name) for name in ("model", "base_url") if name in options}
    services = dict(stored.services)
    provider = changes.get("provider", settings.provider)
    if service and provider != "builtin":
        services[provider] = services.pop(provider, {}) | service
    if error:
        try:
            set_aside(_file(settings.folders))
        except OSError as refusal:
            raise StorageError(f"Cannot rename {_file(settings.folders)}: {refusal.strerror}.") from refusal
    write_document(_file(settings.folders), SettingsFile(options=options, services=services))
    return load_settings()


def user_folders() -> Folders:
    """Found even if the settings cannot be used."""
    try:
        return _folders(_variables().get(f"{PREFIX}DATA_DIR"))
    except InputError:
        return _folders(os.environ.get(f"{PREFIX}DATA_DIR"))


def variable_of(option: str) -> str:
    return PREFIX + option.upper()


def _file(folders: Folders) -> Path:
    return folders.config / "settings.json"


def _read_file(folders: Folders) -> SettingsFile:
    try:
        return read_document(_file(folders), SettingsFile) or SettingsFile()
    except DamagedFileError as error:
        raise DamagedFileError(f"{error} Correct or delete {_file(folders)}.") from error


def _usable_part(folders: Folders) -> tuple[SettingsFile, StorageError | None]:
    """The file without its wrong values, or nothing of a file that cannot be read; and what is wrong."""
    try:
        stored = _read_file(folders)
        Options.model_validate(stored.options)
    except StorageError as error:
        return SettingsFile(), error
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        options = {name: value for name, value in stored.options.items() if name not in wrong}
        damage = DamagedFileError(f"settings.json has a wrong value, {first_problem(error)}. Correct {_file(folders)}.")
        return stored.model_copy(update={"options": options}), damage
    return stored, None


def _problem(error: StorageError) -> str:
    text = f"{error}\n\nMeanwhile the defaults stand in for what cannot be read, and no conversation is forgotten."
    if isinstance(error, DamagedFileError):
        text += " You can also choose the settings again in Chat › Settings; the old file is then kept in its folder."
    return text


def _validated(options: Mapping[str, Any]) -> Options:
    try:
        return Options.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"The setting {variable_of(str(problem['loc'][0]))} cannot be {problem['input']!r}. "
            f"{problem['msg']}. Correct it in the environment, .env or settings.json."
        ) from error


def _folders(data_dir: str | None) -> Folders:
    if data_dir:
        folder = Path(data_dir).expanduser().absolute()
        return Folders(folder, folder, folder)
    dirs = platformdirs.PlatformDirs("MapChat", appauthor=False)
    return Folders(dirs.user_data_path, dirs.user_config_path, dirs.user_cache_path)


def _variables() -> dict[str, str]:
    """The environment over `.env`. The working directory is not searched: downloaded data may put one there."""
    found: dict[str, str | None] = {}
    for folder in filter(None, (CHECKOUT, _folders(os.environ.get(f"{PREFIX}DATA_DIR")).config)):
        try:
            found |= dotenv_values(folder / ".env", encoding="utf-8-sig", interpolate=False)
        except (OSError, UnicodeError) as error:
            raise InputError(f"Cannot read {folder / '.env'}: {error}. Save it as UTF-8 text.") from error
    found |= {name: value for name, value in os.environ.items() if value}
    return {name: value.strip() for name, value in found.items() if value and value.strip()}
