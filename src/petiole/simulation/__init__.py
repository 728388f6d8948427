"""Simulated plants, surroundings and scanners, with exact labels."""

from petiole.simulation.simple import simple_plant

__all__ = ["simple_plant"]
