"""``petiole models``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from petiole.cli.console import say, warn
from petiole.core.errors import ModelError

app = Typer(help="List, show, import and remove models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_() -> None:
    """List the bundled models and your own."""
    from petiole.models.package import load_spec
    from petiole.models.registry import list_models

    entries = list_models()
    width = max((len(entry.name) for entry in entries), default=0)
    for entry in entries:
        try:
            classes = ", ".join(label.name for label in load_spec(entry.path).classes)
        except ModelError as error:
            warn(str(error))
            classes = "(cannot be read)"
        say(f"{entry.name:{width}}  {'bundled' if entry.bundled else 'yours':7}  {classes}")


@app.command()
def show(model: Annotated[str, Argument(metavar="NAME|PATH")]) -> None:
    """Show a model's classes, data and scores."""
    from petiole.models.registry import find_model

    package = find_model(model)
    spec = package.spec
    say(f"{spec.name}: {spec.description}" if spec.description else spec.name)
    say(f"Folder: {package.path}")
    say(f"Writes {spec.output_field}: {', '.join(f'{c.value} {c.name}' for c in spec.classes)}")
    say(f"Licence: {spec.provenance.licence or 'not stated'}")
    for data in spec.provenance.data:
        say(f"Data: {data.name}, {data.clouds} clouds. {data.credit} {data.terms}".strip())
    for name, value in spec.metrics.items():
        say(f"{name}: {value:.3f}")


@app.command("import")
def import_(
    folder: Annotated[Path, Argument(help="A folder with model.json and weights.safetensors.")],
    name: Annotated[str | None, Option(help="The name to call it by. By default, its own.")] = None,
) -> None:
    """Check a model and copy it to your own, so that --model finds it by name."""
    from petiole.engine.predictor import import_model

    entry = import_model(folder, name)
    say(f"Imported {entry.name} to {entry.path}")


@app.command()
def remove(name: str) -> None:
    """Delete one of your own models."""
    from petiole.models.registry import remove_model

    remove_model(name)
    say(f"Removed {name}")
