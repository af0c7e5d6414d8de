import random

from groundray.data.dialogues import group_dialogues, split_dialogues
from groundray.data.sampler import BatchSampler

LENGTHS = random.Random(0).choices(range(10, 300), k=1003)


def epoch(sampler, number):
    first = number * sampler.steps_per_epoch
    return [sampler.batch(step) for step in range(first, first + sampler.steps_per_epoch)]


def test_each_epoch_sees_every_example_once_in_a_new_order():
    sampler = BatchSampler(LENGTHS, 8, seed=1)
    first, second = epoch(sampler, 0), epoch(sampler, 1)
    for batches in (first, second):
        assert sorted(index for batch in batches for index in batch) == list(range(len(LENGTHS)))
    assert first != second


def test_a_batch_depends_on_its_number_and_not_on_what_was_drawn_before():
    assert BatchSampler(LENGTHS, 8, 1).batch(131) == epoch(BatchSampler(LENGTHS, 8, 1), 1)[5]
    assert BatchSampler(LENGTHS, 8, 1).batch(0) != BatchSampler(LENGTHS, 8, 2).batch(0)


def test_batches_need_little_padding():
    batches = epoch(BatchSampler(LENGTHS, 8, 1), 0)
    padded = sum(len(batch) * max(LENGTHS[index] for index in batch) for batch in batches)
    assert padded < 1.05 * sum(LENGTHS)


def test_dialogues_are_found_without_their_ids(turns):
    anonymous = [turn.model_copy(update={"dialogue_id": None}) for turn in turns]
    assert group_dialogues(anonymous) == group_dialogues(turns)


def test_a_split_keeps_dialogues_whole(turns):
    train, held = split_dialogues(turns, 0.2, seed=0)
    assert (len(train), len(held)) == (36, 12)
    assert not {turn.dialogue_id for turn in train} & {turn.dialogue_id for turn in held}
