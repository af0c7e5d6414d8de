"""The ideas of Blender, RAG, FiD and PD-NRG, each with a check that fails without it."""

import math
import random
from itertools import product

import pytest
import torch

from groundray.authoring.scripts import Ask, ask_all
from groundray.bot import Bot
from groundray.config import DecodingConfig
from groundray.decoding.prompts import Prompt
from groundray.decoding.seq2seq import Seq2Seq
from groundray.dialogue import Grounding, Message, Passage
from groundray.english.words import sentences
from groundray.hardware import detect
from groundray.hybrid import blender
from groundray.hybrid.marginals import APART, BY_SEQUENCE
from groundray.hybrid.plans import Fact, Facts, plan
from groundray.hybrid.unlikelihood import negatives, overused
from groundray.networks.pretrained import load_seq2seq
from groundray.networks.seq2seq import token_log_probs
from groundray.systems import open_model

EXACT = detect("cpu", exact=True)
SCHEMES = ["token", *BY_SEQUENCE, *APART, "turn-token"]


@pytest.fixture(scope="module")
def later(logs):
    return next(turn for turn in logs if len(turn.messages) > 2 and len(turn.knowledge) > 2)


def step_of(system, turns, name="generator"):
    return next(step for step in system.steps(turns, turns) if step.name == name)


@torch.no_grad()
def probabilities(model, source, target):
    """Through transformers' own forward pass."""
    logits = model(torch.tensor([source]), labels=torch.tensor([target])).logits[0].double()
    return logits.softmax(1)[range(len(target)), target].tolist()


def brute_force(scheme, groups):
    """`groups` holds pairs of a passage's probability and those of the tokens under it."""
    if scheme == "turn-doc-only":
        return sum(brute_force("token", [group]) for group in groups) / len(groups)
    pairs = [(prior / len(groups), tokens) for group in groups for prior, tokens in group]
    length = len(pairs[0][1])
    if scheme in BY_SEQUENCE:
        return math.log(sum(prior * math.prod(tokens) for prior, tokens in pairs))
    ways = product(pairs, repeat=length)  # every way to give each token a passage of its own
    return math.log(sum(math.prod(p * own[t] for t, (p, own) in enumerate(way)) for way in ways))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rags_marginals_are_those_of_brute_force(model_of, later, scheme):
    turn = later.model_copy(update={"reply": "the museum"})
    system = open_model(model_of("rag", {"scheme": scheme, "documents": 2}, [turn]), {})
    bot, model = Bot(system), load_seq2seq(system.part("generator"))
    [grounding], author = bot.ground([turn]), system.author("generator")
    groups = author._groups(turn, grounding)
    assert len(groups) == (2 if scheme in APART else 1)
    target = [0, *author.model.reply_ids(turn.reply)]
    table = [[(math.exp(w), probabilities(model, p.ids, target)) for p, w in own] for own in groups]
    objective = step_of(system, [turn]).objective
    loss = objective.loss(objective.build().eval(), [objective.examples([turn])[0].inputs])
    assert -loss.item() == pytest.approx(brute_force(scheme, table), abs=1e-3)
    unforced = [[(prior, tokens[1:]) for prior, tokens in own] for own in table]  # no start token
    [decoded] = bot.likelihoods([turn], [grounding])
    assert decoded.log_prob == pytest.approx(brute_force(scheme, unforced), abs=1e-3)


def test_rag_turn_retrieves_for_each_turn(bot_of, logs):
    said = [("user", "Trams?"), ("assistant", "Many trams."), ("user", "Cheese?")]
    turn = logs[0].model_copy(
        update={
            "messages": [Message(role=role, content=text) for role, text in said],
            "persona": [],
            "knowledge": [Passage(text=text) for text in ("Trams.", "Boats.", "Cheese.")],
        }
    )
    for scheme, wanted in (("token", 1), ("turn-token", 2), ("turn-doc-only", 2)):
        bot = bot_of("rag", {"scheme": scheme, "documents": 1, "retriever.kind": "bm25"}, logs[:2])
        found = {passage.index for passage in bot.ground([turn])[0].knowledge}
        assert len(found) == wanted and found <= {0, 2}


@pytest.mark.parametrize(
    ("kind", "tuned"),
    [
        ("dense", ["0.context"]),
        ("colbert", ["0.context"]),
        ("polyfaiss", ["0.context", "0.learnt"]),
        ("joint-dpr-poly", ["0.context", "0.learnt"]),
        ("dpr-poly", ["0.context", "1.context", "1.learnt"]),
    ],
)
def test_the_replys_loss_reaches_the_query_encoder_alone(system_of, logs, kind, tuned):
    def reached(name):
        objective = step_of(system_of(name, {"retriever.kind": kind}), logs).objective
        network = objective.build().eval()
        objective.loss(network, [one.inputs for one in objective.examples(logs[:2])]).backward()
        own = network.finder.encoders.named_parameters()
        return sorted(
            {".".join(n.split(".")[:2]) for n, p in own if p.grad is not None and p.grad.any()}
        )

    assert reached("rag") == tuned and reached("fid") == []


def test_each_retriever_scores_in_its_own_way(bot_of, logs, later):
    kinds = ["dense", "bm25", "dpr-poly", "polyfaiss", "colbert", "generator"]
    bots = (bot_of("rag", {"retriever.kind": kind}, logs[:2]) for kind in kinds)
    scores = {tuple(round(p.score, 6) for p in bot.ground([later])[0].knowledge) for bot in bots}
    assert len(scores) == len(kinds)


def test_fid_takes_the_retriever_that_rag_trained(model_of, bot_of, logs):
    rag = model_of("rag", {"documents": 3}, logs[:4], updates=3)
    borrowing = {"documents": 3, "retriever.base": str(rag / "generator/retriever")}
    theirs = Bot(open_model(rag, {})).ground(logs[:2])
    assert bot_of("fid", borrowing, logs[:4], updates=1).ground(logs[:2]) == theirs
    assert bot_of("fid", {"documents": 3}, logs[:4]).ground(logs[:2]) != theirs


@pytest.mark.parametrize("rounds", ["same", "separate"])
def test_a_second_round_searches_with_the_first_rounds_reply(model_of, logs, rounds):
    folder = model_of("rag", {"second_round": rounds, "documents": 2}, logs[:2], updates=1)
    system = open_model(folder, {})
    drafts = system._drafter("generator" if rounds == "same" else "first", None)(logs[:2])
    once = Bot(system.override({"second_round": "none"}))
    assert Bot(system).ground(logs[:2]) == once.ground(drafts) != once.ground(logs[:2])


def test_rag_searches_the_index_with_its_own_query_encoder(model_of, logs, small_index):
    folder = model_of("rag", {"documents": 2, "retriever.shortlist": 2}, logs[:4], updates=3)
    system = open_model(folder, {"index": small_index})
    index, bot = system.passage_index(), Bot(system)
    for turn in logs[:4]:
        asked = turn.model_dump(include={"messages", "persona"})
        found, best = bot.ground(
            [asked, asked | {"knowledge": [index[i] for i in range(len(index))]}]
        )
        assert found.knowledge_index == best.knowledge_index


def test_fusion_encodes_passages_apart_and_decodes_them_together(tiny_bart):
    model, target = load_seq2seq(tiny_bart), [0, 50, 60, 2]
    a, b = Prompt([0, 11, 12, 2]), Prompt([0, 21, 22, 23, 2])

    def trained(*prompts):
        one = Prompt.joined(prompts)
        return token_log_probs(model, [one.ids], [target], [one.parts])[1:].sum().item()

    [[decoded]] = ask_all(
        [Ask.to_score(Seq2Seq(tiny_bart, EXACT), Prompt.joined([a, b]), target[1:])]
    )
    assert trained(a, b) == pytest.approx(trained(b, a), abs=1e-4) == decoded.log_prob
    assert trained(a, b) != pytest.approx(trained(a), abs=1e-2)


def test_blocking_against_the_context_keeps_its_n_grams_out(tiny_bart):
    model, prompt = Seq2Seq(tiny_bart, EXACT), Prompt([0, 11, 12, 2])
    settings = DecodingConfig(beam_size=2, min_length=12, max_length=12, no_repeat_ngram_size=3)
    [[free, _]] = ask_all([Ask(model, prompt, settings)])
    [[blocked, _]] = ask_all([Ask(model, prompt._replace(blocked=[free.ids]), settings)])
    grams = [{one.ids[i : i + 3] for i in range(10)} for one in (free, blocked)]
    assert grams[0].isdisjoint(grams[1])


def test_unlikelihood_marks_repeats_copies_and_overused_phrases():
    assert negatives([1, 2, 3, 1, 2, 3, 9], [], set()) == [0, 0, 0, 1, 1, 1, 0]
    assert negatives([9, 1, 2, 3], [[1, 2, 3]], set()) == [0, 1, 1, 1]
    assert overused([[1, 2, 3]] * 3 + [[4, 5, 6]] * 3, [[4, 5, 6]]) == {(1, 2, 3)}


def test_unlikelihood_makes_the_marked_tokens_less_likely(model_of, logs):
    system = open_model(model_of("blender", {"unlikelihood.weight": 1}, logs[:2]), {})
    objective = step_of(system, logs[:2], "unlikelihood").objective
    source, target, *_ = objective.examples(logs[:1])[0].inputs
    network, written = objective.build().eval(), [0, 2]
    losses = [
        objective.loss(network, [(source, target, written, [False, mark])])
        for mark in (False, True)
    ]
    chance = probabilities(network, source, written)[1]
    assert (losses[1] - losses[0]).item() == pytest.approx(-math.log(1 - chance), abs=1e-3)


def test_blending_shows_the_true_reply_for_its_share_and_never_otherwise(model_of, logs):
    folder = model_of("blender", {"refine": "replies", "unlikelihood.weight": 0}, logs[:20])
    for share, least, most in ((0, 0, 0), (0.5, 4, 16), (1, 20, 20)):
        shown = step_of(open_model(folder, {"true_share": share}), logs).objective.retrieve(
            logs[:20]
        )
        assert least <= sum(text == t.reply for text, t in zip(shown, logs, strict=False)) <= most
    bot = Bot(open_model(folder, {}))
    assert "\nretrieved: " in bot.prompts(logs[:1], bot.ground(logs[:1]))[0]


def test_blender_learns_when_to_use_a_passage_and_how_long_to_be(bot_of, logs):
    def turn(question, reply, index):
        messages = [Message(role="user", content=question)]
        return logs[0].model_copy(
            update={"messages": messages, "reply": reply, "knowledge_index": index}
        )

    turns = [turn("when was it built", "the " * 35, 0), turn("hello there", "hi", None)]
    settings = {"refine": "knowledge", "length": "predicted", "unlikelihood.weight": 0}
    bot = bot_of("blender", settings | {"decoding.max_length": 40}, turns, updates=25)
    long, short = bot.respond(turns)
    assert [blender.length_label(one)[0][1] for one in turns] == ["30", "1"]
    assert long.usage.reply_tokens >= 30 > short.usage.reply_tokens
    assert long.knowledge and not short.knowledge and short.knowledge_index is not None


def test_only_the_dependent_policy_heeds_whether_a_fact_was_told():
    def uses(policy, is_new):
        plans = (
            plan(policy, "inform", Fact("x"), True, is_new, random.Random(n)) for n in range(30)
        )
        return {any(frame.use_knowledge for frame in frames) for frames in plans}

    assert (uses("knowledge-dependent", True), uses("knowledge-dependent", False)) == (
        {True},
        {False},
    )
    assert (
        uses("knowledge-independent", True) == uses("knowledge-independent", False) == {True, False}
    )
    facts = Facts([Passage(text="Otters swim well. They eat crabs.", title="Otter")])
    assert facts.closest("Do they eat crabs?")[0] == ("They eat crabs.", "Otter")


def test_a_plan_is_realised_sentence_by_sentence(model_of, logs):
    turn = logs[0].model_copy(update={"reply": "It opened in May. Have you seen it?"})
    system = open_model(model_of("pd-nrg", None, [turn], updates=20), {})
    first, second = step_of(system, [turn]).objective.lessons([turn])
    assert [first.reply, second.reply] == sentences(turn.reply)
    assert dict(first.fields)["next"] == "inform"
    assert (dict(second.fields)["next"], dict(second.fields)["so far"]) == ("question", first.reply)
    [reply] = Bot(system).generate([turn], [Grounding.labelled(turn)])
    assert reply.state["plan"][0].keys() == {"act", "topic", "knowledge", "use_knowledge"}
