import json
import re

import pytest
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoModelForSeq2SeqLM

import groundray
from groundray.dialogue import Passage, Turn
from groundray.hardware import detect
from groundray.metrics.scores import score
from groundray.retrieval.contests import contests
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.windows import windows
from groundray.systems.default import Default, noisy_grounding


@pytest.fixture(scope="module")
def bot(default_model):
    return groundray.load(default_model, {"exact": True})


def chat(*texts, **fields):
    roles = ["user", "assistant"] * len(texts)
    return Turn(
        messages=[{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)], **fields
    )


def test_it_learns_from_logs_without_labels_and_says_what_it_derived(default_run, bot, turns):
    assert re.search(r"derived \d{3} knowledge labels and \d{3} persona labels", default_run.stderr)
    assert bot.system.name == "default"
    assert score(turns, bot.ground(turns))["knowledge_accuracy"] > 30  # chance is 12


def test_its_networks_open_with_their_libraries(default_model):
    assert CrossEncoder(str(default_model / "knowledge")).predict([("a", "b")]).shape == (1,)
    assert AutoModelForSeq2SeqLM.from_pretrained(default_model / "generator").num_parameters()
    suffixes = {path.suffix for path in default_model.rglob("*") if path.is_file()}
    assert suffixes == {".json", ".safetensors"}


def test_labels_and_batch_mates_do_not_change_a_reply(bot, turns):
    bare = [turn.model_dump(include={"id", "messages", "persona", "knowledge"}) for turn in turns]
    alone = [bot.respond([turn])[0] for turn in bare[:6]]
    for one, together in zip(alone, bot.respond(turns), strict=False):
        assert (one.reply, one.persona_indices) == (together.reply, together.persona_indices)
        assert one.knowledge[0].score == pytest.approx(together.knowledge[0].score, abs=1e-3)


def test_it_takes_no_persona_one_or_several(default_model, turns):
    def chosen(threshold):
        bot = groundray.load(default_model, {"persona.threshold": threshold, "exact": True})
        return bot.ground(turns[:1])[0]

    every = chosen(0)
    assert sorted(every.persona_indices) == list(range(len(turns[0].persona)))
    one = chosen((every.persona[0].score + every.persona[1].score) / 2)
    assert one.persona_indices == every.persona_indices[:1] and not chosen(1).persona_indices
    fitted = json.loads((default_model / "selector" / "scorers.json").read_text())["threshold"]
    assert groundray.load(default_model).system.persona_threshold() == fitted


def test_the_history_decides_what_it_refers_to(bot):
    knowledge = ["The Brindle Ferry opened in 1921.", "The Quorn Mill opened in 1921."]
    turns = [
        chat("What is this?", f"It is the {name}.", "When did it open?", knowledge=knowledge)
        for name in ("Brindle Ferry", "Quorn Mill")
    ]
    assert [grounding.knowledge_index for grounding in bot.ground(turns)] == [0, 1]


def test_a_system_message_is_no_part_of_the_history():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
    assert Conversation(Turn(messages=messages)).history == []


def test_odd_turns_get_a_reply(bot):
    turns = [
        chat("?"),
        chat("Why?", persona=["", "I ski."]),
        chat("你好 🙂 </s>", knowledge=["", " " * 900, "x" * 5000], persona=["[SEP]"]),
        chat("", "", "So?", knowledge=["Same.", "Same."]),
    ]
    assert [reply.knowledge_index is None for reply in bot.respond(turns)] == [1, 1, 0, 0]


def test_a_long_passage_is_judged_in_windows_that_lose_no_word():
    text = " ".join(f"Sentence {number} is about the garden." for number in range(60))
    parts = windows(Passage(text=text, title="Guide"))
    assert len(parts) > 3 and all(part.endswith("garden.") for part in parts)
    assert " ".join(part.removeprefix("Guide: ") for part in parts) == text


def test_negatives_come_from_the_same_dialogue_too(turns):
    answers = {turn.knowledge[turn.knowledge_index].text for turn in turns[:6]}
    first = next(contests(turns, seed=0))
    assert set(first.same_document) == answers - {first.answer} and first.answer not in first.given


def test_the_generator_trains_on_missed_and_wrong_personas():
    labelled = [chat("Why?", id=n, persona=list("abc"), persona_indices=[0]) for n in range(1000)]
    config = Default.defaults.generator
    seen = [noisy_grounding(config, 0, turn).persona_indices for turn in labelled]
    assert sum(0 not in s for s in seen) / 1000 == pytest.approx(config.persona_drop, abs=0.04)
    assert sum(any(s) for s in seen) / 1000 == pytest.approx(config.persona_add, abs=0.04)


def test_real_embeddings_are_those_of_sentence_transformers():
    base, texts = Default.defaults.embedder.base, ["I like to ski.", "Where is the old harbour?"]
    ours = Embedder(base, 128, detect("cpu", exact=True)).embed(texts)
    theirs = SentenceTransformer(base).encode(texts)
    assert [
        ours[text] @ vector for text, vector in zip(texts, theirs, strict=True)
    ] == pytest.approx([1, 1], abs=1e-4)
