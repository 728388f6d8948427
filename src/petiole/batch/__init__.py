"""Many files into one results folder: labelled clouds, tables and a report."""

from petiole.batch.jobs import Job
from petiole.batch.planning import Plan, plan_batch
from petiole.batch.records import Record
from petiole.batch.running import process, run_batch
from petiole.batch.tasks import Segment, Traits

__all__ = ["Job", "Plan", "Record", "Segment", "Traits", "plan_batch", "process", "run_batch"]
