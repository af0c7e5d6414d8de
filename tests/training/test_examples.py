import tracemalloc

import pytest

from groundray.data.dialogues import split_dialogues
from groundray.data.labels import complete_labels
from groundray.data.reading import stream_turns
from groundray.data.spool import Spool
from groundray.errors import GroundrayError
from groundray.stages import Example
from groundray.training.examples import Examples, shard_turns
from tests.commands import chat


def test_a_set_is_read_labelled_split_and_sharded_in_a_fraction_of_its_size(tmp_path):
    data, padding = tmp_path / "turns.jsonl", "-" * 20_000
    with data.open("w") as file:
        for number in range(1000):  # the turns of a dialogue lie far apart
            turn = chat(f"{number}{padding}", reply="Yes.", dialogue_id=number % 250)
            print(turn.model_dump_json(), file=file)
    tracemalloc.start()
    train, held = split_dialogues(complete_labels(Spool(stream_turns(data))).turns, 0.02, seed=0)
    shards = (
        [Example((t.dialogue_id, t.question), 1, 2) for t in s] for s in shard_turns(train, 20)
    )
    examples = Examples.write(shards, tmp_path / "shards")
    numbers = [int(examples.inputs([i])[0][1].rstrip("-")) for i in range(len(examples))]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.stat().st_size / 5
    assert sorted(numbers + [int(turn.question.rstrip("-")) for turn in held]) == [*range(1000)]
    assert (
        len({(n % 250, shard) for n, shard in zip(numbers, examples.rows["shard"], strict=True)})
        == 245
    )
    assert examples.inputs([500, 3, 500]) == [examples.inputs([i])[0] for i in (500, 3, 500)]
    assert len(examples.shards) == 49 and examples.count([0, 500]) == 4


def test_a_shard_that_was_changed_is_not_unpickled(tmp_path):
    examples = Examples.write([[Example([1, 2], 2, 1)]], tmp_path)
    (tmp_path / examples.shards[0]).write_bytes(b"something else")
    with pytest.raises(GroundrayError, match="has changed since this run wrote it"):
        examples.inputs([0])
