"""``petiole serve``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from petiole.cli.console import say
from petiole.core.errors import UsageError
from petiole.core.extras import needs_extra

Served = Annotated[
    Path | None, Argument(metavar="[PATH]", help="A scan, or a folder of scans and photos. It is only read.")
]
Port = Annotated[
    int | None,
    Option("--port", metavar="N", min=0, max=65535, help="By default 8642 or, if that is taken, a free one."),
]
NoBrowser = Annotated[bool, Option("--no-browser", help="Only print the page's address.")]
WorkspaceFolder = Annotated[
    Path | None,
    Option(
        "--workspace",
        metavar="DIR",
        help="Where uploads, labels and corrections are kept. By default, in your data directory.",
    ),
]
UploadLimit = Annotated[int, Option("--upload-limit", metavar="MB", min=1, help="The largest upload.")]


def serve(
    path: Served = None,
    port: Port = None,
    no_browser: NoBrowser = False,
    workspace: WorkspaceFolder = None,
    upload_limit: UploadLimit = 2000,
) -> None:
    """Open a page in which to look at scans, segment and correct them, and teach a model.

    \b
    Examples:
      petiole serve          drop scans into the page
      petiole serve scans/   work on a folder

    Only this computer can reach the page, and only with the token in the printed address; PETIOLE_TOKEN
    sets it. Your work is saved as you go, and is there again when you next serve the same PATH.
    """
    try:
        from petiole.server import listening
    except ImportError as error:
        raise UsageError(needs_extra("the app", "app")) from error

    listening.serve(
        path, port=port, workspace=workspace, upload_limit=upload_limit, browser=not no_browser, say=say
    )
