"""Running a network: back ends, crops and views. NumPy in and out."""
