"""The jackknife and the bootstrap of statistics."""

from bootfold.engine.replicate.job import Replicating

__all__ = ["Replicating"]


def replicate(setting):  # type: ignore[no-untyped-def]
    return Replicating(setting).run()
