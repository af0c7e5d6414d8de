"""Real servers, started by the real command."""

import os
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx
import openai
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.commands import running, settings

ROOT = Path(__file__).parents[2]
QUESTION = {"role": "user", "content": "When did the trail open?"}
TURN = {"messages": [QUESTION], "knowledge": ["The house is red.", "The trail opened in 2006."]}
SLOW = {"strategy": "greedy", "min_length": 500, "max_length": 500}


@dataclass
class Server:
    process: Popen
    url: str
    client: httpx.Client
    folder: Path  # holds its home folder, its log, and the outside hosts that it tried to reach
    key: str

    def post(self, path, body):
        return self.client.post(path, json=body)

    def openai(self):
        http = openai.DefaultHttpxClient(trust_env=False)
        key = self.key or "unused"
        return openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=http
        )

    def samples(self):
        families = text_string_to_metric_families(self.client.get("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        named = [sample for sample in self.samples() if sample.name == f"groundray_{name}"]
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    def log(self):
        return (self.folder / "log").read_text()

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def replicas(self, stage):
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                if f"ServeReplica:groundray:{stage}" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill(self, stage):
        """All its replicas, since any one of them may happen to be idle."""
        for replica in self.replicas(stage):
            replica.kill()


@contextmanager
def served(model, folder, overrides, *options, key=""):
    (folder / "home").mkdir()
    (folder / "contacts").touch()
    paths = [str(ROOT / "tests/cluster"), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | {
        "HOME": str(folder / "home"),
        "PYTHONPATH": os.pathsep.join(paths),
        "CONTACTS": str(folder / "contacts"),
        "GROUNDRAY_API_KEY": key,
    }
    command = ["serve", model, "--port", 0, *options, *settings(overrides)]
    with (folder / "log").open("w") as log, running(*command, env=env, stderr=log) as process:
        url = process.stdout.readline().strip()
        assert url, (folder / "log").read_text()
        with httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=120,
            trust_env=False,
        ) as client:
            yield Server(process, url, client, folder, key)
