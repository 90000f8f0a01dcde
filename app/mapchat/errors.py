"""Failures that MapChat expects. Each message names the cause and, where there is one, the remedy."""


class MapChatError(Exception):
    """The base of every failure that is shown to the user as it stands."""


class InputError(MapChatError):
    """An argument, a question or a setting that cannot be used."""


class SourceError(MapChatError):
    """A data file that cannot be read."""


class MissingCrsError(SourceError):
    """A data file that declares no coordinate system and is not in degrees."""


class TableLayoutError(SourceError):
    """A table whose positions or layout cannot be worked out without help."""


class ServerError(SourceError):
    """A server that did not give the whole of a layer. Trying again may help."""


class UnreachableError(ServerError):
    """A server that cannot be reached, or a connection that was lost."""


class RemediableError(SourceError):
    """A failure whose remedy the window offers as a button, so that it shows only the `cause`."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class SignInError(RemediableError):
    """A server that wants a token or a password, or another one."""


class TooLargeError(RemediableError):
    """A layer on a server with too many features to fetch, of which an area could be."""


class StorageError(MapChatError):
    """A file that cannot be read from or written to disk."""


class DamagedFileError(StorageError):
    """One of our own files whose content is not valid."""


class NewerFormatError(StorageError):
    """One of our own files, written by a later release."""


class QueryError(MapChatError):
    """A query that cannot run as written."""

    line = 0  # of the plan's text, if the message names one


class MissingDataError(QueryError):
    """A query that needs a layer, a field or a value that the map lacks."""


class TooManyRowsError(MissingDataError):
    """Work that needs more of a server's rows than can be brought here."""


class ProviderError(MapChatError):
    """A model service that gave no complete reply."""


class CancelledError(MapChatError):
    """Work that the user stopped, or that newer work replaced."""

    def __init__(self) -> None:
        super().__init__("Stopped.")
