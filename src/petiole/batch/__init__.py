"""Many files into one results folder: labelled clouds, tables and a report."""

from petiole.batch.jobs import Job
from petiole.batch.planning import Plan, plan_batch, plan_folders
from petiole.batch.records import Record
from petiole.batch.running import run_batch
from petiole.batch.tasks import Segment, Task, Traits

__all__ = ["Job", "Plan", "Record", "Segment", "Task", "Traits", "plan_batch", "plan_folders", "run_batch"]
