import subprocess
import sys

from tests.clusters import ray_cluster

ASK = """
import sys
from groundray.cluster.capacity import await_room
from groundray.cluster.session import ray_session
from groundray.errors import GroundrayError
with ray_session(sys.argv[1]) as cluster:
    try:
        await_room(cluster, "training", lambda _: [(1, 1)] * 8, patience=1)
    except GroundrayError as error:
        print(error, flush=True)
    print(await_room(cluster, "training", lambda _: [(1, 0)] * 2, patience=60).cpus)
"""


def test_what_a_cluster_lacks_is_refused_unless_a_node_brings_it():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with (
        ray_cluster(nodes=1, cpus=1) as cluster,
        subprocess.Popen(
            [sys.executable, "-c", ASK, cluster.address], env=cluster.env, **pipes
        ) as asking,
    ):
        lines = (line for line in asking.stdout if line.startswith("training"))
        assert "8 GPUs for 8 processes; the cluster has 1 CPUs and 0 GPUs" in next(lines)
        assert "waiting for up to 60 s for a node" in next(lines)
        cluster.add_node()
        assert asking.stdout.read().split()[-1] == "2.0"
