from types import SimpleNamespace

import pytest

from groundray.authoring.splicing import better_splice, splices
from groundray.config import DecodingConfig
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Candidate, Grounding

SETTINGS = DecodingConfig(strategy="consensus", splice_tokens=2, min_length=1, passage_weight=0)
LETTERS = SimpleNamespace(decode=lambda rows: [" ".join(map(chr, ids)) for ids in rows])


def candidate(letters, complete=True, log_prob=-5.0):
    ids = tuple(map(ord, letters))
    return Candidate(text=" ".join(letters), score=0, ids=ids, complete=complete, log_prob=log_prob)


def spliced(*candidates, **changes):
    return {"".join(map(chr, ids)) for ids in splices(candidates, SETTINGS.override(changes))}


def test_two_replies_swap_endings_where_they_share_a_run():
    assert spliced(candidate("abXYZcd"), candidate("eXYZf")) == {"abXYZf", "eXYZcd"}
    assert spliced(candidate("abXcd"), candidate("eXf")) == set()


def test_a_splice_is_whole_and_keeps_to_the_lengths():
    assert spliced(candidate("abXYcd"), candidate("eXYf", complete=False)) == {"eXYcd"}
    assert spliced(candidate("abcXYd"), candidate("eXYfgh"), max_length=7) == {"eXYd"}
    assert spliced(candidate("abcXYd"), candidate("eXYfgh"), min_length=5) == {"abcXYfgh"}


def test_a_splice_keeps_the_start_that_may_have_been_streamed():
    made = spliced(candidate("XYabXYc"), candidate("XYabd"))
    assert made and all(one.startswith("XYab") for one in made)


@pytest.mark.parametrize(("log_prob", "kept"), [(-5.5, True), (-7.0, False)])
def test_the_winning_splice_stands_only_if_the_generator_finds_it_likely(log_prob, kept):
    found = [*map(candidate, ["abcdXYz", "abcdXYw", "pXYefgh", "qXYefgh"])]
    model = SimpleNamespace(tokens=LETTERS)
    script = better_splice(
        model, Prompt([0]), Grounding(knowledge_index=None, persona_indices=[]), found, SETTINGS
    )
    [ask] = next(script)
    assert ask.prompt.forced == candidate("abcdXYefgh").ids
    scored = candidate("abcdXYefgh", log_prob=log_prob)
    with pytest.raises(StopIteration) as end:
        script.send([[scored]])
    assert end.value.value == [scored] * kept


def test_replies_that_repeat_themselves_give_a_bounded_number():
    babble = [candidate("XY" * 200 + chr(200 + n)) for n in range(40)]
    assert len(spliced(*babble, candidate("a"), max_length=900)) == 1024
