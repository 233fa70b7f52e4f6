"""The bootfold command."""
