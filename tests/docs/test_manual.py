"""The manual builds, and what it tells the reader to type works."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from typer.main import get_command

import petiole
from petiole.batch import Segment
from petiole.cli import COMMANDS, build_app, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^(<!--.*-->\n)? *```(\w*)\n((?:.*\n)*?) *```$", re.MULTILINE)


class Block(NamedTuple):
    excuse: str
    language: str
    code: str

    def commands(self):
        """The arguments of each `petiole` command."""
        lines = map(str.strip, self.code.replace("\\\n", "").splitlines())
        return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("petiole ")]


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text("utf-8"))]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return petiole.write_examples(tmp_path_factory.mktemp("examples"))


@pytest.fixture(scope="module", autouse=True)
def each_scan_labelled_once():
    label, known = Segment.label, {}

    def remembered(task, cloud):
        key = (task.model.spec.name, cloud.xyz[cloud.measured].tobytes())
        if key not in known:
            known[key] = label(task, cloud)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Segment, "label", remembered)
        yield


@pytest.fixture
def follow(examples, tmp_path, monkeypatch):
    """Runs a page's code in an empty folder, in one process, with examples that are made only once."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("petiole.runtime.workers.processes.cores", lambda: 1)
    monkeypatch.setattr("petiole.simulation.examples._examples", lambda: [])
    Path("examples").symlink_to(examples)

    def run_page(name):
        names = {}
        for block in blocks(ROOT / "docs" / name):
            if block.excuse:
                continue
            if block.language == "python":
                exec(block.code, names)
            for arguments in block.commands():
                assert main(arguments) == 0, arguments
        return names

    return run_page


def test_the_site_builds_with_no_broken_link(tmp_path):
    pytest.importorskip("mkdocs")
    from mkdocs.commands.build import build
    from mkdocs.config import load_config

    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path), strict=True))
    assert "--circle-diameter" in (tmp_path / "commands.html").read_text("utf-8")
    reference = (tmp_path / "reference.html").read_text("utf-8")
    assert [name for name in petiole.__all__ if f'id="petiole.{name}"' not in reference] == []


def test_every_command_is_listed():
    listed = re.findall(r"^\| `([a-z]+)` \|", (ROOT / "docs/commands.md").read_text("utf-8"), re.MULTILINE)
    assert listed == COMMANDS


def test_every_command_on_any_page_has_real_options():
    commands = get_command(build_app()).commands
    typed = [arguments for page in PAGES for block in blocks(page) for arguments in block.commands()]
    assert len(typed) > 40
    for name, *arguments in typed:
        commands[name].make_context(name, arguments)


def test_a_first_scan(follow):
    leaves = follow("walks/first-scan.md")["leaves"]
    plants = pl.read_csv("first/plants.csv")
    assert plants["genotype"].to_list() == ["wild", "mutant"] * 2
    assert plants["blade_count"][0] == len(leaves) > 0


def test_a_tray(follow):
    follow("walks/tray.md")
    assert pl.read_csv("tray/plants.csv")["line"].to_list() == list("ABCABC")
    assert len(pl.read_csv("row/plants.csv")) == 3


def test_an_experiment(follow):
    summary = follow("walks/experiment.md")["growth"].summary
    last = dict(summary.filter(trait="leaf_area", day=8).select("treatment", "mean").rows())
    assert last["watered"] > last["dry"]


def test_a_phone_capture(follow):
    follow("walks/photos.md")
    plant = petiole.simulation.simple_plant(points=30_000)
    assert pl.read_csv("phone/plants.csv")["height"].item() == pytest.approx(plant.xyz[:, 2].max(), rel=0.1)


def test_a_forest_plot(follow):
    follow("walks/forest.md")
    errors = pl.read_csv("forest/field_trees.csv")["dbh_error"]
    assert errors.count() == 9 and errors.abs().max() < 0.02


def test_correcting_and_teaching(follow):
    follow("walks/correcting.md")
    assert pl.read_csv("taught/plants.csv")["model"].to_list() == ["mine"]


def test_a_cluster(follow):
    follow("walks/cluster.md")
    assert pl.read_csv("batch/plants.csv")["status"].to_list() == ["ok"] * 4


def test_the_python_page(follow):
    result = follow("python.md")["result"]
    assert len(petiole.read("labelled.ply")) == len(result.labels)
