from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from groundray.cli.options import Overrides, parse_overrides
from groundray.cli.serve import Port
from groundray.cli.tables import print_scores, print_sweep
from groundray.cluster.session import Cluster, ray_session
from groundray.data.dialogues import group_dialogues
from groundray.data.reading import SAMPLE, read_turns
from groundray.dialogue import Turn
from groundray.progress import console
from groundray.storage import MANIFEST
from groundray.systems import DEFAULT_SYSTEM, new_system, open_model
from groundray.training.space import Space

_SPACE = Space(
    metric="facts", grids=[{"strategy": ["beam"], "beam_size": [4, 10], "alpha": [0.6, 1.0]}]
)


def demo(
    out: Annotated[Path, typer.Option(help="The model folder, reused if it exists.")] = Path(
        "groundray-demo"
    ),
    port: Port = 0,
    serve: Annotated[bool, typer.Option(help="End with a conversation over HTTP.")] = True,
    overrides: Overrides = None,
) -> None:
    """Run the whole path on the bundled, model-written sample."""
    changes = parse_overrides(overrides)
    system = new_system(DEFAULT_SYSTEM, changes)
    train, valid, test = (read_turns(SAMPLE / f"{n}.jsonl") for n in ("train", "valid", "test"))
    dialogues = group_dialogues(test)

    from groundray.metrics.scores import summarise
    from groundray.serving.server import claim_port, serving
    from groundray.training.prediction import Predictor, predict_turns
    from groundray.training.run import train_system
    from groundray.training.sweep import sweep_model

    if serve:
        claim_port("127.0.0.1", port)
    with ray_session() as cluster:

        def connect() -> nullcontext[Cluster]:
            return nullcontext(cluster)

        if (out / MANIFEST).exists():
            console.rule(f"Using the model in {out}")
        else:
            console.rule(f"Training on {len(train)} model-written turns")
            train_system(system, train, valid, out, connect)
        console.rule(f"Sweeping decoding settings on {len(valid)} others")
        print_sweep(sweep_model(open_model(out, changes), valid, _SPACE, connect))
        system = open_model(out, changes)
        console.rule(f"Evaluating on {len(test)} turns about places that it has not seen")
        print_scores(summarise(test, dialogues, predict_turns(Predictor(system), test)))
        if serve:
            console.rule("A conversation over HTTP")
            with serving(system, "127.0.0.1", port, connect) as url:
                _converse(url, [test[position] for position in dialogues[0]])
    console.print(f"\nTo keep it running: groundray serve {out}")


def _converse(url: str, dialogue: list[Turn]) -> None:
    """Ask the dialogue's questions. The history holds the model's own replies."""
    import httpx

    print(f"Persona: {' '.join(dialogue[0].persona)}")
    messages: list[dict[str, Any]] = []
    with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        for turn in dialogue:
            messages.append({"role": "user", "content": turn.question})
            body = turn.model_dump(include={"persona", "knowledge"}) | {"messages": messages}
            answer = client.post("/v1/respond", json=body).raise_for_status().json()
            messages.append({"role": "assistant", "content": answer["reply"]})
            print(f"\nUser: {turn.question}\nBot:  {answer['reply']}")
            for kind in ("knowledge", "persona"):
                for used in answer[kind]:
                    print(f"      ({kind}, {used['score']:.2f}) {used['text']}")
