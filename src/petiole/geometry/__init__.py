"""Voxels, neighbours and crops: arrays in, arrays out."""
