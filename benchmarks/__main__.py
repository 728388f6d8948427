"""The one entry point. Only the module of the benchmark that is named is imported."""

import sys
from importlib import import_module
from pathlib import Path

import typer

MODULES = {
    "organs": ("organs", "stability"),
    "scenes": ("scenes",),
    "traits": ("leaf-areas", "blades", "traits", "meshes"),
    "tracking": ("links", "trays"),
    "wood": ("wood",),
    "forest": ("forest", "ground"),
    "few_shot": ("few-shot",),
    "photos": ("photos", "photo-speed", "video-speed", "overlay"),
    "features": ("features",),
    "release": ("release",),
    "scale": ("formats", "plots", "cluster"),
    "app": ("app",),
}


def main(name: str = "", *arguments: str) -> None:
    homes = {benchmark: module for module, benchmarks in MODULES.items() for benchmark in benchmarks}
    if name not in homes:
        sys.exit(f"Usage: python -m benchmarks NAME [--help]\nNAME is one of {', '.join(homes)}.")
    sys.path.append(str(Path(__file__).parents[1] / "tests"))  # For built plants, the server and the browser.
    command = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    command.command()(getattr(import_module(f"benchmarks.{homes[name]}"), name.replace("-", "_")))
    command(arguments, prog_name=f"python -m benchmarks {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
