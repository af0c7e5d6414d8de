import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoModelForSeq2SeqLM

import groundray
from groundray.data.reading import read_turns
from groundray.dialogue import Passage, Turn
from groundray.hardware import detect
from groundray.metrics.scores import score
from groundray.networks.pretrained import load_seq2seq
from groundray.retrieval.contests import contests
from groundray.retrieval.conversation import Conversation
from groundray.retrieval.cross_encoder import Query, WindowRanker
from groundray.retrieval.embedder import Embedder
from groundray.retrieval.fitting import break_even, fit_selector
from groundray.retrieval.passage_features import cohesion, is_lead, passage_features
from groundray.retrieval.persona_features import persona_features
from groundray.retrieval.scorers import Dense, PassageScorer
from groundray.retrieval.windows import turn_windows, windows
from groundray.systems import new_system
from groundray.systems.base import Train
from groundray.systems.default import Default, noisy_grounding
from groundray.training.identity import Identity
from tests.commands import chat


@pytest.fixture(scope="module")
def bot(default_model):
    return groundray.load(default_model, {"exact": True})


def test_it_learns_from_logs_without_labels_and_says_what_it_derived(default_run, bot, turns):
    assert re.search(r"derived \d{3} knowledge labels and \d{3} persona labels", default_run.stderr)
    assert bot.system.name == "default"
    assert score(turns, bot.ground(turns))["knowledge_accuracy"] > 30  # chance is 12


def test_its_networks_open_with_their_libraries(default_model):
    assert CrossEncoder(str(default_model / "knowledge")).predict([("a", "b")]).shape == (1,)
    assert AutoModelForSeq2SeqLM.from_pretrained(default_model / "generator").num_parameters()
    suffixes = {path.suffix for path in default_model.rglob("*") if path.is_file()}
    assert suffixes == {".json", ".safetensors"}


def test_training_moves_attention_and_leaves_what_is_frozen(default_model, tiny_bart):
    base, tuned = (load_seq2seq(path) for path in (tiny_bart, default_model / "generator"))
    moved = {n for n, weight in tuned.named_parameters() if not weight.equal(base.get_parameter(n))}
    assert not moved & {"model.shared.weight", "model.decoder.layers.0.fc1.weight"}
    assert "model.decoder.layers.0.encoder_attn.v_proj.weight" in moved


def test_a_model_of_the_first_release_keeps_its_prompt(default_model, bot, tmp_path):
    earlier = shutil.copytree(default_model, tmp_path / "model")
    manifest = json.loads((earlier / "manifest.json").read_text())
    del manifest["config"]["generator"]["history"]
    (earlier / "manifest.json").write_text(json.dumps(manifest))
    turns = [chat("What?", "A mill.", "Where?", "In town.", "When?", "In May.", "Why?")]
    none = [{"knowledge_index": None, "persona_indices": []}]
    [old], [new] = (one.prompts(turns, none) for one in (groundray.load(earlier), bot))
    assert old == "previous: In town.\nprevious: In May.\nquestion: Why?"
    assert "first: A mill." in new


def test_a_run_of_the_first_release_resumes_only_as_it_was_begun(turns):
    def run(settings):
        return Identity(new_system("default", settings), turns, [])

    earlier = run({"generator.epochs": 2}).values
    earlier = {key: value for key, value in earlier.items() if key not in Default.implied}
    assert run({**Default.implied, "generator.epochs": 2}).change(earlier, elastic=True) is None
    assert run({**Default.implied, "generator.history": "outline"}).change(earlier, True) == (
        "generator.epochs was 2, and is now 3; generator.history was starts, and is now outline"
    )
    assert "generator.frozen_layers was 0.0, and is now 0.5" in run({}).change(earlier, True)


@pytest.mark.parametrize("frozen", [True, False])
def test_training_leaves_the_lowest_layers_and_the_feed_forward_ones(turns, frozen):
    steps = new_system("default", {} if frozen else dict(Default.implied)).steps(turns, [])
    ranker, writer = (step.objective.build() for step in steps if isinstance(step, Train))

    def trained(module):
        return any(parameter.requires_grad for parameter in module.parameters())

    encoder, decoder = writer.get_encoder(), writer.get_decoder()
    assert [*map(trained, ranker.bert.encoder.layer)] == [not frozen] * 4 + [True] * 2
    assert [*map(trained, encoder.layers)] == [not frozen] * 3 + [True] * 3
    assert all(trained(layer.encoder_attn) for layer in decoder.layers)
    for module in (ranker.bert.embeddings, encoder.embed_positions, decoder.embed_tokens):
        assert trained(module) != frozen
    assert decoder.layers[0].fc1.weight.requires_grad != frozen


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


def test_as_many_personas_pass_the_threshold_as_were_used():
    chance = np.random.default_rng(0)
    scores = chance.beta(0.4, 2, 5000)
    used = chance.random(5000) < scores
    assert (scores > break_even(scores, used)).sum() == pytest.approx(used.sum(), abs=1)


def test_scores_that_tell_nothing_pass_no_persona():
    chance = np.random.default_rng(0)
    scores = chance.uniform(0.08, 0.12, 500)
    assert break_even(scores, chance.random(500) < 0.1) > scores.max()


def test_fitted_to_real_turns_it_knows_its_domain_and_follows_the_history(public_data, museum):
    embedder = Embedder(Default.defaults.embedder.base, 128, detect("cpu", exact=False))
    train = read_turns(public_data / "focus/recovered_train.json")
    scorers, domain = fit_selector(train[:500], embedder, 0)

    def strangeness(turn):
        return domain.strangeness(
            np.array([*embedder.embed(p.text for p in turn.knowledge).values()])
        )

    assert strangeness(train[-1]) < Default.defaults.strangeness_limit < strangeness(museum[0])
    passages = ["The Brindle Ferry first sailed in 1921.", "Quorn Abbey was founded by monks."]
    personas = ["I love boats.", "I am a nurse."]

    def scores(reply):
        conversation = Conversation(chat("What is this?", reply, "How old?", persona=personas))
        vectors = embedder.embed([*conversation.embedded_texts(), *passages, "Boats sail here."])
        rows = passage_features(conversation, passages, scorers.rarity, vectors)
        used = persona_features(conversation, "Boats sail here.", scorers.rarity, vectors)
        shares = scorers.passage(rows, cohesion(passages, vectors), False)
        return shares.argmax(), scorers.persona(used)

    ferry, fresh = scores("This is the Brindle Ferry.")
    abbey, _ = scores("This is Quorn Abbey.")
    _, stale = scores("This is the Brindle Ferry, and you love boats.")
    assert (ferry, abbey) == (0, 1)
    assert fresh[0] > stale[0] and fresh[0] > fresh[1]


def test_position_counts_within_an_article_and_nowhere_else():
    flat, gate = Dense(weight=[[0]], bias=[0]), Dense(weight=[[100]], bias=[-20])
    scorer = PassageScorer(features=["x"], mixed=flat, document=flat, gate=gate)

    def odds(alike, first):
        shares = np.exp(scorer([{"x": 0}] * 3, alike, is_lead(first)))
        return pytest.approx((shares / shares[0]).tolist())

    lead = "St. Anne's (est. 1820) is a church in Quorn."
    assert odds(0.5, lead) == [1, 1 / 2, 1 / 3]
    assert odds(0.0, lead) == [1, 1, 1] and odds(0.5, "It opens at nine.") == [1, 1, 1]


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


def test_a_log_with_one_passage_a_turn_borrows_negatives_from_other_turns():
    logs = [chat("Why?", knowledge=[f"Fact {n}."], knowledge_index=0) for n in "abcdef"]
    assert all(
        contest.given and contest.answer not in contest.given for contest in contests(logs, 0)
    )


def test_the_generator_trains_on_missed_personas_and_on_plausible_wrong_ones():
    fields = {"persona": ["I ski.", "I like castles.", "I have a dog."], "persona_indices": [0]}
    labelled = [chat("Which castle?", id=n, **fields) for n in range(1000)]
    config = Default.defaults.generator
    seen = [noisy_grounding(config, 0, turn).persona_indices for turn in labelled]
    kept, plausible, other = (sum(index in one for one in seen) / 1000 for index in range(3))
    assert 1 - kept == pytest.approx(config.persona_drop, abs=0.04)
    assert plausible == pytest.approx(config.persona_add, abs=0.04) and 0 < other < 0.03


def test_in_8_bits_real_encoders_stay_near_fp32(turns):
    passages = [passage.text for passage in turns[0].knowledge]
    exact, fast = detect("cpu", exact=True), detect("cpu", exact=False)

    def outputs(hardware):
        ranker = WindowRanker(Default.defaults.general.base, 192, hardware)
        [scored] = ranker.score([Query(turns[0])], [turn_windows(turns[0])])
        vectors = Embedder(Default.defaults.embedder.base, 128, hardware).embed(passages)
        return scored.logits, np.array(list(vectors.values()))

    logits, vectors = outputs(replace(fast, dtype=exact.dtype))
    true_logits, true_vectors = outputs(exact)
    assert logits == pytest.approx(true_logits, abs=0.3)
    assert (vectors * true_vectors).sum(1).min() > 0.99


def test_real_embeddings_are_those_of_sentence_transformers():
    base, texts = Default.defaults.embedder.base, ["I like to ski.", "Where is the old harbour?"]
    ours = Embedder(base, 128, detect("cpu", exact=True)).embed(texts)
    theirs = SentenceTransformer(base).encode(texts)
    assert [
        ours[text] @ vector for text, vector in zip(texts, theirs, strict=True)
    ] == pytest.approx([1, 1], abs=1e-4)
