"""Following and cancelling jobs."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from petiole.server.routes.context import Served
from petiole.workspace.jobs import Job, Kind, State
from petiole.workspace.wording import in_words

router = APIRouter(prefix="/api/jobs", tags=["Jobs"])


class JobState(BaseModel):
    id: str
    kind: Kind
    title: str
    scan: str | None = Field(description="The one that it works on.")
    waiting: list[str] = Field(description="The scans that it has yet to begin.")
    total: int = Field(description="How many scans it labels.")
    state: State
    stage: str
    progress: float | None = Field(description="From 0 to 1, if known. In a batch it is that of the `scan`.")
    seconds: float
    result: dict[str, Any] | None
    error: str | None = Field(description="Why it failed.")

    @classmethod
    def of(cls, job: Job) -> "JobState":
        plain = {name: getattr(job, name) for name in cls.model_fields.keys() - {"result", "error"}}
        result = job.result if isinstance(job.result, dict) else None
        return cls(**plain, result=result, error=in_words(str(job.error)) if job.state == "failed" else None)


@router.get("")
def list_jobs(server: Served) -> list[JobState]:
    """The jobs since the server started, from the oldest."""
    return list(map(JobState.of, server.jobs.all()))


@router.get("/{job_id}")
def show_job(job_id: str, server: Served) -> JobState:
    return JobState.of(server.jobs.find(job_id))


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, server: Served, all_of_its_kind: bool = False) -> JobState:
    """Kill the job's worker, and answer once it is gone."""
    job = server.jobs.find(job_id)
    of_its_kind = [other for other in server.jobs.all() if other.kind == job.kind]
    server.jobs.cancel(of_its_kind if all_of_its_kind else [job])
    return JobState.of(job)
