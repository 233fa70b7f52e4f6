"""Speed and coverage studies. `python -m benchmarks.run` runs the speed ones."""
