import io
import subprocess
import sys
from pathlib import Path

import pytest
from commands import measure, run, scan

from petiole.cli import COMMANDS
from petiole.cli.console import printable


def test_help_lists_every_command_and_loads_nothing_heavy():
    code = "import sys, petiole.cli as c; c.main(['-h']); assert not {'torch', 'polars'} & {*sys.modules}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment a.ply", "--output"),
        ("segment a.ply -o out --units furlong", "--units"),
        ("segment a.ply -o out --up w", "--up"),
        ("segment a.ply -o out --jobs 0", "--jobs"),
        ("segment a.ply -o out --voxel -1", "--voxel"),
        ("segment a.ply -o out --voxel nan", "--voxel"),
        ("segment a.ply -o out --model nonesuch", "nonesuch"),
        ("segment a.ply -o out --metadata absent.csv", "absent.csv"),
        ("segment a.ply -o a.ply", "a.ply"),
        ("traits a.ply -o out --classes leaf", "VALUE=NAME"),
        ("evaluate a.ply --layout nonesuch", "pheno4d-tomato"),
        ("evaluate a.ply --json a.ply", "would replace a file"),
        ("evaluate a.ply --predicted-field true_class", "against itself"),
        ("evaluate a.ply --predicted-classes 1=leaf", "--predicted-field"),
        ("evaluate a.ply --predicted-field plant_organ --model other", "runs no model"),
    ],
)
def test_wrong_usage_exits_2_names_the_cause_and_writes_nothing(command, cause, capsys):
    before = scan("a.ply").read_bytes()
    assert run(*command.split()) == 2
    assert cause in capsys.readouterr().err
    assert [path.name for path in Path().iterdir()] == ["a.ply"]
    assert Path("a.ply").read_bytes() == before


def test_names_cannot_send_codes_to_the_terminal():
    assert printable("é\x1b[2J\n[red]") == r"é\x1b[2J\n[red]"


def test_a_name_that_the_log_cannot_encode_does_not_stop_the_batch(monkeypatch):
    log = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", log)
    assert measure(scan("玉米.ply"), "-o", "out") == 0
    assert rb"\u7389\u7c73.ply: 1 plant" in log.buffer.getvalue()
