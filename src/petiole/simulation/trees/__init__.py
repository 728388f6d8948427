"""Simulated trees, alone and in plots, as a laser scanner on a tripod sees them."""
