"""Every feature, through the command, Python and the app, on a small and a ten times larger input."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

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
POINTS = 10_000  # Ten times as many are a usual scan.
FEW_POINTS = 2000  # Of each of many plants.
LIBRARY = ["petiole.batch.series.api", "petiole.fewshot.fitting", "petiole.evaluation.api", __name__]
CLASSES = "1=soil,2=stem,3=leaf"
FUNCTIONS = {"segment": "process", "traits": "process_labelled", "photos": "process_photos"}

Maker = Callable[[Path, int], None]


def plant(folder: Path, size: int, suffix: str = ".ply") -> None:
    petiole.write(simple_plant(SEED, size * POINTS), folder / f"plant{suffix}")


def text(folder: Path, size: int) -> None:
    plant(folder, size, ".csv")


def labelled(folder: Path, size: int) -> None:
    petiole.write(_with_labels(simple_plant(SEED, size * POINTS)), folder / "plant.ply")


def files(folder: Path, size: int) -> None:
    for number in range(size):
        petiole.write(simple_plant(SEED + number, FEW_POINTS), folder / f"plant_{number}.ply")


def tray(folder: Path, size: int) -> None:
    petiole.write(examples.tray(2, size, SEED, FEW_POINTS), folder / "tray.laz")


def mesh(folder: Path, size: int) -> None:
    """One plant, of which the larger input has ten faces in place of each."""
    parts = herb(np.random.default_rng(SEED), HABITS["tobacco"])
    first, second, apex = np.concatenate([part.triangles for part in parts]).transpose(1, 0, 2)
    cuts = np.linspace(first, second, size + 1)
    corners = np.stack(np.broadcast_arrays(cuts[:-1], cuts[1:], apex), axis=2).reshape(-1, 3)
    petiole.write(petiole.Cloud(corners, faces=np.arange(len(corners)).reshape(-1, 3)), folder / "mesh.ply")


def forest(folder: Path, size: int) -> None:
    petiole.write(examples.forest(1, size, SEED, points=5000)[0], folder / "plot.laz")


def two_days(folder: Path, size: int) -> None:
    scan = simple_plant(SEED, size * POINTS)
    for day in (0, 1):
        petiole.write(replace(scan, xyz=scan.xyz * 1.05**day), folder / f"A_day{day}.ply")


def labelled_days(folder: Path, size: int) -> None:
    for day, scan in examples.growth_series(range(2 * size), 0.03, SEED, FEW_POINTS):
        one_plant = {"plant_id": scan.fields["true_class"] > 1}
        petiole.write(_with_labels(scan).with_fields(one_plant), folder / f"A_day{day}.ply")


def photos(folder: Path, size: int) -> None:
    width = round(480 * size**0.5)
    petiole.simulate(folder, 1, seed=SEED, species="maizeseedling", photos=True, views=20, photo_size=width)


def nothing(folder: Path, size: int) -> None:
    folder.mkdir()


def _with_labels(cloud: petiole.Cloud) -> petiole.Cloud:
    labels = {"plant_organ": cloud.fields["true_class"], "leaflet_id": cloud.fields["true_instance"]}
    return cloud.with_fields(labels)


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
    app.run("teach", {"name": f"mine-{uuid4().hex}", "apply": False})


def download(app: App) -> None:
    app.download("results.zip")


def reconstruct(app: App) -> None:
    app.run("photos", data={"folder": "photos"})


@dataclass(frozen=True)
class Feature:
    """Something to time.

    Attributes:
        grows: What the larger input has ten times as many of.
        command: The command, and so the function, that does it; None if only the app does.
        options: The arguments of both. Those that the app has are its settings.
        in_app: The app's steps. Only the last is timed.
        usual_scans: How many scans of a usual size the large input has, if it has only such.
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
    "mesh": Feature(mesh, "faces", "segment", {}, (label_all,)),
    "files": Feature(files, "files", "segment", {}, (label_all,)),
    "tray": Feature(tray, "plants", "segment", {}, (label_all,)),
    "forest": Feature(forest, "trees", "segment", {"model": "wood"}, (label_all,)),
    "gis": Feature(forest, "trees", "segment", {"model": "wood", "gis": True}),
    "traits": Feature(labelled, "points", "traits", {}, (adopt,), 1),
    "correct": Feature(labelled, "points", None, {}, (adopt, paint), 1),
    "download": Feature(labelled, "points", None, {}, (adopt, download), 1),
    "track": Feature(two_days, "points", "track", {}, (track,), 2),
    "days": Feature(labelled_days, "days", "track", {"up": "z"}),
    "evaluate": Feature(plant, "points", "evaluate", {}, (), 1),
    "fit": Feature(labelled, "points", "fit", {"classes": CLASSES}, (adopt, paint, teach), 1),
    "fitted": Feature(plant, "points", "segment", {"model": "fitted"}, (label_all,), 1),
    "train": Feature(files, "files and steps", "train"),
    "simulate": Feature(nothing, "points", "simulate", {"seed": SEED, "species": "tobacco"}),
    "photos": Feature(photos, "pixels", "photos", {}, (reconstruct,)),
}
QUICK = ",".join(name for name in FEATURES if name != "photos")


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
            return [], self.feature.options | {"out": out, "count": 1, "points": self.size * POINTS}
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
        """In a process of its own that has loaded the libraries already."""
        context = get_context("forkserver")
        context.set_forkserver_preload(LIBRARY)
        with ProcessPoolExecutor(1, context) as fresh:
            return fresh.submit(self._call).result()

    def by_app(self, app: App) -> Cost:
        *before, timed = self.feature.in_app
        app.clear()
        if self.feature.command == "photos":
            (app.home / "scans/photos").unlink(missing_ok=True)
            (app.home / "scans/photos").symlink_to(*self.inputs.glob("*/images"))
        else:
            for file in sorted(self.inputs.iterdir()):
                app.upload(file)
        model = Path(self.feature.options.get("model", "organs")).name
        app.ok("PATCH", "settings", {"units": "m", "model": model})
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
        recipe = {"name": "timed", "output": "out", "sources": [source], "batch_voxels": FEW_POINTS}
        recipe["steps"] = self.size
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


def _prepared(feature: Feature, home: Path) -> Feature:
    """The feature, with the folder of its fitted model if it needs one."""
    if feature.options.get("model") != "fitted":
        return feature
    model = petiole.fit(simple_plant(SEED + 1, FEW_POINTS), CLASSES, home / "models/fitted")
    return replace(feature, options={"model": model.path})


def _cost(feature: Feature, way: str, size: int, work: Path, app: App | None) -> Cost:
    with TemporaryDirectory(dir=work) as home:
        run = Run(feature, size, _inputs(work, feature.make, size), Path(home))
        return run.by_app(app) if app and way == "app" else getattr(run, f"by_{way}")()


def features(work: Path, only: str = QUICK, ways: str = ",".join(WAYS)) -> None:
    """Time and peak memory of every feature, by each way of calling it, at two sizes.

    The simulated inputs are kept in WORK. The command is timed from start-up, Python from the call, and the
    app, whose workers are warm, from the request. The ratios are of core-seconds: the large input's to the
    small one's, and a usual scan's to that of `segment`. One in bold is over 10, or over 2.

    `photos` takes longer than all the rest, and is run only if --only names it. Needs Linux or macOS.
    """
    work = work.absolute()
    work.mkdir(parents=True, exist_ok=True)
    print("| Feature | Ten times the | Way | Small | Large | Growth | Beside `segment` |")
    print("|---" * 7 + "|")
    with TemporaryDirectory(dir=work) as folder:
        home, segmenting = Path(folder), {}
        (home / "scans").mkdir()
        with serving(home, home / "scans") if "app" in ways else nullcontext() as app:
            if app:
                _cost(FEATURES["segment"], "app", SIZES[0], work, app)
            for name in only.split(","):
                feature = _prepared(FEATURES[name], home)
                for way in ways.split(","):
                    if feature.in_app if way == "app" else feature.command:
                        small, large = (_cost(feature, way, size, work, app) for size in SIZES)
                        if name == "segment":
                            segmenting[way] = large.core_seconds
                        print(
                            f"| {name} | {_row(feature, way, small, large, segmenting.get(way))} |",
                            flush=True,
                        )


def _row(feature: Feature, way: str, small: Cost, large: Cost, segmenting: float | None) -> str:
    growth, beside = _ratio(large.core_seconds / small.core_seconds, limit=10), ""
    if feature.usual_scans and segmenting:
        beside = _ratio(large.core_seconds / feature.usual_scans / segmenting, limit=2)
    return " | ".join(map(str, (feature.grows, way, small, large, growth, beside)))


def _ratio(value: float, limit: float) -> str:
    return f"**{value:.1f}**" if value > limit else f"{value:.1f}"
