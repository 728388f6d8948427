"""Plots and fields that do not fit in memory, streamed from LAS or LAZ in overlapping tiles."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes the name of a stage, how much of it is done, and how much there is."""
