"""How large a cloud that is read whole may be. A file past a limit is refused before it is read."""

from petiole.core.errors import FileError

MOST_BYTES = 100 * 10**9
MOST_POINTS = 500_000_000
MOST_FIELDS = 10_000


def check_size(*, file_bytes: int = 0, points: int = 0, fields: int = 0) -> None:
    """Raise a `FileError` for the first of these counts to be over its limit."""
    if file_bytes > MOST_BYTES:
        raise FileError(f"the file is larger than the limit of {MOST_BYTES // 10**9} GB; thin or split it")
    if points > MOST_POINTS:
        raise FileError(f"it has more points than the limit of {MOST_POINTS:,}; thin or split it")
    if fields > MOST_FIELDS:
        raise FileError(f"its points have more than {MOST_FIELDS:,} values each")
