"""One run at a time in a results folder."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout

from petiole.core.errors import UsageError

_DISK_HAS_NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP}


def busy(folder: Path, advice: str = "") -> UsageError:
    return UsageError(
        f"another run is writing to {folder}; wait for it to end, or choose another folder with -o{advice}"
    )


@contextmanager
def locked(path: Path, folder: Path) -> Iterator[None]:
    """Hold a folder's lock, which the system lifts when its process ends, however that is.

    Some network disks have no such locks. There, a file marks the folder as taken.
    """
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, blocking=False, fallback_to_soft=False))
        except Timeout:
            raise busy(folder) from None
        except OSError as error:
            if error.errno not in _DISK_HAS_NO_LOCKS:
                raise UsageError(f"cannot lock {path} against other runs: {error.strerror}") from error
            marker = path.with_suffix(".taken")
            try:
                stack.enter_context(SoftFileLock(marker, blocking=False))
            except Timeout:
                raise busy(folder, f". If that run was killed, delete {marker}") from None
        yield
