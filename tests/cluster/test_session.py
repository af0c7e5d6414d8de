import socket

import pytest

from groundray.cluster.session import Cluster
from groundray.data.reading import SAMPLE
from groundray.errors import GroundrayError
from tests.commands import call


def test_an_address_where_nothing_listens_is_refused_at_once(paper_model, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        files = ["--data", SAMPLE / "test.jsonl", "--out", tmp_path / "out.jsonl"]
        assert "cannot join Ray" in call("predict", paper_model, *files, "--address", address)


def test_a_local_cluster_refuses_what_it_can_never_have():
    cluster = Cluster(is_local=True, cpus=2, gpus=0, cpus_per_node=2)
    with pytest.raises(GroundrayError, match="training needs 4 CPUs; this machine has 2"):
        cluster.require("training", cpus=4, gpus=0)
    with pytest.raises(GroundrayError, match="has no GPU"):
        cluster.uses_gpu("cuda")


@pytest.mark.parametrize(("workers", "share"), [(1, 8), (3, 5), (24, 0.66)])
def test_a_workers_share_of_the_cpus_fits_on_a_node(workers, share):
    assert Cluster(is_local=False, cpus=16, gpus=0, cpus_per_node=8).cpu_share(workers) == share
