"""Labelling scans: one job for any number of them, each with the settings that it has when its turn comes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from petiole.core.errors import FileError, PetioleError
from petiole.server.errors import NotFoundError
from petiole.server.jobs import Job, Jobs, Run
from petiole.server.labelling import load_labelling
from petiole.server.models import find_entry, output_field
from petiole.server.scan import Scan
from petiole.server.status import save_failure
from petiole.server.stored import Facts
from petiole.server.tasks.segmenting import Source, label_scan
from petiole.server.worker import CancelledError
from petiole.server.workspace import Workspace


def start_batch(jobs: Jobs, workspace: Workspace, scans: Sequence[Scan], source: Source) -> Job:
    """Queue the scans that no job is about to label. If there are none, that job is returned."""
    with workspace.lock:
        active = jobs.active("segment")
        holders = {key: job for job in active for key in job.waiting}
        # A scan that is under way with other settings than it has now must be done once more.
        under_way = {job.scan: job for job in active}
        holders |= {
            scan.id: under_way[scan.id]
            for scan in scans
            if scan.id in under_way and under_way[scan.id].settings == (scan.shared, scan.own)
        }
        new = [scan for scan in scans if scan.id not in holders]
        if scans and not new:
            return holders[scans[0].id]
        verb = "Taking the labels of" if source == "file" else "Segmenting"
        title = f"{verb} {new[0].name}" if len(new) == 1 else f"{verb} {len(new)} scans"
        job = Job("segment", title, waiting=[scan.id for scan in new], total=len(new))
        return jobs.start(job, partial(_label_batch, workspace, job, source))


def label_waiting(workspace: Workspace, job: Job, source: Source, run: Run) -> list[PetioleError]:
    """Label a job's waiting scans. Returns the errors of those that failed, which are also kept with them."""
    errors = []
    while job.waiting:
        with workspace.lock:
            try:
                scan = workspace.scan(job.waiting.pop(0))
            except NotFoundError:  # It was removed meanwhile.
                continue
            job.scan, job.settings = scan.id, (scan.shared, scan.own)
        try:
            model = None if source == "file" else find_entry(scan.choices.model).path
            run(partial(label_scan, scan, model, source))
        except CancelledError:
            raise
        except PetioleError as error:
            errors.append(error)
            _note_failure(scan, error)
        else:
            save_failure(scan, None)
            _suit_model(workspace, scan)
    return errors


def _suit_model(workspace: Workspace, scan: Scan) -> None:
    """Labels from a file tell a tree from a herb, and so which kind of model may replace them."""
    field = load_labelling(scan)[0].field
    with suppress(PetioleError):  # Its model may have been deleted.
        if field != output_field(scan.choices.model):
            workspace.change(scan.id, {"model": "wood" if field == "wood_class" else "organs"})


def _note_failure(scan: Scan, error: PetioleError) -> None:
    with suppress(FileError):  # Its stored results are damaged, which the list of scans says.
        save_failure(scan, str(error).removeprefix(f"{scan.name}: "))


def _label_batch(workspace: Workspace, job: Job, source: Source, run: Run) -> Facts:
    errors = label_waiting(workspace, job, source, run)
    if errors and job.total == 1:
        raise errors[0]
    return {"failed": len(errors)}
