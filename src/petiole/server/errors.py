"""The errors that have an HTTP status of their own. Any other `PetioleError` is answered with 422."""

from petiole.errors import PetioleError


class OutsideError(PetioleError):
    """A path leads out of the folder that is served."""

    status = 403


class NotFoundError(PetioleError):
    """There is no such scan, job, model or file."""

    status = 404


class ConflictError(PetioleError):
    """The request does not suit the present state, which may have changed since it was made."""

    status = 409


class WorkerError(PetioleError):
    """A worker died, or met a bug."""

    status = 500
