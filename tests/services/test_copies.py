"""Servers' layers in commands and projects: copies, approval, areas and tokens."""

import json
import shutil

import pytest
import trustme

from mapchat.errors import SourceError
from mapchat.project.file import open_project, save_project
from mapchat.project.map_layer import ALL_FIELDS
from mapchat.project.opening import open_sources
from mapchat.services import credentials
from mapchat.workspace.servers import by_copy, refreshed
from support.fake_gis import TOKEN, FakeGis, hydrants
from support.fake_service import Say
from support.talk import Talk

AREA = "hydrants covers only the area from 10.0150°E to 10.0550°E and 49.0000°N to 51.0000°N"


@pytest.fixture
def project(gis, town_files, tmp_path):
    """Made without a command, so that its server is not approved."""
    save_project(open_sources([gis.layer, *town_files]), tmp_path / "water.mapchat")
    gis.requests.clear()
    return tmp_path / "water.mapchat"


@pytest.fixture
def other():
    fake = FakeGis()
    yield fake
    fake.stop()


def test_a_project_opens_from_its_copy_and_gives_its_age(gis, project, run, data_dir):
    layer = run("info", project, "--json").json()["layers"][0]
    assert (layer["count"], layer["address"], layer["area"], gis.requests) == (23, gis.layer, None, [])
    assert layer["fetched"] and str(data_dir.name) not in project.read_text()


def test_a_missing_copy_is_fetched_only_from_an_approved_server(gis, project, run, data_dir):
    shutil.rmtree(data_dir / "copies")
    done = run("ask", "how many hospitals?", project, "--json")
    assert (done.json()["status"], "not contacted until you approve" in done.err, gis.requests) == (
        "answered",
        True,
        [],
    )
    run("info", gis.collection)
    assert run("ask", "how many hydrants?", project, "--json").json()["count"] == 23


def test_a_command_falls_back_on_its_copy_and_says_so(gis, run):
    assert run("ask", "how many hydrants are broken?", gis.layer, "--json").json()["count"] == 5
    gis.stop()
    done = run("ask", "how many hydrants?", gis.layer)
    assert ("Cannot reach" in done.err, "hydrants is the copy fetched on" in done.out) == (True, True)
    done = run("info", gis.collection)
    assert (done.status, done.err.startswith(f"mapchat: Cannot reach {gis.url}"), done.err.count("\n")) == (1, True, 1)


def test_follow_ups_outlast_a_fetch_that_changes_nothing(gis, run):
    run("ask", "which hydrants are broken?", gis.layer, "--session", "a")
    assert run("ask", "which of those have flow over 10?", gis.layer, "--session", "a", "--json").json()["count"] == 3


@pytest.mark.parametrize(
    "broken",
    [(500, b"", {}), b"<html>", b'{"type": "FeatureCollection", "features": [{', (200, b"{}", {"Content-Length": 9})],
)
def test_a_refresh_that_is_not_whole_leaves_the_copy(gis, town_files, broken):
    gis.files["/sites.geojson"] = whole = town_files[0].read_bytes()
    [(remote, entries)] = by_copy(open_sources([f"{gis.url}/sites.geojson"]).snapshot.layers)
    gis.files["/sites.geojson"] = broken
    with pytest.raises(SourceError):
        refreshed(remote, entries)
    assert entries[0].source.path.read_bytes() == whole


def test_a_refresh_takes_what_the_server_has_now(gis, project):
    [(remote, entries)] = by_copy(open_project(project).snapshot.layers)
    gis.rows = hydrants(31)
    [fresh] = refreshed(remote, entries)
    assert (len(fresh.data), fresh.entry.source.remote.fetched > remote.fetched) == (31, True)
    assert len(open_project(project).snapshot.layer("hydrants").data) == 31


def test_every_answer_about_a_part_names_its_area(gis, run, town_files, monkeypatch):
    monkeypatch.setenv("MAP_CHAT_MAX_LOCAL_FEATURES", "20")
    refusal = run("ask", "how many hydrants?", gis.layer)
    assert (refusal.status, "has 23 features" in refusal.err, "--bbox" in refusal.err) == (1, True, True)

    def text(question):
        return run("ask", question, gis.layer, *town_files, "--bbox", "10.015,49,10.055,51").out

    for question in ("how many hydrants overall?", "nearest hydrant to each hospital", "where is H20?"):
        assert AREA in text(question)
    assert AREA not in text("how many hospitals?")


@pytest.mark.parametrize("kind", ["layer", "collection"])
def test_a_token_is_written_nowhere(gis, run, tmp_path, kind):
    gis.token, address = TOKEN, getattr(gis, kind)
    said = [run("info", address), run("info", f"{address}?token={TOKEN}-old")]
    assert [("needs a token" in done.err, "refused the token" in done.err) for done in said] == [(1, 0), (0, 1)]
    address += f"?token={TOKEN}"
    said += [run("ask", "list hydrants", address, "--session", "a"), run("context", address), run("info", address)]
    save_project(open_sources([address]), tmp_path / "water.mapchat")
    assert [done.status for done in said[2:]] == [0, 0, 0]
    assert [done for done in said if TOKEN in done.out + done.err] == []
    assert [file for file in tmp_path.rglob("*") if file.is_file() and TOKEN.encode() in file.read_bytes()] == []


@pytest.mark.parametrize("typed", [False, True])
def test_a_token_follows_no_link_or_redirect_to_another_server(gis, other, typed):
    gis.token, gis.next_on = TOKEN, other.url
    signed = credentials.hold_secrets(gis.url, TOKEN) and "" if typed else f"?token={TOKEN}"
    assert len(open_sources([gis.collection + signed]).snapshot.layers[0].data) == 23
    other.files["/b.csv"] = b"name,lon,lat\nA,10,50\n"
    gis.files["/a.csv"] = (302, b"", {"Location": f"{other.url}/b.csv?sig=theirs&token={TOKEN}"})
    assert len(open_sources([f"{gis.url}/a.csv{signed}"]).snapshot.layers[0].data) == 1
    assert ([TOKEN in request.whole for request in other.requests], other.requests[-1].query) == (
        [False] * 3,
        {"sig": "theirs"},
    )


def test_https_needs_a_trusted_certificate_and_never_gives_way_to_http(gis, other, run, tmp_path, monkeypatch):
    authority, address = trustme.CA(), gis.layer.replace("http:", "https:")
    gis.use_tls(authority.issue_cert("127.0.0.1"))
    assert "certificate" in run("info", address).err
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert run("info", address).out.startswith("hydrants: 23 features")
    gis.hook = lambda request: (302, b"", {"Location": other.layer})
    assert ("not https" in run("info", address).err, other.requests) == (True, [])


def test_a_remembered_token_is_read_when_the_server_asks(gis, monkeypatch):
    ring = {}
    monkeypatch.setattr(credentials, "write_key", ring.__setitem__)
    monkeypatch.setattr(credentials, "read_key", ring.get)
    gis.token = TOKEN
    credentials.remember(credentials.hold_secrets(gis.url, TOKEN))
    monkeypatch.setattr(credentials, "_held", {})
    assert (len(open_sources([gis.layer]).snapshot.layers[0].data), list(ring)) == (23, [gis.url])


@pytest.mark.parametrize("address", ["ftp://127.0.0.1/a.csv", "http://", "http://me:hunter22/a.csv", "http://[/"])
def test_a_bad_address_is_refused_without_being_repeated(run, address):
    done = run("info", address)
    assert (done.status, "address" in done.err, "hunter22" in done.err, "unexpected" in done.err) == (
        1,
        True,
        False,
        False,
    )


@pytest.mark.parametrize("is_centred", [False, True])
def test_a_model_s_answer_names_the_area_but_the_model_learns_no_private_one(
    gis, store, service, use, tmp_path, is_centred
):
    use("ollama")
    (tmp_path / "homes.csv").write_text(f"name,lon,lat\nA,{10.035 if is_centred else 10.3},50\n")
    project = open_sources([f"{gis.layer}?bbox=10.015,49.99,10.055,50.01&token={TOKEN}", tmp_path / "homes.csv"])
    project.mark_private("homes", frozenset({ALL_FIELDS}))
    talk = Talk(project.snapshot, store)
    service.script += [Say("They look fine."), Say("Still fine.")]
    for question in ("Where would you worry about water?", "Why do you reckon so?"):
        assert "hydrants covers only the area from 10.0150°E" in talk.ask(question).text
    sent = json.dumps(service.bodies)
    assert ("covers only the area" in sent, TOKEN in sent, gis.url in sent) == (not is_centred, False, False)
