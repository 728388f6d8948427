"""The errors that users see. Each message is one line that names the cause and, if there is one, the fix."""


class PetioleError(Exception):
    """Something that the user can put right. Any other exception is a bug."""


class UsageError(PetioleError):
    """An option, argument or configuration is wrong. The command line exits with status 2."""


class FileError(PetioleError):
    """A file cannot be read or written."""


class CloudError(PetioleError):
    """A cloud was read, but does not hold what the task needs."""


class ModelError(PetioleError):
    """A model is missing, invalid or cannot run."""
