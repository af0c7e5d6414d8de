"""A real Ray cluster of several nodes on loopback, with the Jobs API and token auth.

Ray reads its settings on import, so the nodes belong to a process of their own: this file, run.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from groundray.cluster.session import private_home


class LoopbackCluster:
    """`url` is for `submit`, and `address` for the other commands. Both need `env`."""

    def __init__(self, keeper, env, cpus):
        self._keeper, self.env, self._cpus = keeper, env, cpus
        head = self._ask("add", num_cpus=cpus, include_dashboard=True, dashboard_port=0)
        self.url, self.address = f"http://{head['dashboard']}", head["address"]
        self.token = Path(env["RAY_AUTH_TOKEN_PATH"]).read_text()
        self.nodes = [head["id"]]

    def add_node(self, **options):
        """Takes options of `ray.cluster_utils.Cluster.add_node`, and returns the node's id."""
        self.nodes.append(self._ask("add", **{"num_cpus": self._cpus} | options)["id"])
        return self.nodes[-1]

    def remove_node(self, node=None):
        """Without warning, by default the newest. Returns once Ray has noticed."""
        node = node or self.nodes[-1]
        self._ask("remove", id=node)
        self.nodes.remove(node)

    def processes(self):
        """Ray's services, its workers and the jobs' drivers."""
        return psutil.Process(self._keeper.pid).children(recursive=True)

    def _ask(self, action, **options):
        print(json.dumps([action, options]), file=self._keeper.stdin, flush=True)
        answer = self._keeper.stdout.readline()
        assert answer, f"the cluster could not {action} a node"
        return json.loads(answer)


@contextmanager
def ray_cluster(nodes=2, cpus=1, env=None):
    """Each node claims `cpus`. Nodes and clients both get the variables in `env`."""
    private, safeguards = private_home()
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
    client = inherited | (env or {}) | safeguards | {"RAY_TMPDIR": str(private)}
    node = client | {
        "HOME": str(private),
        "HF_HOME": client.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{client['PATH']}",  # a job's `python`
        "RAY_health_check_initial_delay_ms": "0",  # so that a lost node is soon noticed
        "RAY_health_check_period_ms": "300",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", __file__]
    try:
        with subprocess.Popen(command, env=node, cwd=private, **pipes) as keeper:
            cluster = LoopbackCluster(keeper, client, cpus)
            for _ in range(nodes - 1):
                cluster.add_node()
            yield cluster
    finally:
        shutil.rmtree(private, ignore_errors=True)


def _kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=1)


def _keep_nodes():
    """Until standard input closes, which it also does if the tests are killed."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    from ray.cluster_utils import Cluster

    cluster, nodes = Cluster(shutdown_at_exit=False), {}
    for line in sys.stdin:
        action, options = json.loads(line)
        if action == "add":
            local = {"node_ip_address": "127.0.0.1", "dashboard_agent_listen_port": 0}
            node = cluster.add_node(**local | options)
            nodes[node.node_id] = node
            answer = {"id": node.node_id, "address": cluster.address, "dashboard": node.webui_url}
        else:
            node, answer = nodes.pop(options["id"]), {}
            raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
            _kill([raylet, *raylet.children(recursive=True)])
            cluster.remove_node(node, allow_graceful=False)
            cluster.wait_for_nodes()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    try:
        _keep_nodes()
    finally:
        _kill(psutil.Process().children(recursive=True))
