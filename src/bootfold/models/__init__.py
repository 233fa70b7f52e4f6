"""Learners, one family a file, each with its exact shortcuts."""
