"""Leaves followed from scan to scan."""

from petiole.tracking.growth import Growth
from petiole.tracking.series import Tracked, track

__all__ = ["Growth", "Tracked", "track"]
