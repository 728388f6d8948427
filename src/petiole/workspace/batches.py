"""The jobs that give labels. A batch is one, in which each scan has its settings when its turn comes."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from petiole.core.errors import FileError, PetioleError, UsageError
from petiole.photos.settings import VIDEO_SUFFIXES
from petiole.photos.settings import Settings as PhotoSettings
from petiole.runtime.store import digest_of
from petiole.workspace.errors import NotFoundError
from petiole.workspace.index import Workspace
from petiole.workspace.jobs import Job, Jobs, Run
from petiole.workspace.labelling import load_labelling
from petiole.workspace.models import check_free, find_entry, output_field
from petiole.workspace.scan import Scan
from petiole.workspace.sharing import share
from petiole.workspace.status import save_failure, scan_state
from petiole.workspace.stored import Facts
from petiole.workspace.tasks.models import teach
from petiole.workspace.tasks.segmenting import Source, label_scan, reconstruct
from petiole.workspace.wording import in_words
from petiole.workspace.worker import CancelledError

_BUNDLED = {"plant_organ": "organs", "wood_class": "wood"}


def start_batch(jobs: Jobs, workspace: Workspace, scans: Sequence[Scan], source: Source) -> Job:
    """Queue the scans that no job is about to label. If there are none, that job is returned."""
    with workspace.lock:
        active = jobs.active("segment")
        holders = {key: job for job in active for key in job.waiting}
        # A scan that is under way with other settings than it has now must be done once more.
        wanted = {scan.id: (scan.shared, scan.own) for scan in scans}
        holders |= {job.scan: job for job in active if job.scan and job.settings == wanted.get(job.scan)}
        new = [scan for scan in scans if scan.id not in holders]
        if scans and not new:
            return holders[scans[0].id]
        verb = "Taking the labels of" if source == "file" else "Segmenting"
        title = f"{verb} {new[0].name}" if len(new) == 1 else f"{verb} {len(new)} scans"
        job = Job("segment", title, waiting=[scan.id for scan in new], total=len(new))
        return jobs.start(job, partial(_label_batch, workspace, job, source))


def segment_many(jobs: Jobs, workspace: Workspace, keys: list[str] | None) -> Job:
    """Label these scans in any case, also after a cancel; or else all that are unsegmented or outdated."""
    if keys is None:
        return start_batch(jobs, workspace, remaining(workspace), "as before")
    scans = list(map(workspace.scan, dict.fromkeys(keys)))
    states = [scan_state(scan, workspace) for scan in scans]
    workspace.set_to_redo({state.id: state.labelling for state in states if state.labelling})
    return start_batch(jobs, workspace, scans, "as before")


def remaining(workspace: Workspace) -> list[Scan]:
    return [scan for scan in workspace.scans() if scan_state(scan, workspace).remains]


def start_teaching(jobs: Jobs, workspace: Workspace, name: str, keys: list[str] | None, apply: bool) -> Job:
    """Fit a model on these scans, or on all corrected ones; and then perhaps label the rest of their kind."""
    check_free(name)
    corrected = (scan.id for scan in workspace.scans() if scan_state(scan, workspace).corrections)
    examples = {key: workspace.scan(key) for key in keys or corrected}
    fields = {load_labelling(scan)[0].field for scan in examples.values()}
    if len(fields) != 1:
        raise UsageError("teach on trees or on other plants, not both" if fields else "correct a scan first")

    def is_rest(scan: Scan) -> bool:
        state = scan_state(scan, workspace)
        if state.error or state.corrections or scan.id in examples:
            return False
        if state.labelling:
            return state.model is not None and state.field in fields
        return "model" not in scan.own or output_field(scan.own["model"]) in fields

    def work(run: Run) -> Facts:
        run(partial(teach, list(examples.values()), name, _BUNDLED[next(iter(fields))]))
        if not (rest := list(filter(is_rest, workspace.scans() if apply else ()))):
            return {"model": name, "jobs": []}
        share(workspace, workspace.choices.model_copy(update={"model": name}))
        rest = [workspace.change(scan.id, {"model": name}) for scan in rest]
        return {"model": name, "jobs": [start_batch(jobs, workspace, rest, "model").id]}

    return jobs.start(Job("teach", f"Teaching {name}"), work)


def start_photos(jobs: Jobs, workspace: Workspace, photos: Path, title: str, settings: PhotoSettings) -> Job:
    """Make a labelled scan from a folder of photos or a video."""
    title = title.rpartition(".")[0] if title.lower().endswith(VIDEO_SUFFIXES) else title
    draft = replace(workspace.draft(f"{title}.ply"), from_photos=True)
    cache = workspace.root / "photo-stages" / digest_of(draft.name)[:12]

    def work(run: Run) -> Facts:
        warnings = run(partial(reconstruct, draft, photos, cache, settings))
        scan = workspace.add(draft)
        shutil.rmtree(cache, ignore_errors=True)
        if photos.is_relative_to(workspace.temporary):
            shutil.rmtree(photos if photos.is_dir() else photos.parent)
        return {"scan": scan.id, "warnings": list(map(in_words, warnings))}

    return jobs.start(Job("photos", f"Reconstructing {draft.name.removesuffix('.ply')}"), work)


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
            with suppress(FileError):  # Its stored results are damaged, which the list of scans says.
                save_failure(scan, str(error).removeprefix(f"{scan.name}: "))
        else:
            save_failure(scan, None)
            _suit_model(workspace, scan)
    return errors


def _suit_model(workspace: Workspace, scan: Scan) -> None:
    """Labels from a file tell a tree from a herb, and so which kind of model may replace them."""
    field = load_labelling(scan)[0].field
    with suppress(PetioleError):  # Its model may have been deleted.
        if field != output_field(scan.choices.model):
            workspace.change(scan.id, {"model": _BUNDLED[field]})


def _label_batch(workspace: Workspace, job: Job, source: Source, run: Run) -> Facts:
    errors = label_waiting(workspace, job, source, run)
    if errors and job.total == 1:
        raise errors[0]
    return {"failed": len(errors)}
