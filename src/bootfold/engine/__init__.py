"""Runs a job: assesses models, replicates statistics or simulates."""
