"""Running the server: its workspace, which no other server may use meanwhile, and its port on loopback."""

import ctypes
import os
import platform
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import FileLock, Timeout

from petiole.core.errors import UsageError
from petiole.io import READABLE, format_suffix
from petiole.server.access import Access
from petiole.server.app import create_app
from petiole.server.folder import Folder
from petiole.server.routes.context import Server
from petiole.server.workspace import INDEX, Workspace, default_workspace

HOST = "127.0.0.1"
USUAL_PORT = 8642
_M_MMAP_THRESHOLD = -3


def serve(
    path: Path | None,
    workspace: Path | None,
    port: int | None,
    upload_limit: int,
    on_ready: Callable[[str, str, Workspace], None],
) -> None:
    """Serve until interrupted.

    Args:
        on_ready: Given the page's address, and one that works only once, as soon as they can be asked for.
    """
    access = Access.from_environment()
    if path is not None and not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if path is not None and not path.is_dir() and format_suffix(path) not in READABLE:
        raise UsageError(f"{path}: not a folder, nor a point cloud ({', '.join(sorted(READABLE))})")
    root = (workspace or default_workspace(path)).resolve()
    if path is not None and path.resolve().is_relative_to(root):
        raise UsageError(f"{path} is within the workspace, where files are deleted; give another --workspace")
    folder = Folder(path.resolve() if path.is_dir() else path.absolute()) if path else None
    with _claimed(root) as note, _listen(port) as listener:
        server = Server(Workspace(root, folder), upload_limit)
        # Large uploads are spooled, and libraries in the workers make temporary files too.
        tempfile.tempdir = os.environ["TMPDIR"] = str(server.workspace.temporary)
        origin = f"http://{HOST}:{listener.getsockname()[1]}"
        note.unlink(missing_ok=True)
        note.touch(mode=0o600)
        note.write_text(origin + access.page)
        config = uvicorn.Config(
            create_app(server, access),
            log_level="warning",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        _give_back_memory()
        signal.signal(signal.SIGTERM, _interrupt)
        try:
            with suppress(KeyboardInterrupt):
                on_ready(origin + access.page, f"{origin}/?ticket={access.ticket}", server.workspace)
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
        raise UsageError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); try another"
        ) from error


def _give_back_memory() -> None:
    """Unless it is given a threshold, glibc keeps the memory of large arrays after they are freed."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 20)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt
