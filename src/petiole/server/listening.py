"""Running the server: its workspace, which no other server may use meanwhile, and its port on loopback."""

import ctypes
import os
import platform
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from petiole.core.errors import UsageError
from petiole.io import READABLE, format_suffix
from petiole.server.access import Access
from petiole.server.app import create_app
from petiole.server.guard import MEGABYTE
from petiole.server.routes.context import Server
from petiole.workspace.folder import Folder
from petiole.workspace.index import INDEX, Workspace, default_workspace

HOST = "127.0.0.1"
USUAL_PORT = 8642
_M_MMAP_THRESHOLD = -3


def serve(
    path: str | os.PathLike[str] | None = None,
    *,
    port: int | None = None,
    workspace: str | os.PathLike[str] | None = None,
    upload_limit: int = 2000,
    browser: bool = True,
    say: Callable[[str], None] = print,
) -> None:
    """Run the app, as ``petiole serve`` does, until it is interrupted.

    Args:
        path: A scan, or a folder of scans and photos. It is only read.
        port: By default 8642 or, if that is taken, a free one.
        workspace: Where uploads, labels and corrections are kept. By default, in your data directory.
        upload_limit: The largest upload, in megabytes.
        browser: Whether to open the page.
        say: Is given the lines that tell the page's address.
    """
    access = Access.from_environment()
    path = None if path is None else Path(path).expanduser()
    if path is not None and not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if path is not None and not path.is_dir() and format_suffix(path) not in READABLE:
        raise UsageError(f"{path}: not a folder, nor a point cloud ({', '.join(sorted(READABLE))})")
    root = Path(workspace or default_workspace(path)).expanduser().resolve()
    if path is not None and path.resolve().is_relative_to(root):
        raise UsageError(f"{path} is within the workspace, where files are deleted; give another --workspace")
    folder = Folder(path.resolve() if path.is_dir() else path.absolute()) if path else None
    with _claimed(root) as note, _listen(port) as listener:
        server = Server(Workspace(root, folder), upload_limit * MEGABYTE)
        origin = f"http://{HOST}:{listener.getsockname()[1]}"
        note.unlink(missing_ok=True)
        note.touch(mode=0o600)
        note.write_text(origin + access.page)
        options: dict[str, Any] = {"ws": "none", "proxy_headers": False, "timeout_graceful_shutdown": 1}
        config = uvicorn.Config(create_app(server, access), log_level="warning", **options)
        _give_back_memory()
        try:
            with _temporary_files_in(server.workspace.temporary), _ended_by_sigterm():
                say(f"Petiole is at {origin + access.page}")
                say(f"Your work is saved in {root}")
                say("Leave this window open. Press Ctrl+C to stop.")
                sys.stdout.flush()
                if browser:
                    first_visit = f"{origin}/?ticket={access.ticket}"
                    Thread(target=webbrowser.open, args=[first_visit], daemon=True).start()
                uvicorn.Server(config).run([listener])
        finally:
            server.jobs.close()
            server.workspace.clean()


@contextmanager
def _claimed(root: Path) -> Iterator[Path]:
    """Hold a workspace. Yields the file in which to leave the address for a server that comes second."""
    note, lock = root / ".address", FileLock(root / ".lock")
    if not (root / INDEX).exists() and (root.is_file() or any(root.glob("[!.]*"))):
        raise UsageError(f"{root} is not empty and is no workspace; give --workspace a new folder")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        address = note.read_text() if note.exists() else "another address"
        raise UsageError(f"Petiole is already serving this workspace at {address}") from None
    try:
        yield note
    finally:
        note.unlink(missing_ok=True)
        lock.release()


def _listen(port: int | None) -> socket.socket:
    """A socket at the given port, or else at the usual one or any that is free."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"port {port} cannot be used ({cause}); try another") from error


def _give_back_memory() -> None:
    """Unless it is given a threshold, glibc keeps the memory of large arrays after they are freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """Large uploads are spooled, and libraries in the workers make temporary files too."""
    before = tempfile.gettempdir()
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = os.environ["TMPDIR"] = before


@contextmanager
def _ended_by_sigterm() -> Iterator[None]:
    """That signal ends the block as Ctrl+C does, and neither is an error."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)
