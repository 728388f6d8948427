"""The parts of a forest inventory: stems, trees, the stand, and its match with a stem map."""
