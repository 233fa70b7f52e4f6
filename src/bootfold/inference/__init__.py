"""Costs, intervals and comparisons."""
