"""Leaves from photographs: poses, depth, clean-up, masks, lifting and merging."""
