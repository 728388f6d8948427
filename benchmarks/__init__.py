"""The measurements behind docs/accuracy.md and docs/speed.md. `python -m benchmarks` lists them."""
