"""The ideas of the generative systems, each with a check that fails without it."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from groundray.authoring.scripts import Ask, ask_all
from groundray.bot import Bot
from groundray.config import DecodingConfig
from groundray.decoding.causal import Causal
from groundray.decoding.prompts import Prompt
from groundray.dialogue import Grounding, Message, Turn
from groundray.errors import GroundrayError
from groundray.hardware import detect
from groundray.networks.evolved import Evolved, EvolvedShape
from groundray.networks.gpt2 import Gpt2
from groundray.networks.pretrained import load_gpt2
from groundray.networks.weights import Live
from groundray.systems import open_model

EXACT = detect("cpu", exact=True)
EVOLVED = {"network": "evolved", "evolved.width": 16, "evolved.heads": 2, "evolved.vocabulary": 400}


def exchange(question, reply, **fields):
    return Turn(messages=[Message(role="user", content=question)], reply=reply, **fields)


def objective_of(system, turns, name="generator"):
    return next(step for step in system.steps(turns, turns) if step.name == name).objective


def test_gpt2_decodes_as_transformers_does(tiny_gpt2):
    model, reference = (
        Causal.load(tiny_gpt2, EXACT, 64),
        AutoModelForCausalLM.from_pretrained(tiny_gpt2),
    )
    greedy = DecodingConfig(strategy="greedy", min_length=1, max_length=12)
    prompts = [[5, 9, 33], [7, 0, 40, 41, 42, 90, 3], [8]]
    for ids, [found] in zip(
        prompts, ask_all([Ask(model, Prompt(i), greedy) for i in prompts]), strict=True
    ):
        logits = reference(torch.tensor([[*ids, 0, *found.ids]])).logits[0, len(ids) : -1]
        best = logits.log_softmax(1).max(1)
        assert best.indices.tolist() == list(found.ids)
        assert best.values.sum().item() == pytest.approx(found.log_prob, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("dialogpt", {}),
        ("plato2", {"latent_acts": 0}),
        ("meena", EVOLVED),
        ("wechat-dpm", {"topic_shifts": 0}),
        ("dialogbert", {"regression_weight": 0, "order_weight": 0}),
    ],
    ids=str,
)
def test_decoding_gives_a_reply_the_probability_that_training_does(model_of, logs, name, settings):
    system = open_model(model_of(name, settings, logs[:3], updates=3), {})
    objective, bot = objective_of(system, logs[:3]), Bot(system)
    network = objective.build().eval()
    if name in ("meena", "dialogbert"):
        network = bot._generator._author.model.engine._adapter._network
    elif name == "wechat-dpm":
        network.lm = load_gpt2(system.part("generator"))
        network.restore(system.part("generator"))
    else:
        network = load_gpt2(system.part("generator"))
    inputs = [one.inputs for one in objective.examples(logs[:3])]
    loss = (
        objective.terms(network, inputs)[0]
        if name == "wechat-dpm"
        else objective.loss(network, inputs)
    )
    given = [Grounding.given(t, t.knowledge_index, list(range(len(t.persona)))) for t in logs[:3]]
    assert -sum(one.log_prob for one in bot.likelihoods(logs[:3], given)) == pytest.approx(
        loss.item(), rel=1e-4
    )


def test_an_open_prompt_sees_itself_whole_and_the_reply_only_its_past(tiny_gpt2):
    gpt2 = Gpt2(load_gpt2(tiny_gpt2).transformer, Live(False))
    base, context, reply = (
        gpt2.states([ids], [3])[0] for ids in ([5, 6, 7, 8, 9], [5, 6, 1, 8, 9], [5, 6, 7, 8, 1])
    )
    assert not torch.allclose(base[0], context[0]) and torch.allclose(base[:4], reply[:4])


def test_the_evolved_blocks_use_their_branches_and_never_look_ahead():
    torch.manual_seed(0)
    network = Evolved(EvolvedShape(vocabulary=300, width=16, heads=2))
    memory, present = network.encode([[1, 2, 3], [1, 2, 3, 4, 5, 6]], ())
    assert torch.allclose(memory[0, :3], network.encode([[1, 2, 3]], ())[0][0], atol=1e-5)
    one, other = (
        network.decode(torch.tensor([ids] * 2), memory, present) for ids in ([1, 2, 3], [1, 2, 9])
    )
    assert torch.allclose(one[:, :2], other[:, :2], atol=1e-5)
    network.head(one).logsumexp(2).sum().backward()
    convolutions = [p for name, p in network.named_parameters() if "along.weight" in name]
    assert len(convolutions) == 8 and all(p.grad.any() for p in convolutions)


def test_latent_acts_learn_the_several_replies_to_one_message(model_of):
    turns = [exchange("what now", reply) for reply in ("the museum", "a bridge")]
    system = open_model(model_of("plato2", {"latent_acts": 4}, turns, updates=2), {})
    objective = objective_of(system, turns, "latent")
    network = objective.build()
    objective.loss(network, [one.inputs for one in objective.examples(turns)]).backward()
    assert all(network.heads[name].weight.grad.any() for name in ("act", "bag"))
    author = system.writer()._author
    each = author.alternatives(turns[0], Grounding.labelled(turns[0]))
    scores = ask_all([Ask.to_score(author.model, prompt, [5, 0]) for prompt, _ in each])
    assert len({found.log_prob for [found] in scores}) == 4


def test_dialogberts_two_tasks_can_each_be_learnt(system_of, logs):
    torch.manual_seed(0)
    turns = [turn for turn in logs if len(turn.messages) > 2][:4]
    objective = objective_of(system_of("dialogbert"), turns)
    inputs, network = [one.inputs for one in objective.examples(turns)], objective.build().eval()
    prompts, optimizer = (
        [lesson.prompt for lesson, _ in inputs],
        torch.optim.Adam(network.parameters(), 0.003),
    )
    objective.loss(network, inputs).backward()
    assert network.converter.weight.grad.any() and network.order.weight.grad.any()
    losses = []
    for _ in range(40):
        read = network.read([p.ids for p in prompts], [p.parts for p in prompts])
        losses.append(
            torch.stack(
                [network.masked_regression(*read, inputs[0][1]), network.order_ranking(*read)]
            )
        )
        optimizer.zero_grad()
        losses[-1].sum().backward()
        optimizer.step()
    assert (sum(losses[-5:]) < 0.7 * sum(losses[:5])).all()


def test_each_loss_of_the_planning_model_trains_its_flow(system_of, logs):
    objective = objective_of(system_of("wechat-dpm"), logs)
    network, inputs = objective.build().eval(), [one.inputs for one in objective.examples(logs[:3])]
    torch.nn.init.normal_(network.heads["merge"].weight)
    for term in objective.terms(network, inputs):
        assert torch.autograd.grad(term, network.heads["step"].weight, retain_graph=True)[0].any()


def test_topic_shifts_put_another_dialogue_first(system_of):
    turns = [exchange(f"question {n}", "yes") for n in range(40)]
    for share, least, most in ((0, 0, 0), (0.5, 10, 30)):
        made = objective_of(system_of("wechat-dpm", {"topic_shifts": share}), turns).examples(turns)
        assert least <= sum(one.inputs.prompt.count(0) > 1 for one in made) <= most


STYLED = [
    exchange("what now", "the museum", style="calm"),
    exchange("what now", "a bridge", style="bold"),
]
SHORT = {"decoding.min_length": 1, "decoding.strategy": "greedy"}


def test_a_request_gets_the_style_that_it_names(bot_of):
    bot = bot_of("style", SHORT | {"style_share": 1}, STYLED, updates=120)
    assert [reply.reply for reply in bot.respond(STYLED)] == [turn.reply for turn in STYLED]
    with pytest.raises(GroundrayError, match="style must be one of bold, calm"):
        bot.respond([exchange("hi", None, style="loud")])


def test_style_dropout_and_the_retrieved_reply_shape_the_prompt(model_of):
    system = open_model(model_of("style", {"method": "retrieve-and-transfer"}, STYLED), {})
    tokens = system.causal().tokens
    prompts = tokens.decode(
        [one.inputs.prompt for one in objective_of(system, STYLED).examples(STYLED * 30)]
    )
    assert 35 < sum(prompt.endswith("way:") for prompt in prompts) < 55
    assert "a bridge" in prompts[0] and "the museum" in prompts[1]  # never its own


def test_pplm_steers_a_generator_that_was_never_told_a_style(model_of):
    folder = model_of("style", {"method": "pplm", "pplm.step_size": 0.3}, STYLED * 2, updates=60)
    crossed = [
        turn.model_copy(update={"style": other.style})
        for turn, other in zip(STYLED, STYLED[::-1], strict=True)
    ]

    def gain(iterations):
        bot = Bot(open_model(folder, {"pplm.iterations": iterations}))
        fitting, other = (bot.likelihoods(turns, bot.ground(turns)) for turns in (STYLED, crossed))
        return sum(a.log_prob - b.log_prob for a, b in zip(fitting, other, strict=True))

    assert gain(0) == pytest.approx(0, abs=1e-5) and gain(2) > 0.05
