"""The jobs that track an experiment and correct its links, and what of their outcome still holds."""

from functools import partial

from petiole.core.errors import UsageError
from petiole.workspace.batches import label_waiting, remaining
from petiole.workspace.errors import ConflictError
from petiole.workspace.experiment import Visit, inputs_of
from petiole.workspace.index import Workspace
from petiole.workspace.jobs import Job, Jobs, Run
from petiole.workspace.scan import Scan
from petiole.workspace.status import scan_state
from petiole.workspace.tasks.experiment import correct_link, track_scans


def start_tracking(jobs: Jobs, workspace: Workspace) -> Job:
    """Label the scans that need it, and track. If that is queued already, its job is returned."""

    def work(run: Run) -> None:
        job.waiting = [scan.id for scan in remaining(workspace)]
        job.total = len(job.waiting)
        label_waiting(workspace, job, "file if any", run)
        job.scan, job.total = None, 0
        _track(workspace, run)

    job = Job("track", "Tracking the experiment")
    with workspace.lock:
        return next((one for one in jobs.active("track") if not one.started), None) or jobs.start(job, work)


def start_linking(
    jobs: Jobs, workspace: Workspace, scan: Scan, leaf: int, plant: int | None, track: int | None
) -> Job:
    """Give a scan's leaf a track of its plant or a new one, and track again."""
    if not (visit := workspace.experiment.outcome().visit(scan)):
        raise ConflictError("this scan is not tracked as it stands; track the experiment first")
    named = [one for one in visit.leaves if one.leaflet_id == leaf and plant in (None, one.plant_id)]
    if len(named) != 1:
        raise UsageError(f"this scan has {len(named)} leaves numbered {leaf}")
    leaves = (one for day in series_of(workspace, scan.id) for one in day.leaves)
    if track and all((one.plant_id, one.track_id) != (named[0].plant_id, track) for one in leaves):
        raise UsageError("a leaf can be linked only to another of the same plant")

    def work(run: Run) -> None:
        run(partial(correct_link, workspace.experiment, visit.file, named[0], track))
        _track(workspace, run)

    return jobs.start(Job("track", "Correcting a link"), work)


def series_of(workspace: Workspace, key: str) -> list[Visit]:
    """The scans of the same plant or tray in time order, but for any that changed since tracking."""
    outcome = workspace.experiment.outcome()
    series = next((visit.series for visit in outcome.visits if visit.scan == key), None)
    members = {visit.scan for visit in outcome.visits if visit.series == series}
    visits = (outcome.visit(scan) for scan in workspace.scans() if scan.id in members)
    return sorted(filter(None, visits), key=lambda visit: visit.place)


def is_current(workspace: Workspace) -> bool:
    """Whether the experiment was tracked with its design and its scans as they stand."""
    inputs, design = workspace.experiment.outcome().inputs, workspace.experiment.design()
    return bool(inputs) and not remaining(workspace) and inputs == inputs_of(design, _herbs(workspace))


def _herbs(workspace: Workspace) -> list[Scan]:
    """The scans that can be tracked: those with sound labels that number leaves."""
    states = ((scan, scan_state(scan, workspace)) for scan in workspace.scans())
    return [scan for scan, state in states if state.field == "plant_organ" and not state.error]


def _track(workspace: Workspace, run: Run) -> None:
    if len(scans := _herbs(workspace)) < 2:
        raise UsageError("tracking needs two or more scans with numbered leaves")
    run(partial(track_scans, workspace.experiment, scans))
