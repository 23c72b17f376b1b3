"""Ensembles of every kind, for a process with other devices or hosts: `python scale_job.py OUT [PORT RANK]`."""

import os
import signal
import sys
import time

import jax
import numpy as np

import jaxrel as jr
from jaxrel.runtime import checkpoints

COUNTS = [[40, 30, 9, 2, 1, 1], [3, 3, 1, 1, 1, 0]]
TABLE = np.random.default_rng(0).geometric(0.6, (400, 18)).clip(1, 8)


def results(**options):
    boot = jr.bootstrap(COUNTS, "relevance", 1001, seed=3, **options)
    return {
        "bootstrap": boot.samples,
        "estimate": boot.estimate,
        "simulate": jr.simulate([0.5, 0.3, 0.2], 20, "relevance", 3).samples,
        "reduced": jr.bootstrap(COUNTS, "relevance", 5001, reduce=True).histogram,
        "subsamples": jr.rarefy(COUNTS, "relevance", 8, 5).samples,
        "chains": jr.maximize_relevance(30, 1.0, n_chains=5, n_steps=20).chains.objective,
        "selection": jr.select_variables(TABLE, 4, 3).subsets,
        "n_devices": boot.n_devices,
    }


def die_after_saving(*arguments, save=checkpoints.save):
    save(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    out, *cluster = sys.argv[1:]
    if cluster:
        address = f"127.0.0.1:{cluster[0]}"
        jax.distributed.initialize(
            address,
            num_processes=2,
            process_id=int(cluster[1]),
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
            heartbeat_timeout_seconds=10,
        )
        jax.devices()
        time.sleep(float(os.environ.get("LATE_BY", 0)))
    own = {"own": jr.bootstrap(COUNTS[int(cluster[1])], "relevance", 9).samples} if cluster else {}
    np.savez(f"{out}{jax.process_index()}.npz", **results(checkpoint=f"{out}.npz"), **own)
    checkpoints.save = die_after_saving
    jr.bootstrap(COUNTS, "relevance", 1001, seed=3, checkpoint=f"{out}-killed.npz")
