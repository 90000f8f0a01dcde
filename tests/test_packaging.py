import importlib.util
import re
import sys
from importlib.metadata import Distribution
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.data import ROOT


def script(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "packaging" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def bootstrap(tmp_path):
    """On a Debian system with Qt's libraries, for a user who is not root. Nothing is really run."""
    module = script("bootstrap")
    module.VENV, module.STAMP = tmp_path / ".venv", tmp_path / ".venv" / "stamp"
    module.ran = []
    module.run = lambda command, failure: module.ran.append(command)
    module.loads = lambda library: True
    module.os = SimpleNamespace(geteuid=lambda: 1000)
    module.shutil = SimpleNamespace(which=lambda name: name == "apt-get")
    return module


def test_the_offer_of_python3_venv_returns_until_it_is_taken(bootstrap, monkeypatch, capsys):
    bootstrap.VENV.mkdir()  # as an attempt without the package leaves it
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    bootstrap.input = lambda prompt: "n"
    with pytest.raises(SystemExit, match="Run that command"):
        bootstrap.ensure_system_libraries()
    assert ("-venv" in capsys.readouterr().err, bootstrap.ran) == (True, [])
    bootstrap.input = lambda prompt: "y"
    bootstrap.ensure_system_libraries()
    assert [command[-1].endswith("-venv") for command in bootstrap.ran] == [True]


@pytest.mark.parametrize("version", [(3, 10), (3, 15)])
def test_a_python_with_no_wheels_hands_over_or_names_those_that_have(bootstrap, version):
    bootstrap.sys = SimpleNamespace(version_info=version, argv=["bootstrap.py", "pytest"], exit=sys.exit)
    with pytest.raises(SystemExit, match=r"3\.11 to 3\.14"):
        bootstrap.ensure_python()
    bootstrap.shutil.which = lambda name: name == "python3.12"
    bootstrap.subprocess = SimpleNamespace(run=lambda *_, **__: SimpleNamespace(returncode=0))
    bootstrap.hand_over = lambda command: sys.exit(" ".join(command))
    with pytest.raises(SystemExit, match=r"python3\.12 .*bootstrap\.py pytest"):
        bootstrap.ensure_python()


@pytest.mark.parametrize(("glibc", "macos", "said"), [("2.31", "", "glibc 2.3[49]"), ("", "13.6.1", "macOS 14")])
def test_a_system_too_old_for_qt_is_told_before_anything_is_installed(bootstrap, glibc, macos, said):
    bootstrap.platform = SimpleNamespace(libc_ver=lambda: ("glibc", glibc), mac_ver=lambda: (macos,))
    with pytest.raises(SystemExit, match=said):
        bootstrap.check_system()


def test_the_manual_names_the_pythons_that_bootstrap_takes(bootstrap):
    for page in (ROOT / "README.md", ROOT / "docs" / "installing.md"):
        assert f"{bootstrap.PYTHONS[0]} to {bootstrap.PYTHONS[-1]}" in page.read_text(encoding="utf-8")


def test_the_notices_have_the_texts_of_what_is_bundled_and_of_nothing_else():
    notices = script("notices")
    modules = ("PySide6.QtCore", "shapely", "pyogrio", "pyproj", "duckdb")
    text = notices.text_of(notices.notices_for(Path(importlib.util.find_spec(name).origin) for name in modules))
    wanted = ("Version 3, 29 June 2007", "LICENSE_GEOS", "GDAL/OGR", "LICENSE_proj", "DuckDB Foundation", "Princeton")
    assert ([words for words in wanted if words not in text], "- pytest" in text) == ([], False)


def test_a_package_with_no_licence_text_stops_the_build(tmp_path):
    notices, info = script("notices"), tmp_path / "bare-1.dist-info"
    info.mkdir()
    (tmp_path / "bare.py").touch()
    (info / "METADATA").write_text("Name: bare\nVersion: 1\n")
    (info / "RECORD").write_text("bare.py,,\n")
    notices.distributions = lambda: [Distribution.at(info)]
    with pytest.raises(notices.NoLicenceError, match="bare has no licence file"):
        notices.notices_for([tmp_path / "bare.py"])


def test_the_bundle_leaves_out_nothing_that_the_application_imports():
    recipe, names = (ROOT / "packaging" / "mapchat.spec").read_text(encoding="utf-8"), {}
    exec(re.search(r"^UNUSED_MODULES = .*?^]", recipe, re.MULTILINE | re.DOTALL)[0], names)
    importing = re.compile(rf"^\s*(?:import|from) ({'|'.join(names['UNUSED_MODULES'])})\b", re.MULTILINE)
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "app").rglob("*.py"))
    assert [module for source in sources for module in importing.findall(source)] == []
