"""A cluster's Jobs API, with errors that say what to do."""

import asyncio
import logging
import os
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import httpx

from groundray.cluster.bundle import enter_bundle
from groundray.errors import GroundrayError, last_line

if TYPE_CHECKING:
    from ray.job_submission import JobDetails

_TOKEN_PLACES = "RAY_AUTH_TOKEN, the file that RAY_AUTH_TOKEN_PATH names, or ~/.ray/auth_token"
_STOP_SECONDS = 60


class Jobs:
    def __init__(self, address: str) -> None:
        self.url = (address if "://" in address else f"http://{address}").rstrip("/")
        try:  # Ray's client has no time limit
            httpx.get(f"{self.url}/api/version", timeout=10)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise GroundrayError(
                f"cannot reach Ray's Jobs API at {self.url}: {error}. "
                "Give the dashboard's URL, usually port 8265 through a tunnel"
            ) from None
        os.environ["RAY_API_SERVER_ADDRESS"] = self.url  # or RAY_ADDRESS would overrule it

        from ray.job_submission import JobSubmissionClient

        for talker in ("dashboard_sdk", "job.sdk"):
            logging.getLogger(f"ray.dashboard.modules.{talker}").setLevel(logging.WARNING)
        with self._explained():
            self._client = JobSubmissionClient(self.url)

    def submit(self, entrypoint: Sequence[str], archive: Path, command: str) -> str:
        """The zip file is unpacked on each node, onto Python's path. Returns the job's id."""
        hook = f"{enter_bundle.__module__}.{enter_bundle.__name__}"
        with self._explained():
            # Not as working_dir: where nodes share Ray's temporary folder, each would delete it
            # under the others and unpack it again. For py_modules, Ray uploads no zip by itself.
            package = self._client._upload_package_if_needed(str(archive), False, is_file=True)
            job: str = self._client.submit_job(
                entrypoint=shlex.join(entrypoint),
                submission_id=f"groundray-{secrets.token_hex(4)}",
                runtime_env={"py_modules": [package], "worker_process_setup_hook": hook},
                metadata={"command": command},
            )
        return job

    def submitted(self) -> list["JobDetails"]:
        with self._explained():
            jobs = [job for job in self._client.list_jobs() if job.submission_id]
        return sorted(jobs, key=lambda job: job.start_time or 0)

    def details(self, job: str) -> "JobDetails":
        with self._explained(job):
            return self._client.get_job_info(job)

    def logs(self, job: str) -> str:
        with self._explained(job):
            log: str = self._client.get_job_logs(job)
        return log

    def follow(self, job: str, show: Callable[[str], None]) -> "JobDetails":
        """Show each line of the log, from its start until the job has ended."""
        from aiohttp import ClientError

        async def tail() -> None:
            unfinished = ""
            async for text in self._client.tail_job_logs(job):
                *lines, unfinished = (unfinished + text).split("\n")
                for line in lines:
                    show(line)
            if unfinished:
                show(unfinished)

        self.details(job)  # the log's socket would not say that there is no such job
        lost = f"lost the connection to {self.url}"
        try:
            asyncio.run(tail())
        except (ClientError, RuntimeError) as error:
            raise GroundrayError(lost) from error
        details = self.details(job)
        if not details.status.is_terminal():
            raise GroundrayError(lost)
        return details

    def stop(self, job: str) -> "JobDetails":
        """Returns once the job has ended, which it may have done already."""
        with self._explained(job):
            self._client.stop_job(job)
        deadline = time.monotonic() + _STOP_SECONDS
        while not (details := self.details(job)).status.is_terminal():
            if time.monotonic() > deadline:
                raise GroundrayError(f"{job} was asked to stop, but is still {details.status}")
            time.sleep(0.2)
        return details

    @contextmanager
    def _explained(self, job: str | None = None) -> Iterator[None]:
        from ray.exceptions import AuthenticationError
        from requests.exceptions import InvalidHeader

        try:
            yield
        except (AuthenticationError, InvalidHeader) as error:  # the second would quote the token
            if isinstance(error, InvalidHeader) or "Forbidden" in str(error):
                cause = "the token is wrong"
            else:
                cause = "there is no token, or only one side has RAY_AUTH_MODE=disabled"
            raise GroundrayError(
                f"cannot sign in to {self.url}: {cause}. Put the cluster's in {_TOKEN_PLACES}"
            ) from None
        except (RuntimeError, OSError, ValueError) as error:
            if job and "status code 404" in str(error):
                raise GroundrayError(f"{self.url} has no job {job}") from None
            raise GroundrayError(f"Ray's Jobs API at {self.url}: {last_line(error)}") from error
