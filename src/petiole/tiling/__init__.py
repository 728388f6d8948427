"""Plots and fields that do not fit in memory, streamed from LAS or LAZ in overlapping tiles."""
