"""Presets. Hydra finds them as pkg://bootfold.conf."""
