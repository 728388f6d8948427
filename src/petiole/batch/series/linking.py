"""From a folder's labelled scans to lasting ids in its clouds and records. Only this process changes them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from petiole.batch.corrections import correction_job
from petiole.batch.planning import Plan
from petiole.batch.records import Record
from petiole.batch.series.design import Design, Scan
from petiole.batch.series.edits import TableIds, corrected_marks, write_note
from petiole.batch.series.outputs import Output, add_track_ids, renumber_plants, survey_output
from petiole.batch.series.task import Track
from petiole.report.samples import points_each
from petiole.runtime.workers import Workers
from petiole.tracking.corrections import fixed_ids, marks_of
from petiole.tracking.growth import LINK_COLUMNS, PLANT_RATES, Growth, Visit
from petiole.tracking.linking import Series, link_series, naming, track_ids
from petiole.tracking.survey import Survey
from petiole.tracking.trays import lasting_plant_ids

MIN_ITEMS_TOLD = 50  # A step with fewer takes seconds, and needs no word of its progress.


@dataclass
class _Item:
    """A scan that did not fail, as it stands now."""

    scan: Scan
    record: Record
    survey: Survey


class Linker:
    """Acts for a run that holds the folder, once each scan is labelled."""

    def __init__(
        self, plan: Plan, task: Track, workers: Workers, on_progress: Callable[[str, int, int], None]
    ) -> None:
        self.plan, self.task, self.folder = plan, task, plan.folder
        self.workers, self.on_progress = workers, on_progress

    def link(self, design: Design, in_table: TableIds) -> list[Visit]:
        """Give the plants and leaves of every output their lasting ids."""
        every = self._survey(design)
        self._number_plants(every)
        marked = [
            corrected_marks(
                self.folder,
                [item.record for item in items],
                [item.survey for item in items],
                [self._listed(item, in_table) for item in items],
            )
            for items in every
        ]
        series = [
            Series(
                items[0].scan.slot.plant,
                [item.survey for item in items],
                list(map(fixed_ids, marks)),
                retired,
            )
            for items, (marks, retired) in zip(every, marked, strict=True)
        ]
        links = link_series(series, partial(self._map, "Linking leaves"))

        visits, stale = [], []
        for items, (marks, retired), scans in zip(every, marked, links, strict=True):
            for item, settled, scan in zip(items, marks, scans, strict=True):
                tracks = track_ids(scan)
                # The note goes first, so that a run that is stopped leaves nothing that looks like an edit.
                write_note(self.folder, item.record, marks_of(item.survey.blades, tracks, settled), retired)
                if not item.survey.holds(tracks):
                    stale.append((item, self._output(item.scan, item.record), tracks))
                visits.append(item.scan.visit(item.record.file, scan, item.record.plants, item.record.leaves))
        work = [(output, tracks) for _, output, tracks in stale]
        for (item, output, _), _ in zip(
            stale, self._map("Writing ids", partial(add_track_ids, self.task), work), strict=True
        ):
            self.folder.amend(item.record, output.staged)
        return visits

    def keep_growth(self, growth: Growth) -> None:
        """Add the links and the rates to the records, and so to ``plants.csv`` and ``leaves.csv``."""
        rates = growth.plants.select("file", "plant_id", "scan", *PLANT_RATES).rows_by_key(
            ["file", "plant_id"], named=True, unique=True
        )
        links = growth.leaves.select("file", "plant_id", "leaflet_id", *LINK_COLUMNS).rows_by_key(
            ["file", "plant_id", "leaflet_id"], named=True, unique=True
        )
        for file in growth.plants["file"].unique():
            record = self.folder.record(file)
            assert record
            plants = [row | rates[file, row["plant_id"]] for row in record.plants]
            leaves = [
                row | links.get((file, row["plant_id"], row["leaflet_id"]), {}) for row in record.leaves
            ]
            if (plants, leaves) != (record.plants, record.leaves):
                self.folder.keep(replace(record, plants=plants, leaves=leaves))

    def _survey(self, design: Design) -> list[list[_Item]]:
        records = {record.file: record for record in self.folder.records() if not record.error}
        done = [
            (scan, records[file]) for scan in design if (file := self.plan.jobs[scan.row].file) in records
        ]
        surveys = self._map(
            "Finding leaves", partial(survey_output, self.task), [self._output(*pair) for pair in done]
        )
        series: dict[str, list[_Item]] = {}
        for (scan, record), survey in zip(done, surveys, strict=True):
            series.setdefault(scan.slot.plant, []).append(_Item(scan, record, survey))
        return list(series.values())

    def _number_plants(self, every: Sequence[Sequence[_Item]]) -> None:
        items, work = [], []
        for series in every:
            with naming(series[0].scan.slot.plant):
                numberings = lasting_plant_ids([item.survey.stand for item in series], self.task.grid)
            for item, new_ids in zip(series, numberings, strict=True):
                if list(new_ids) != list(new_ids.values()):
                    items.append(item)
                    work.append((self._output(item.scan, item.record), new_ids))
        renumber = partial(renumber_plants, self.task, points_each(len(self.plan.jobs)))
        for item, (output, _), (record, survey) in zip(
            items, work, self._map("Numbering plants", renumber, work), strict=True
        ):
            item.record, item.survey = self.folder.amend(record, output.staged), survey

    def _output(self, scan: Scan, record: Record) -> Output:
        job = correction_job(self.plan.jobs[scan.row], record, self.folder)
        return Output(replace(job, path=job.path.absolute()), record, self.folder.stage(str(record.output)))

    def _listed(self, item: _Item, in_table: TableIds) -> dict[tuple[int, int], int]:
        """The scan's ids in the edited table, which has its earlier name, perhaps after a quote."""
        file = self.plan.jobs[item.scan.row].replaces
        return in_table.get(str(file)) or in_table.get(f"'{file}", {})

    def _map(self, stage: str, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        memory = max(self.task.memory(job.path) for job in self.plan.jobs)
        for done, result in enumerate(self.workers.map(work, items, memory=memory), 1):
            if len(items) >= MIN_ITEMS_TOLD:
                self.on_progress(stage, done, len(items))
            yield result
