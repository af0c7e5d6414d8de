import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from groundray.cli import submitted
from groundray.cli.jobs import TUNNEL, Url, connect, follow_to_the_end, next_steps
from groundray.cli.shipping import Shipment
from groundray.progress import console


def submit(
    context: typer.Context,
    command: Annotated[
        list[str],
        typer.Argument(
            metavar="COMMAND", help="After --: train, sweep, predict, evaluate or index."
        ),
    ],
    address: Url = TUNNEL,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Print the job's id, and leave it running.")
    ] = False,
    shared: Annotated[
        list[Path] | None,
        typer.Option(metavar="FOLDER", help="The nodes have this folder too: upload none of it."),
    ] = None,
) -> None:
    """Run a command on a cluster, with this code and its local inputs.

    Follows the log, and exits with the job's status. Ctrl-C leaves the job running.
    """
    shipment = Shipment(context.find_root(), command, shared or [])
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "job.zip")
        shipment.bundle.write(archive)
        jobs = connect(address)
        size, inputs = archive.stat().st_size / 2**20, len(shipment.bundle.inputs)
        console.print(f"Sending the code and {inputs} input file(s), {size:.1f} MiB, to {jobs.url}")
        entrypoint = ["python", "-P", "-m", submitted.__name__, *shipment.words]
        try:
            job = jobs.submit(entrypoint, archive, shlex.join(command))
        except KeyboardInterrupt:
            console.print("Interrupted. `groundray jobs list` shows whether the job had started.")
            raise
    if no_wait:
        console.print(f"Submitted {job}.\n{next_steps(jobs, job)}")
        print(job)
    else:
        console.print(f"Submitted {job}. Ctrl-C stops following it, and leaves it running.")
        follow_to_the_end(jobs, job, _show)


def _show(line: str) -> None:
    stream = sys.stdout if line.startswith(submitted.RESULT) else sys.stderr
    print(line.removeprefix(submitted.RESULT), file=stream, flush=True)
