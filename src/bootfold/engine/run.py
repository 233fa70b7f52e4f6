"""From a job to its record."""

from collections.abc import Mapping

import numpy as np

from bootfold.config.job import Job
from bootfold.core.records import JobRecord
from bootfold.core.workers import thread_pools
from bootfold.engine.assess.job import Assessing
from bootfold.engine.replicate.job import Replicating
from bootfold.engine.setting import Setting, setting_of
from bootfold.engine.simulate.job import Simulating
from bootfold.schemes.simulation import Simulation


def check_job(job: Job) -> Mapping[str, str]:
    """Refuse all that can be refused without fitting, and return the digests that its record would have."""
    setting = setting_of(job)
    _checked(setting)
    return setting.digests


def run_job(job: Job) -> JobRecord:
    # Jobs spread their own work. BLAS's threads would spin beside ours, and round differently on other machines.
    with thread_pools().limit(limits=1, user_api="blas"), np.errstate(over="ignore", invalid="ignore"):
        setting = setting_of(job)
        candidates, finding = _checked(setting).run()
    table = setting.table
    dataset = {"name": table.name, "source": table.source, "rows": table.n, "inferred": dict(table.inferred)}
    return JobRecord(job.name, candidates, finding, job.config, dataset, setting.digests, table.notes)


def _checked(setting: Setting) -> Assessing | Replicating | Simulating:
    if setting.shared.statistic:
        return Replicating(setting)
    return Simulating(setting) if isinstance(setting.shared.resampling, Simulation) else Assessing(setting)
