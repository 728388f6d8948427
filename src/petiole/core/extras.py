"""The optional parts of an install."""


def needs_extra(what: str, extra: str) -> str:
    """The message for something that a plain install cannot do."""
    return f'{what} needs an extra: in your clone of Petiole, run pip install ".[{extra}]"'
