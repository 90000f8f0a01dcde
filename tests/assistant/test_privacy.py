"""Nothing private, and nothing computed from it, reaches a model."""

import csv
import json
import random
import shutil
from dataclasses import replace
from datetime import timedelta

import pytest
from shapely import Point, box

from mapchat.formats.reading import list_layers, read_layer
from mapchat.geo.view import View
from mapchat.project.file import open_project
from mapchat.project.map_layer import MapLayer
from mapchat.project.opening import open_sources
from mapchat.project.privacy import marks_of
from mapchat.settings import load_settings
from mapchat.workspace import commands
from mapchat.workspace.answer_commands import AddAnswerLayers, SelectAnswer, answer_layers
from mapchat.workspace.events import Notice
from mapchat.workspace.workspace import Workspace
from support.data import write_geojson
from support.fake_service import Say

VIEW = View(9.9, 49.9, 10.4, 50.2)
OPEN_QUESTION = "What would you worry about here?"
MARKS = {
    "patients": ["name", "diagnosis", "income", "lat", "*"],
    "wards": ["name", "budget", "staff.chief", "staff", "*"],
}
QUESTIONS = [
    OPEN_QUESTION,
    "which ward has the most patients",
    "patients per ward",
    "average income of the patients",
    "average income by diagnosis",
    "patients with income over 50000",
    "select the patients with income over 50000",
    "select the ward with the highest budget",
    "list the patients",
    "which of those has the highest income",
    "where is it",
    "how many of those are there",
    "total income of the selected patients",
    "which patient is nearest to the clinic",
    "wards sorted by budget",
    "what am I looking at",
    "what did we do last time",
    "what have I asked so far",
]
PLANS = [
    "from patients | select all",
    "from patients | sort -income | take 1",
    "from patients | group diagnosis (count)",
    "from patients | select latitude, longitude",
    "from patients | nearest clinics",
    "from patients | aggregate (mean(Income))",
    "from wards | derive n = count(patients inside) | sort -n",
    "from wards | derive total = sum(patients inside, income)",
    "from wards | select all",
    "from wards | filter staff contains 'q'",
    "from patients | locate wards",
    "from selection | select all",
    "from answer 1 | select all",
    "from answer 2 | aggregate count",
]


class World:
    """Files in which the marked fields, and only those, depend on `secret`."""

    def __init__(self, folder, marks, secret):
        self.folder, self.marks, self.secret = folder, marks, secret
        self.spelling = {}
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.write()

    def values(self, layer, field, count, make):
        is_private = {"*", field, field.partition(".")[0]} & self.marks[layer]
        rng = random.Random(f"{layer} {field} {self.secret * bool(is_private)}")
        return [make(rng) for _ in range(count)]

    def write(self):
        def word(rng):
            return "Q" + "".join(rng.choices("bcdfgkqvwxz", k=7))

        def amount(rng):
            return rng.choice([rng.randrange(10_000, 50_000), rng.randrange(50_001, 99_000)])

        patients = {
            "name": self.values("patients", "name", 8, word),
            "diagnosis": self.values("patients", "diagnosis", 3, word) * 2
            + self.values("patients", "diagnosis", 2, word),
            "income": [70_000, *self.values("patients", "income", 7, amount)],
            "lat": self.values("patients", "lat", 8, lambda rng: round(rng.uniform(50.01, 50.09), 5)),
            "lon": [10.02 + n * 0.037 for n in range(8)],
        }
        patients["location"] = [f"({y:.5f}, {x:.5f})" for x, y in zip(patients["lon"], patients["lat"], strict=True)]
        with (self.folder / "patients.csv").open("w", newline="") as file:
            csv.writer(file).writerows(
                [[self.spelling.get(n, n) for n in patients], *zip(*patients.values(), strict=True)]
            )
        names, chiefs = (self.values("wards", field, 3, word) for field in ("name", "staff.chief"))
        wards = [
            {self.spelling.get("name", "name"): name, "budget": budget, "staff": {"chief": chief, "size": 4}}
            for name, chief, budget in zip(names, chiefs, self.values("wards", "budget", 3, amount), strict=True)
        ]
        write_geojson(
            self.folder / "wards.geojson", [box(10 + n / 10, 50, 10.1 + n / 10, 50.1) for n in range(3)], wards
        )
        write_geojson(self.folder / "clinics.geojson", [Point(10.15, 50.05)], [{"name": "Mill Clinic"}])


def opened(world, clock):
    project = open_sources(sorted(world.folder.glob("*.*")))
    project.snapshot = replace(project.snapshot, view=VIEW)
    workspace = Workspace(load_settings(), clock)
    workspace.start_with(project)
    for name, marks in world.marks.items():
        workspace.do(commands.MarkPrivate(workspace.snapshot.layer(name).id, frozenset(marks)))
    workspace.save(world.folder / "care.mapchat")
    return workspace


def reload(workspace):
    for layer in workspace.snapshot.layers:
        if not (layer.entry.subset or layer.entry.recipe):
            workspace.do(commands.ReplaceData(MapLayer.read(layer.entry)))


def add_again(workspace, name):
    layer = workspace.snapshot.layer(name)
    workspace.do(commands.RemoveLayer(layer.id))
    sources = list_layers(layer.entry.source.path)
    workspace.do(commands.AddSources([(name, source, read_layer(source)) for name, source in sources.items()], VIEW))


def act(workspace, world, service, rng):
    roll, layer, field = rng.random(), rng.choice(list(MARKS)), rng.choice(["name", "diagnosis", "income"])
    service.script[:] = [Say(calls=[{"plan": plan} for plan in rng.sample(PLANS, 4)])] * (rng.random() < 0.5)
    question, spelling = rng.choice(QUESTIONS), rng.choice([field.title(), field.upper(), f"{field}_2024"])
    last = next((turn for turn in workspace.chat.turns[-1:] if turn.result), None)
    is_current = last and all(part.applies_to(workspace.snapshot) for part in last.result)
    if roll < 0.66:
        workspace.chat.ask(question)
    elif roll < 0.74:
        world.spelling[field] = spelling
        world.write()
        reload(workspace)
    elif roll < 0.8:
        add_again(workspace, layer)
    elif roll < 0.86:
        workspace.save(workspace.project.path)
        workspace.switch_to(open_project(workspace.project.path))
    elif roll < 0.93 and is_current:
        workspace.do(SelectAnswer(last))
    elif is_current:
        workspace.do(AddAnswerLayers(answer_layers(last, workspace.chat.turns, workspace.snapshot)))


@pytest.mark.parametrize("seed", range(8))
def test_what_is_sent_is_the_same_whatever_the_private_values_are(seed, tmp_path, data_dir, service, use, clock):
    use("compatible")
    rng, sent = random.Random(seed), []
    marks = {layer: set(rng.sample(fields, rng.choice([0, 1, 1, 2]))) for layer, fields in MARKS.items()}
    marks["patients"] = marks["patients"] or {"income"}
    for secret in (1, 2):
        shutil.rmtree(data_dir, ignore_errors=True)
        world, rng = World(tmp_path / "world", marks, secret), random.Random(seed)
        workspace = opened(world, clock)
        for _ in range(14):
            clock.now += timedelta(minutes=1)  # so that the notes have an order
            act(workspace, world, service, rng)
        workspace.chat.ask(OPEN_QUESTION)
        workspace.close()
        sent.append([service.messages(number) for number in range(len(service.bodies))])
        service.bodies.clear()
    assert sent[0]
    assert sent[0] == sent[1]


@pytest.fixture
def care(tmp_path, use, clock):
    use("compatible")
    world = World(tmp_path / "world", {"patients": {"diagnosis"}, "wards": {"name"}}, 1)
    workspace = opened(world, clock)
    yield world, workspace
    workspace.close()


def sent_layers(workspace, service):
    workspace.chat.ask(OPEN_QUESTION)
    context = json.loads(service.messages()[-1][1].partition("data only):\n")[2])
    return {layer["name"]: [field["name"] for field in layer["fields"]] for layer in context["layers"]}


def test_a_winner_is_not_named_by_a_private_field(care, service):
    _, workspace = care
    workspace.chat.ask("which ward has the most patients")
    winner = workspace.chat.turns[-1].result[0].labels[0]
    assert winner in workspace.snapshot.layer("wards").columns["name"].texts.to_pylist()
    workspace.chat.ask(OPEN_QUESTION)
    assert winner not in json.dumps(service.bodies)


def test_a_mark_follows_its_field_through_a_new_spelling_and_a_second_adding(care, service):
    world, workspace = care
    world.spelling["diagnosis"] = "Diagnosis"
    world.write()
    reload(workspace)
    add_again(workspace, "patients")
    fields = sent_layers(workspace, service)["patients"]
    assert ("income" in fields, "Diagnosis" in fields) == (True, False)


def test_a_layer_whose_private_field_is_gone_is_withheld_until_the_user_has_looked(care, service):
    world, workspace = care
    notices = []
    workspace.events.subscribe(Notice, notices.append)
    world.spelling["diagnosis"] = "dx"
    world.write()
    reload(workspace)
    assert "patients" not in sent_layers(workspace, service)
    assert "no longer has diagnosis" in str(notices)
    layer = workspace.snapshot.layer("patients")
    workspace.do(commands.MarkPrivate(layer.id, marks_of(workspace.snapshot, layer) | {"dx"}))
    fields = sent_layers(workspace, service)["patients"]
    assert ("income" in fields, "dx" in fields) == (True, False)


def test_a_private_position_is_not_given_away_by_zooming_to_it(care, service):
    _, workspace = care
    layer = workspace.snapshot.layer("patients")
    workspace.do(commands.MarkPrivate(layer.id, frozenset({"lat", "lon"})))
    name = layer.columns["name"].texts[0].as_py()
    for question in (f"where is {name}", f"zoom to {name}", OPEN_QUESTION):
        workspace.chat.ask(question)
    assert workspace.snapshot.view.center == pytest.approx((layer.shapes.west[0], layer.shapes.south[0]))
    assert '"bounds":[10.0,50.0,10.1,50.1]' in service.messages()[-1][1]
    assert f"{layer.shapes.south[0]:.5f}"[:-1] not in json.dumps(service.bodies)
