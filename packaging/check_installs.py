"""Build the wheel, the install from git and the bundle from the last commit, and run the main job with each.

python3 packaging/bootstrap.py python packaging/check_installs.py [wheel] [git] [bundle]

Each is made from a fresh clone, which is deleted before anything runs, and has a user directory of its own.
"""

import argparse
import asyncio
import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdf
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).resolve().parents[1]
PNG = b"\x89PNG"
WALK = "cafes within a 4 minute walk of Hotel Kämp"
CAFES, FARTHEST_NORTH = 23, "Cafe Artisan"
WINDOW_S = 15
# A sample of what the notices must list.
IN_NOTICES = ("duckdb", "mcp", "mcp-types", "psycopg", "PySide6_Essentials", "WordNet")
PYTHON_JOB = f"""
import importlib.resources, sys, mapchat
cafes = mapchat.open().ask({WALK!r})
print(len(cafes.to_geodataframe()), "PySide6" in sys.modules, mapchat.open().render()[:4] == {PNG!r})
print(importlib.resources.files("mapchat").joinpath("py.typed").is_file(), mapchat.__file__.startswith(sys.prefix))
"""


class CheckError(Exception):
    """Something that an install should do, and does not."""


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise CheckError(f"wanted {wanted!r}, and found {found!r}")


def clean_environment() -> dict[str, str]:
    """Without whatever could lead back to the checkout, or to the developer's settings."""
    own = ("PYTHON", "VIRTUAL_ENV", "MAP_CHAT_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "QT_")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)}


def build(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), env=clean_environment(), capture_output=True, text=True)
    if done.returncode:
        raise CheckError(f"{' '.join(map(str, command))} failed:\n{(done.stdout + done.stderr)[-3000:]}")


def new_python(folder: Path) -> Path:
    build(sys.executable, "-m", "venv", folder)
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def make_wheel(clone: Path, home: Path) -> Path:
    """Returns the folder that has the commands, as the other two do. No versions are pinned, as for a user."""
    python = new_python(home)
    build(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home, clone)
    build(python, "-m", "pip", "install", *home.glob("*.whl"))
    return python.parent


def make_git(clone: Path, home: Path) -> Path:
    python = new_python(home)
    build(python, "-m", "pip", "install", f"git+{clone.as_uri()}")
    return python.parent


def make_bundle(clone: Path, home: Path) -> Path:
    build(sys.executable, clone / "packaging" / "bootstrap.py", "python", clone / "packaging" / "build_bundle.py")
    return Path(shutil.move(clone / "dist" / "mapchat", home))


@dataclass(frozen=True)
class Install:
    commands: Path
    work: Path  # the working directory, which holds the user directory too

    def environment(self, **more: str) -> dict[str, str]:
        own = {"MAP_CHAT_DATA_DIR": str(self.work / "user"), "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        return clean_environment() | own | {"MAP_CHAT_UNITS": "metric", "PYTHONUTF8": "1"} | more

    def run(self, *arguments: str, status: int = 0, program: str = "mapchat", **variables: str) -> str:
        """Its standard output or, for a failure that is expected, its standard error."""
        done = subprocess.run(
            [self.commands / program, *arguments],
            cwd=self.work,
            env=self.environment(**variables),
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        if done.returncode != status or "unexpected error" in done.stderr or (done.stderr and not status):
            raise CheckError(f"{program} {arguments[0]} ended with {done.returncode}: {done.stderr[-2000:]}")
        return done.stderr if status else done.stdout

    def answer(self, *arguments: str, **variables: str) -> dict[str, Any]:
        found: dict[str, Any] = json.loads(self.run(*arguments, "--json", **variables))
        return found


@contextmanager
def refusing_port() -> Iterator[int]:
    """A loopback port that is ours and has no listener."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def question_and_follow_up(install: Install) -> None:
    expect(install.answer("ask", WALK, "--session", "a")["count"], CAFES)
    answer = install.answer("ask", "which of those is farthest north?", "--session", "a")
    expect(answer["features"][0]["label"], FARTHEST_NORTH)


def lexicon(install: Install) -> None:
    """Only WordNet ties "remuneration" to the field, and only the word list knows that "hostels" is no typo."""
    (install.work / "hotels.csv").write_text("name,lat,lon,salary\nAsh,50,10,5\nBeech,50.1,10.1,9\n")
    expect(install.answer("ask", "what is the average remuneration of the hotels?", "hotels.csv")["value"], 7)
    expect(install.answer("ask", "how many hostels are there?", "hotels.csv")["count"], None)


def plan_and_formats(install: Install) -> None:
    """The group runs in DuckDB. Each export is then read back."""
    for name in ("kinds.gpkg", "kinds.geojson", "kinds.csv", "kinds.xlsx"):
        install.answer("run", "from places | filter type = 'hotel' | derive n = count(places within 50 m)", "-o", name)
        groups = install.answer("run", "from kinds | group type (n = count)", name)["groups"]
        expect([group["key"] for group in groups], ["hotel"])
    with zipfile.ZipFile(install.work / "kinds.zip", "w") as archive:
        archive.write(install.work / "kinds.gpkg", "kinds.gpkg")
    (install.work / "grid.csv").write_text("name,x,y\nAsh,385000,6672000\n")
    layers = install.answer("info", "kinds.zip", "grid.csv", "--crs", "EPSG:3067")["layers"]
    expect([round(layer["bounds"][0]) for layer in layers], [25, 25])


def picture_and_memo(install: Install) -> None:
    install.run("render", "hotels.csv", "-o", "map.png", "--title", "Hotels", "--bbox", "0,40,20,60")
    expect((install.work / "map.png").read_bytes()[:4], PNG)
    install.run("ask", "places per park", "-o", "memo.pdf")
    pages = pypdf.PdfReader(install.work / "memo.pdf").pages
    expect(("Esplanadinpuisto" in "".join(page.extract_text() for page in pages), len(pages[0].images)), (True, 1))


def drivers(install: Install) -> None:
    """Each library gets as far as being refused. With MAPCHAT_TEST_POSTGIS, psycopg reads a table too."""
    with refusing_port() as port:
        for address in (f"postgresql://nobody@127.0.0.1:{port}/none", f"http://127.0.0.1:{port}/a.geojson"):
            expect(install.run("info", address, status=1).partition(" reach")[0], "mapchat: Cannot")
        for provider in ("openai", "anthropic", "ollama", "compatible"):
            chosen = {"PROVIDER": provider, "MODEL": "any", "API_KEY": "none", "BASE_URL": f"http://127.0.0.1:{port}"}
            settings = {f"MAP_CHAT_{name}": value for name, value in chosen.items()}
            answer = install.answer("ask", "how many hotels?", "hotels.csv", **settings)
            expect((answer["count"], str(port) in answer["modelError"]), (2, True))
    if server := os.environ.get("MAPCHAT_TEST_POSTGIS"):
        with database_on(server) as address:
            for most_copied in ("1000", "0"):  # as a copy, and on its server
                answer = install.answer(
                    "ask", "total depth of the wells", address, MAP_CHAT_MAX_LOCAL_FEATURES=most_copied
                )
                expect(answer["value"], 12)


@contextmanager
def database_on(server: str) -> Iterator[str]:
    import psycopg

    name = f"mapchat_install_{os.getpid()}"
    address = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as administrator:
        administrator.execute(f"create database {name}")
        try:
            with psycopg.connect(address) as connection:
                connection.execute(
                    "create extension postgis; create table wells (id serial primary key, depth int, geom "
                    "geometry(point, 4326)); insert into wells (depth, geom) values "
                    "(5, 'SRID=4326;POINT(10 50)'), (7, 'SRID=4326;POINT(11 51)')"
                )
            yield address
        finally:
            administrator.execute(f"drop database {name} with (force)")


def mcp_server(install: Install) -> None:
    async def session(mode: str) -> None:
        server = StdioServerParameters(
            command=str(install.commands / "mapchat"),
            args=["mcp", "hotels.csv"],
            env=install.environment(),
            cwd=install.work,
        )
        async with Client(server, mode=mode, read_timeout_seconds=120) as client:
            answer = await client.call_tool("ask", {"question": "the hotel with the highest salary", "session": "a"})
            drawn = await client.call_tool("render_map", {"session": "a"})
            reference = await client.read_resource("mapchat://plan-reference")
        expect(answer.structured_content["features"][0]["label"], "Beech")
        expect((base64.b64decode(drawn.content[0].data)[:4], "pipeline" in reference.contents[0].text), (PNG, True))

    for mode in ("auto", "legacy"):
        asyncio.run(session(mode))


def window(install: Install) -> None:
    """It opens the sample and, told to quit, writes that down. A box that reports a failure would do neither."""
    has_display = sys.platform != "linux" or "DISPLAY" in os.environ
    environment = install.environment(**{} if has_display else {"QT_QPA_PLATFORM": "offscreen"})
    with subprocess.Popen([install.commands / "mapchat-window"], env=environment, stderr=subprocess.PIPE) as shown:
        try:
            time.sleep(WINDOW_S)
            shown.terminate()
            said = shown.communicate(timeout=60)[1].decode()
        finally:
            shown.kill()
    if shown.returncode or (install.work / "user" / "logs").exists():
        raise CheckError(f"the window ended with {shown.returncode}, or logged an error: {said[-2000:]}")
    last_open = json.loads((install.work / "user" / "untitled.mapchat").read_bytes())
    expect([layer["name"] for layer in last_open["layers"]], ["places", "buildings", "roads", "parks"])


def python_surface(install: Install) -> None:
    expect(install.run("-c", PYTHON_JOB, program="python").split(), [str(CAFES), "False", "True", "True", "True"])


def licence_notices(install: Install) -> None:
    text = (install.commands / "THIRD_PARTY_NOTICES.txt").read_text(encoding="utf-8")
    contents = text.partition("=" * 100)[0]
    expect(([name for name in IN_NOTICES if name not in contents], "Other system" in contents), ([], False))


Check = Callable[[Install], None]
MAIN_JOB: tuple[Check, ...] = (
    *(question_and_follow_up, lexicon, plan_and_formats, picture_and_memo),
    *(drivers, mcp_server, window),
)
KINDS: dict[str, tuple[Callable[[Path, Path], Path], Check]] = {
    "wheel": (make_wheel, python_surface),
    "git": (make_git, python_surface),
    "bundle": (make_bundle, licence_notices),
}


def failures_of(kind: str, folder: Path) -> int:
    """Builds one kind of install in the folder, and prints how each check went."""
    make, own_check = KINDS[kind]
    clone, work, failures = folder / "clone", folder / "work", 0
    work.mkdir(parents=True)
    build("git", "clone", ROOT, clone)
    install = Install(make(clone, folder / "MapChat ä"), work)  # with a space and an accent, as many homes have
    shutil.rmtree(clone)
    for check in (*MAIN_JOB, own_check):
        try:
            check(install)
        except Exception as error:
            failures += 1
            print(f"{kind}: {check.__name__} FAILED: {error!r}", flush=True)
        else:
            print(f"{kind}: {check.__name__} passed", flush=True)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(KINDS)}; all of them by default")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build in this new folder, and leave it")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"there is no kind of install called {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="mapchat-installs-") as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        try:
            failures = sum(failures_of(kind, folder / kind) for kind in options.kinds or KINDS)
        except CheckError as error:
            sys.exit(f"check_installs: {error}")
    sys.exit(f"{failures} checks failed." if failures else 0)


if __name__ == "__main__":
    main()
