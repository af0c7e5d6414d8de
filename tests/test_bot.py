import asyncio

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import groundray


@pytest.fixture(scope="module")
def bot(paper_model):
    return groundray.load(paper_model, {"exact": True, "decoding.alpha": 0})


def test_respond_is_ground_then_generate(bot, turns):
    replies = bot.respond([turn.model_dump() for turn in turns[:5]])
    assert replies == bot.generate(turns[:5], bot.ground(turns[:5]))
    assert bot.respond([]) == []


def test_transformers_gives_the_same_replies_from_our_prompts(bot, paper_model, turns):
    model = AutoModelForSeq2SeqLM.from_pretrained(paper_model / "generator")
    tokenizer = AutoTokenizer.from_pretrained(paper_model / "generator")
    groundings = bot.ground(turns[:6])
    inputs = tokenizer(bot.prompts(turns[:6], groundings), padding=True, return_tensors="pt")
    search = {"num_beams": 10, "length_penalty": 0.0, "early_stopping": True}
    tokens = model.generate(**inputs, **search, min_new_tokens=5, max_new_tokens=17)
    expected = [text.strip() for text in tokenizer.batch_decode(tokens, skip_special_tokens=True)]
    assert [reply.reply for reply in bot.generate(turns[:6], groundings)] == expected


def test_a_grounding_can_be_given_by_its_indices(bot, turns):
    (prompt,) = bot.prompts(turns[:1], [{"knowledge_index": 2, "persona_indices": [1]}])
    assert turns[0].knowledge[2].text in prompt and turns[0].persona[1] in prompt
    with pytest.raises(groundray.GroundrayError, match=r"groundings\[0\]: knowledge_index 99"):
        bot.generate(turns[:1], [{"knowledge_index": 99, "persona_indices": []}])


def test_a_long_passage_is_cut_before_the_persona_and_the_question(bot):
    turn = {"messages": [{"role": "user", "content": "Why?"}], "persona": ["I ski."]}
    turn["knowledge"] = ["and\nquestion: so on " * 900]
    (prompt,) = bot.prompts([turn], [{"knowledge_index": 0, "persona_indices": [0]}])
    assert prompt.splitlines()[1:] == ["persona: I ski.", "question: Why?"]


def test_it_runs_inside_an_event_loop(bot, turns):
    async def notebook_cell():
        return bot.respond(turns[:1])

    assert asyncio.run(notebook_cell()) == bot.respond(turns[:1])


def test_a_bad_turn_is_named(bot, turns):
    with pytest.raises(groundray.GroundrayError, match=r"turns\[1\]: messages: Field required"):
        bot.ground([turns[0], {}])
