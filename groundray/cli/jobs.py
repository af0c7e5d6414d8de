import shlex
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from groundray.cli.options import AsJson
from groundray.cli.tables import print_json, print_table
from groundray.errors import GroundrayError
from groundray.progress import console

if TYPE_CHECKING:
    from groundray.cluster.jobs import Jobs

TUNNEL = "http://127.0.0.1:8265"
Url = Annotated[
    str,
    typer.Option(
        "--address", metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="Ray's dashboard."
    ),
]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="As `jobs list` gives it.")]

app = typer.Typer(help="List, read and stop a cluster's jobs.", no_args_is_help=True)


@app.command("list")
def list_jobs(address: Url = TUNNEL, as_json: AsJson = False) -> None:
    """The submitted jobs, oldest first."""
    rows = [
        {
            "id": job.submission_id,
            "status": job.status.lower(),
            "exit_code": job.driver_exit_code,
            "started": _local_time(job.start_time),
            "ended": _local_time(job.end_time),
            "command": (job.metadata or {}).get("command", job.entrypoint),
        }
        for job in connect(address).submitted()
    ]
    if as_json:
        print_json(rows)
    else:
        header = ["Job", "Status", "Exit", "Started", "Ended", "Command"]
        print_table(header, [list(row.values()) for row in rows])


@app.command()
def logs(
    job: JobId,
    address: Url = TUNNEL,
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on until the job ends, and exit with its status.")
    ] = False,
) -> None:
    """Print a job's log."""
    if follow:
        follow_to_the_end(connect(address), job, lambda line: print(line, flush=True))
    else:
        print(connect(address).logs(job), end="")


@app.command()
def stop(job: JobId, address: Url = TUNNEL) -> None:
    """Stop a job. Submitting a stopped run again resumes it."""
    print(job, connect(address).stop(job).status.lower())


def connect(address: str) -> "Jobs":
    from groundray.cluster.jobs import Jobs

    return Jobs(address)


def follow_to_the_end(jobs: "Jobs", job: str, show: Callable[[str], None]) -> None:
    """Exits with the job's status unless it succeeds."""
    try:
        details = jobs.follow(job, show)
    except (KeyboardInterrupt, GroundrayError):
        console.print(f"No longer following {job}. That does not stop it.\n{next_steps(jobs, job)}")
        raise
    if details.status == "SUCCEEDED":
        return
    if code := details.driver_exit_code:
        status = code if code > 0 else 128 - code  # a signal, as a shell reports it
        console.print(f"{job} failed with exit status {status}")
        raise typer.Exit(status)
    if details.status == "STOPPED":
        raise GroundrayError(f"{job} was stopped")
    raise GroundrayError(f"{job} failed: {details.message}")


def next_steps(jobs: "Jobs", job: str) -> str:
    where = shlex.join([job, "--address", jobs.url])
    return f"  groundray jobs logs {where} --follow\n  groundray jobs stop {where}"


def _local_time(milliseconds: int | None) -> str | None:
    if not milliseconds:
        return None
    return datetime.fromtimestamp(milliseconds / 1000).astimezone().isoformat(timespec="seconds")
