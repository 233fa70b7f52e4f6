"""Resampling schemes, the plans that they draw, and the random streams that they draw from."""
