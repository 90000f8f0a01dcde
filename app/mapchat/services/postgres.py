"""Read-only transactions with a PostgreSQL server, which a cancel stops on the server too."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import psycopg
from psycopg.conninfo import make_conninfo

from mapchat.crash_log import without_keys
from mapchat.errors import CancelledError, ServerError, SignInError, SourceError, UnreachableError
from mapchat.geo.text import one_line
from mapchat.progress import checkpoint, interruptible
from mapchat.services import credentials
from mapchat.services.addresses import server_of

Session = psycopg.Connection[tuple[Any, ...]]

STATEMENT_TIMEOUT_S = 120
_POLL_S = 0.02
_SHUTDOWNS = ("57P01", "57P02")  # as a parallel worker reports them
_CANCEL_TIMEOUT_S = 5
_OPTIONS = {
    "application_name": "MapChat",
    "client_encoding": "UTF8",
    "connect_timeout": "15",
    # So that a network that has gone is noticed within half a minute.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
# Floats keep every digit, and a table with no key comes in the same order each time. Compiling one of our long
# statements to machine code would take longer than running it. Their conditions cost more than the planner thinks, and
# pass fewer rows, so it is made readier to use its parallel workers.
_SETTINGS = {
    "extra_float_digits": "3",
    "synchronize_seqscans": "off",
    "jit": "off",
    "parallel_tuple_cost": "0.005",
    "client_min_messages": "error",
}
_CONFIGURE = (
    "select set_config(name, value, true) from unnest($1::text[], $2::text[]) as settings(name, value) union all "
    "select set_config('search_path', concat_ws(', ', quote_ident($3), "
    "nullif(current_setting('search_path'), '')), true)"
)


class StatementError(SourceError):
    """A statement that failed on some value, as by an overflow or on a shape that is not valid."""


@contextmanager
def session(address: str) -> Iterator[Session]:
    """A connection for one `transaction`."""
    with closing(connect(address)) as connection, transaction(connection, address):
        yield connection


def connect(address: str) -> Session:
    connection = _signed_in(address, server_of(address))
    connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
    connection.cursor_factory, connection.server_cursor_factory = psycopg.RawCursor, psycopg.RawServerCursor
    connection.prepare_threshold = None  # a statement's best plan depends on its parameters
    return connection


@contextmanager
def transaction(connection: Session, address: str, schema: str | None = None) -> Iterator[None]:
    """It sees the database as it was at one moment, and finds the functions of `schema` first.

    Failures are raised as SourceError.
    """
    server = server_of(address)

    def cancel() -> None:
        with suppress(psycopg.Error):
            connection.cancel_safe(timeout=_CANCEL_TIMEOUT_S)

    try:
        with interruptible(cancel):
            # For the transaction and not at connection time, which a pooler would refuse.
            settings = _SETTINGS | {"statement_timeout": str(round(STATEMENT_TIMEOUT_S * 1000))}
            connection.execute(_CONFIGURE, ([*settings], [*settings.values()], schema))
            yield
            connection.rollback()
    except psycopg.Error as error:
        if connection.broken or error.sqlstate in _SHUTDOWNS:
            raise UnreachableError(f"The connection to {server} was lost. Check the server, and try again.") from None
        if isinstance(error, psycopg.errors.QueryCanceled):
            raise ServerError(f"{server} stopped the query: {_said(error)}. Try again later.") from None
        is_on_a_value = isinstance(
            error, psycopg.DataError | psycopg.errors.InternalError_ | psycopg.errors.ProgramLimitExceeded
        )
        raise (StatementError if is_on_a_value else SourceError)(
            f"Cannot read from {server}: {_said(error)}."
        ) from None


def _signed_in(address: str, server: str) -> Session:
    while True:
        try:
            return _connected(_conninfo(address, server))
        except psycopg.Error as error:
            attempt, said = error.pgconn, _said(error)
            if attempt and (attempt.needs_password or (attempt.used_password and "password" in said.lower())):
                if credentials.recall(server):
                    continue
                raise SignInError(
                    f"{server} {'needs a' if attempt.needs_password else 'refused the'} password.",
                    "Give it in Layer › Add from Server, or put it in your .pgpass file.",
                ) from None
            if "FATAL" in str(error) and "the database system is" not in said:  # starting up, or shutting down
                raise ServerError(f"{server} refused the connection: {said}. Check the address.") from None
            raise UnreachableError(f"Cannot reach {server}: {said}. Check the address and the network.") from None


def _conninfo(address: str, server: str) -> str:
    """With no other option of libpq's, by which a project could name a host or a file that nobody approved."""
    parts, held = urlsplit(address), credentials.held(server)
    options = dict(parse_qsl(parts.query))
    if others := sorted(options.keys() - {"sslmode"}):
        raise SourceError(f"A database's address can have no option but sslmode. Take out {others[0]}.")
    return make_conninfo(
        host=parts.hostname,
        port=parts.port or 5432,
        dbname=unquote(parts.path.strip("/")) or None,
        user=unquote(parts.username or "") or None,
        password=next(iter(held.secrets), None),
        **(_OPTIONS | options),
    )


def _connected(conninfo: str) -> Session:
    """On a thread that nobody has to join, since connecting cannot be interrupted."""
    outcome: Future[Session] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(psycopg.connect(conninfo))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, name="postgres", daemon=True).start()
    try:
        while not wait([outcome], _POLL_S).done:
            checkpoint()
    except CancelledError:
        outcome.add_done_callback(_close_late)
        raise
    return outcome.result()


def _close_late(outcome: Future[Session]) -> None:
    if not outcome.exception():
        outcome.result().close()


def _said(error: psycopg.Error) -> str:
    """Its first line, without libpq's preamble."""
    line = (error.diag.message_primary or str(error)).partition("\n")[0]
    return one_line(without_keys(line.rpartition("FATAL:")[2].rpartition(" failed: ")[2]))[:200].rstrip(". ")
