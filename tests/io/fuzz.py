"""Coverage-guided fuzzing of Petiole's own parsers. Needs ``pip install atheris``.

python tests/io/fuzz.py ply findings/ --seconds 60

Any input must be read or refused with a message, within a second; and what is read must be writable or
refused likewise. The first input to break this in each way is saved in the folder.
"""

import argparse
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["petiole"]):
    import petiole.io.las
    import petiole.io.pcd
    import petiole.io.ply
    import petiole.io.ptx
    import petiole.io.text
    from petiole.core.cloud import Cloud
    from petiole.core.errors import PetioleError
    from petiole.io.tables import read_table

SLOW_SECONDS = 1.0
TYPED = {
    "ply": [
        "ply\nformat ascii 1.0\nelement face 1\nproperty list uchar int vertex_indices\nelement vertex 2\n"
        "property float x\nproperty float y\nproperty float z\nproperty list uchar float w\n"
        "property uchar red\nend_header\n3 0 1 1\n1 2 3 1 0.5 255\n4 5 6 2 1 2 0\n"
    ],
    "pcd": [
        f"VERSION 0.7\nFIELDS x y z rgb n\nSIZE 4 4 4 4 1\nTYPE F F F F U\nCOUNT 1 1 1 1 2\n"
        f"WIDTH 2\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA {body}"
        for body in ("ascii\n1 2 3 4.2e6 1 2\nnan 5 6 0 3 4\n", "binary\n" + "abcd" * 9)
    ],
    "csv": [
        'Title\nX (mm);Y (mm);Z (mm);"a;b"\nmm;mm;mm;\n1,5;2,25;1.234,5;"x\ny"\n#N/A;2,0;3,0;007\n',
        "2\n//X Y Z Scalar field R G B\n1 2 3 4 5 6 7 # first\n1e3\t2 nan 4 5 6 7\n",
        "0.1,0.2,0.3,200,100,50,0,0,1\n1,2,3,40,50,60,0,1,0\n",
    ],
    "ptx": ["2\n1\n" + "0 0 0\n" * 4 + "1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n0 0 0 0.5\n1 2 3 0.5 9 8 7\n"],
    "las": [],
    "metadata": ['Trial\nfile;genotype;"a\nb"\na.ply;007;x\nday2\\b;wild;\n', "name,dose\na,1\nb.ply,2\n"],
}
WORDS = [
    *["int64", "uint64", "double", "char", "list", "binary_big_endian", "binary_compressed", "scalar_"],
    *["scanner_miss", "exact_x", "red", "green", "blue", "rgba", "nan", "inf", "1e999", "-1", "9" * 20, '""'],
    *[
        "halves",
        "words",
        "colour",
        "null",
        "[]",
        "\ufeff",
        "\u2212",
        "\u0663",
        "\u00b2",
        "\r",
        "\x1a",
        "\u2028",
    ],
]


def seeds(kind: str, scratch: Path) -> Iterator[bytes]:
    yield from map(str.encode, TYPED[kind])
    if kind in ("ply", "las", "csv"):
        fields = {name: np.arange(3, dtype=np.uint8) for name in ("red", "green", "blue")}
        fields |= {"big": np.array([1, 2, 2**63 - 1]), "a word": np.array(["a", "b", "a"], object)}
        fields |= {"list": np.ones((3, 2), np.float32)}
        petiole.write(Cloud(np.eye(3) / 3, fields, "mm", classes={"big": {1: "leaf"}}), scratch)
        yield scratch.read_bytes()


def parse(kind: str, path: Path) -> None:
    with suppress(PetioleError):
        if kind == "metadata":
            read_table(path, {"a.ply", "b.ply", "a"}.__contains__)
        else:
            petiole.write(
                petiole.read(path),
                path.with_stem("copy").with_suffix(".ply" if kind in ("pcd", "ptx") else path.suffix),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=TYPED)
    parser.add_argument("folder", type=Path, help="receives the corpus and the findings")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()
    kind, folder = arguments.kind, arguments.folder
    corpus, words = folder / f"{kind}-corpus", folder / "words.txt"
    scratch = corpus.with_name(f"{kind}-scratch") / f"input.{kind}"
    for made in (corpus, scratch.parent):
        made.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds(kind, scratch)):
        (corpus / f"seed{number}").write_bytes(seed)
    words.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in w.encode()) + '"\n' for w in WORDS))

    def attempt(data: bytes) -> None:
        scratch.write_bytes(data)
        start, finding = time.process_time(), None
        try:
            parse(kind, scratch)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            own = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "petiole" in frame.filename
            ]
            finding = f"{type(error).__name__}-{Path(own[-1].filename).stem}-{own[-1].lineno}"
        finding = finding or ("slow" if time.process_time() - start > SLOW_SECONDS else None)
        if finding and not (saved := folder / f"{finding}.{kind}").exists():
            saved.write_bytes(data)
            print(f"Found {saved}", flush=True)

    options = {
        "max_total_time": arguments.seconds,
        "dict": words,
        "artifact_prefix": f"{folder}/",
        "timeout": 30,
    }
    atheris.Setup(
        [sys.argv[0], str(corpus), *(f"-{name}={value}" for name, value in options.items())], attempt
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
