import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    package = Path(__file__).parents[1] / "src" / "petiole"
    assets = [
        path.relative_to(package) for part in ("server/page", "web") for path in (package / part).rglob("*.*")
    ]
    assert assets and all((tmp_path / "site" / "petiole" / path).is_file() for path in assets)
    script = "import petiole.cli as c; print(c.__file__); raise SystemExit(c.main(['demo', '-o', 'out']))"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith(str(tmp_path / "site"))
    assert (tmp_path / "out" / "report.html").is_file()
