from commands import scan

import petiole
from petiole.engine.crops import cover
from petiole.runtime.progress import reporting, steps


def told(work):
    heard = []
    with reporting(lambda *step: heard.append(step)):
        work()
    return heard


def nested(outer):
    return lambda: [list(steps("inner", "ab", 2)) for _ in steps("outer", range(outer), outer)]


def test_a_short_loop_is_quiet():
    assert told(nested(2)) == []


def test_only_the_outermost_loop_with_several_steps_is_told(monkeypatch):
    monkeypatch.setattr("petiole.runtime.progress.QUIET_SECONDS", -1)
    assert told(nested(2)) == [("outer", 1, 2), ("outer", 2, 2)]
    assert told(nested(1)) == [("inner", 1, 2), ("inner", 2, 2)]


def test_a_run_tells_of_the_crops_of_one_long_scan(tmp_path, monkeypatch):
    monkeypatch.setattr("petiole.runtime.progress.QUIET_SECONDS", -1)
    monkeypatch.setattr("petiole.engine.predictor.crops_of", lambda xyz, spec: list(cover(xyz, 1000, 8)))
    heard, listener = [], petiole.Listener()
    listener.on_progress = lambda *step: heard.append(step)
    petiole.process(scan(tmp_path / "a.ply"), tmp_path / "out", listener=listener)
    assert ("Labelling crops", 2, 2) in heard
