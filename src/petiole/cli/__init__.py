"""The command line. A command only parses, calls the library and prints.

Commands import the library inside their functions, so that ``--help`` is instant.
"""

import atexit
import gc
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from petiole import __version__
from petiole.cli.console import complain, warn
from petiole.core.errors import PetioleError, UsageError

# In the order of --help. The module cli/NAME.py holds the function NAME, or a Typer `app` of sub-commands.
COMMANDS = [
    "demo", "examples", "segment", "photos", "traits", "track",
    "evaluate", "fit", "train", "simulate", "models", "serve",
]  # fmt: skip


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"petiole {__version__}")
        raise typer.Exit


def _petiole(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """\b
    Examples:
      petiole demo                              try it on a simulated plant
      petiole segment scans/ -o out --units mm  label and measure a folder of scans
      petiole traits corrected/ -o out          measure clouds that have labels
      petiole segment --help                    the options of one command

    3D plant phenotyping: every point labelled, every leaf numbered and measured.

    Exit status: 0 all done, 1 some input failed, 2 wrong usage.
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_petiole,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        module = import_module(f"petiole.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(getattr(module, name))
    return app


def spare_collections() -> None:
    """Collect garbage seldom, and not at exit. The libraries' many objects would be searched in vain."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 0 all done, 1 failed, 2 wrong usage, 130 interrupted."""
    spare_collections()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            build_app()(arguments, prog_name="petiole")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (PetioleError, OSError) as error:
        complain(str(error))
        return 2 if isinstance(error, UsageError) else 1
    return 0
