"""Every feature, through the command, Python and the app, on a small and a ten times larger input."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import yaml
from serving import App, serving

import petiole
from benchmarks.costs import Cost, python, watching
from petiole.simulation import examples, simple_plant
from petiole.simulation.habits import HABITS
from petiole.simulation.herbs import herb

SIZES = (1, 10)
WAYS = ("command", "python", "app")
SEED = 2027  # Not that of the examples or the tests, so nothing was tuned to these inputs.
USUAL_POINTS = 100_000
CLASSES = "1=soil,2=stem,3=leaf"
FUNCTIONS = {"segment": "process", "traits": "process_labelled", "photos": "process_photos"}

Maker = Callable[[Path, int], None]


def plant(folder: Path, size: int, suffix: str = ".ply") -> None:
    petiole.write(simple_plant(SEED, size * USUAL_POINTS), folder / f"plant{suffix}")


def text(folder: Path, size: int) -> None:
    plant(folder, size, ".csv")


def labelled(folder: Path, size: int) -> None:
    cloud = simple_plant(SEED, size * USUAL_POINTS)
    labels = {"plant_organ": cloud.fields["true_class"], "leaflet_id": cloud.fields["true_instance"]}
    petiole.write(cloud.with_fields(labels), folder / "plant.ply")


def files(folder: Path, size: int) -> None:
    for number in range(2 * size):
        petiole.write(simple_plant(SEED + number, 10_000), folder / f"plant_{number}.ply")


def tray(folder: Path, size: int) -> None:
    petiole.write(examples.tray(4, size, SEED, points=10_000), folder / "tray.laz")


def mesh(folder: Path, size: int) -> None:
    rng, triangles = np.random.default_rng(SEED), []
    for place in range(size):
        triangles += [part.triangles + np.array([place, 0, 0]) for part in herb(rng, HABITS["tobacco"])]
    corners = np.concatenate(triangles).reshape(-1, 3)
    petiole.write(petiole.Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3)), folder / "row.ply")


def forest(folder: Path, size: int) -> None:
    petiole.write(examples.forest(4, size, SEED, points=10_000)[0], folder / "plot.laz")


def series(folder: Path, size: int) -> None:
    for day, scan in examples.growth_series(range(2 * size), 0.03, SEED, USUAL_POINTS):
        petiole.write(scan, folder / f"A_day{day}.ply")


def photos(folder: Path, size: int) -> None:
    petiole.simulate(folder, size, seed=SEED, species="tobacco", photos=True, views=24, photo_size=512)


def nothing(folder: Path, size: int) -> None:
    folder.mkdir()


def label_all(app: App) -> None:
    assert not app.run("batches")["failed"]


def track(app: App) -> None:
    app.run("experiment/track")


def paint(app: App) -> None:
    scan = app.scans()["plant.ply"]["id"]
    region = {"kind": "brush", "centres": [app.drawn(scan)[0][0].tolist()], "radius": 0.1}
    app.ok("POST", f"scans/{scan}/corrections", {"tool": "paint", "region": region, "label": "stem"})
    app.ok("GET", f"scans/{scan}/traits")


def adopt(app: App) -> None:
    app.run(f"scans/{app.scans()['plant.ply']['id']}/adopt")


def teach(app: App) -> None:
    app.run("teach", {"name": "mine", "apply": False})


def download(app: App) -> None:
    app.download("results.zip")


def reconstruct(app: App) -> None:
    for images in sorted(app.home.glob("scans/*/images")):
        app.run("photos", data={"folder": images.relative_to(app.home / "scans").as_posix()})


@dataclass(frozen=True)
class Feature:
    """Something to time.

    Attributes:
        grows: What the larger input has ten times as many of.
        command: The command, and so the function, that does it; None if only the app does.
        options: The arguments of both. Those that the app has are its settings.
        in_app: The app's steps. Only the last is timed.
        usual_scans: How many scans of a usual size the small input has, if it has only such.
    """

    make: Maker
    grows: str
    command: str | None
    options: dict[str, Any] = field(default_factory=dict)
    in_app: tuple[Callable[[App], None], ...] = ()
    usual_scans: int = 0


FEATURES = {
    "segment": Feature(plant, "points", "segment", {}, (label_all,), 1),
    "text": Feature(text, "points", "segment", {}, (label_all,), 1),
    "circle": Feature(plant, "points", "segment", {"circle": "rim", "circle_diameter": 0.119}, (), 1),
    "mesh": Feature(mesh, "plants", "segment", {}, (label_all,)),
    "files": Feature(files, "files", "segment", {}, (label_all,)),
    "tray": Feature(tray, "plants", "segment", {}, (label_all,)),
    "forest": Feature(forest, "trees", "segment", {"model": "wood"}, (label_all,)),
    "gis": Feature(forest, "trees", "segment", {"model": "wood", "gis": True}),
    "traits": Feature(labelled, "points", "traits", {}, (adopt,), 1),
    "correct": Feature(labelled, "points", None, {}, (adopt, paint), 1),
    "download": Feature(labelled, "points", None, {}, (adopt, download), 1),
    "track": Feature(series, "days", "track", {}, (track,), 2),
    "evaluate": Feature(plant, "points", "evaluate", {}, (), 1),
    "fit": Feature(labelled, "points", "fit", {"classes": CLASSES}, (adopt, paint, teach), 1),
    "fitted": Feature(plant, "points", "segment", {"model": "fitted"}, (label_all,), 1),
    "train": Feature(files, "files and steps", "train"),
    "simulate": Feature(nothing, "scans", "simulate", {"seed": SEED, "species": "tobacco"}),
    "photos": Feature(photos, "plants", "photos", {}, (reconstruct,)),
}


@dataclass(frozen=True)
class Run:
    """A feature at one size, with an empty folder to work in."""

    feature: Feature
    size: int
    inputs: Path
    home: Path

    def arguments(self) -> tuple[list[Path], dict[str, Any]]:
        """The inputs and the options of the command, named as in Python."""
        command, out = self.feature.command, self.home / "out"
        if command == "train":
            return [self._recipe()], {}
        if command == "simulate":
            return [], self.feature.options | {"out": out, "count": self.size}
        if command == "photos":
            return sorted(self.inputs.glob("*/images")), {"out": out}
        if command == "fit":
            return [self.inputs], self.feature.options | {"output": out}
        if command == "evaluate":
            return [self.inputs], {}
        return [self.inputs], self.feature.options | {"out": out, "units": "m"}

    def by_command(self) -> Cost:
        inputs, options = self.arguments()
        return python("-m", "petiole", self.feature.command, *inputs, *_flags(options))

    def by_python(self) -> Cost:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            return fresh.submit(self._call).result()

    def by_app(self) -> Cost:
        *before, timed = self.feature.in_app
        scans = self.home / "scans"
        scans.mkdir()
        for file in filter(Path.is_file, self.inputs.rglob("*")):
            if self.feature.command != "photos" or file.parent.name == "images":
                link = scans / file.relative_to(self.inputs)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.hardlink_to(file)
        model = self.feature.options.get("model", "organs")
        if isinstance(model, Path):
            (self.home / "models").mkdir()
            (self.home / "models" / model.name).symlink_to(model)
        with serving(self.home, scans) as app:
            app.scans()
            app.ok("PATCH", "settings", {"units": "m", "model": Path(model).name})
            for step in before:
                step(app)
            with watching(app.process) as cost:
                timed(app)
        return cost

    def _call(self) -> Cost:
        command = str(self.feature.command)
        function = getattr(petiole, FUNCTIONS.get(command, command))
        inputs, options = self.arguments()
        with watching(psutil.Process()) as cost:
            function(*(inputs if len(inputs) < 2 else [inputs]), **options)
        return cost

    def _recipe(self) -> Path:
        source = {"name": "simulated", "train": str(self.inputs), "up": "z"}
        recipe = {"name": "timed", "output": "out", "steps": 2 * self.size, "sources": [source]}
        path = self.home / "recipe.yaml"
        path.write_text(yaml.safe_dump(recipe))
        return path


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = "--output" if name == "out" else f"--{name.replace('_', '-')}"
        yield flag if value is True else f"{flag}={value}"


def _inputs(work: Path, make: Maker, size: int) -> Path:
    """The folder of an input, which is made once."""
    folder = work / f"{make.__name__}-{size}"
    if not folder.exists():
        with TemporaryDirectory(dir=work) as partial:
            make(Path(partial, "inputs"), size)
            Path(partial, "inputs").rename(folder)
    return folder


def _prepared(feature: Feature, work: Path) -> Feature:
    """The feature, with the folder of its fitted model if it needs one."""
    if feature.options.get("model") != "fitted":
        return feature
    petiole.fit(simple_plant(SEED + 1, 20_000), CLASSES, work / "fitted")
    return replace(feature, options={"model": work / "fitted"})


def _cost(feature: Feature, way: str, size: int, work: Path) -> Cost:
    inputs = _inputs(work, feature.make, size)
    with TemporaryDirectory(dir=work) as home:
        return getattr(Run(feature, size, inputs, Path(home)), f"by_{way}")()


def features(work: Path, only: str = ",".join(FEATURES), ways: str = ",".join(WAYS)) -> None:
    """Time and peak memory of every feature, by each way of calling it, at two sizes.

    The simulated inputs are kept in WORK. The command is timed from start-up, Python from the call, and the
    app from the request. The ratios are of core-seconds: the large input's to the small one's, and a usual
    scan's to that of `segment`. One in bold is over 10, or over 2.
    """
    work = work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    segmenting: dict[str, float] = {}
    print("| Feature | Ten times the | Way | Small | Large | Growth | Beside `segment` |")
    print("|---" * 7 + "|")
    for name in only.split(","):
        feature = _prepared(FEATURES[name], work)
        for way in ways.split(","):
            if not (feature.in_app if way == "app" else feature.command):
                continue
            small, large = (_cost(feature, way, size, work) for size in SIZES)
            if name == "segment":
                segmenting[way] = small.core_seconds
            growth, beside = _ratio(large.core_seconds / small.core_seconds, limit=10), ""
            if feature.usual_scans and way in segmenting:
                beside = _ratio(small.core_seconds / feature.usual_scans / segmenting[way], limit=2)
            print(
                f"| {name} | {feature.grows} | {way} | {small} | {large} | {growth} | {beside} |", flush=True
            )


def _ratio(value: float, limit: float) -> str:
    return f"**{value:.1f}**" if value > limit else f"{value:.1f}"
