"""Run a Petiole command on workers from Slurm. Change the settings below to suit your cluster.

python recipes/slurm/segment.py segment scans/ -o out --units mm
"""

import sys

import dask
from dask_jobqueue import SLURMCluster

from petiole.cli import main

CORES = 16  # Of each Slurm job. Each core is a worker.
MOST_JOBS = 8
SETTINGS = {
    "queue": None,  # The partition; None is the default one.
    "account": None,
    "memory": f"{3 * CORES}GB",  # 3 GB a worker suits scans of several million points.
    "walltime": "01:00:00",
    "interface": None,  # Such as "ib0", if the nodes reach this one by another network.
    "log_directory": "dask-logs",
}


def run(arguments: list[str]) -> int:
    with SLURMCluster(
        cores=CORES,
        processes=CORES,
        security=True,
        shared_temp_directory=".",  # For the keys, while the run lasts. The workers must see it.
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        **SETTINGS,
    ) as cluster:
        cluster.adapt(minimum_jobs=1, maximum_jobs=MOST_JOBS)
        keys = cluster.security.get_tls_config_for_role("client")
        tls = {"ca-file": keys["ca_file"], "client.cert": keys["cert"], "client.key": keys["key"]}
        with dask.config.set({f"distributed.comm.tls.{name}": key for name, key in tls.items()}):
            return main([*arguments, "--scheduler", cluster.scheduler_address])


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]))
