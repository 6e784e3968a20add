"""Against a real scheduler and worker processes on loopback."""

import os
import signal

import pandas as pd
import pytest

import phenocast
from tests import examples

distributed = pytest.importorskip("distributed")
RUN = {"recipe": "forest,ridge", "repeats": 2}


def test_a_cluster_gives_the_plain_predictions_even_when_a_worker_dies():
    data = examples.microbiome()
    plain = phenocast.train(**data, **RUN, jobs=1).predictions
    with (
        distributed.LocalCluster(
            2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        pd.testing.assert_frame_equal(phenocast.train(**data, **RUN, scheduler=address).predictions, plain)

        victims = [next(iter(client.run(os.getpid).values()))]

        def kill_a_worker(stage, done, total):
            if done == 2 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        survived = phenocast.train(**data, **RUN, scheduler=address, progress=kill_a_worker)
    assert not victims
    pd.testing.assert_frame_equal(survived.predictions, plain)
