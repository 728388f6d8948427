"""Any format, packed with gzip."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from petiole.core.errors import FileError
from petiole.io.limits import check_unpacked

_BYTES_PER_BLOCK = 1 << 22


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The path itself, or that of a temporary unpacked copy if it ends in ``.gz``."""
    if path.suffix.lower() != ".gz":
        yield path
        return
    with TemporaryDirectory(prefix="petiole-") as folder:
        copy = Path(folder, path.stem)
        try:
            with path.open("rb") as packed, gzip.open(packed) as source, copy.open("wb") as target:
                while block := source.read(_BYTES_PER_BLOCK):
                    check_unpacked(target.tell() + len(block), packed.tell())
                    target.write(block)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError(f"the file is truncated or damaged, or not packed with gzip ({error})") from error
        yield copy
