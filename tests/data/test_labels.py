from groundray.data.labels import complete_labels
from groundray.data.reading import read_turns
from groundray.dialogue import Turn

LABELS = {"knowledge_index", "persona_indices"}


def unlabelled(turns):
    return [Turn(**turn.model_dump(exclude=LABELS)) for turn in turns]


def ask(**fields):
    messages = [{"role": "user", "content": "When?"}]
    return Turn(messages=messages, knowledge=["It opened in 2006.", "Dogs may enter."], **fields)


def test_derived_labels_agree_with_official_ones(public_data):
    official = read_turns(public_data / "focus" / "gold_sample.json")
    derived = {turn.id: turn for turn in complete_labels(unlabelled(official)).turns}
    kept = [turn for turn in official if turn.id in derived]
    right = sum(derived[turn.id].knowledge_index == turn.knowledge_index for turn in kept)
    assert len(kept) > 0.7 * len(official) and right > 0.9 * len(kept)


def test_a_persona_counts_when_the_reply_speaks_to_the_user_about_it():
    persona = ["I have a dog.", "I like trains."]
    replies = ["Dogs may enter, so bring your dog.", "Dogs may enter."]
    result = complete_labels([ask(persona=persona, reply=reply) for reply in replies])
    assert [(t.knowledge_index, t.persona_indices) for t in result.turns] == [(1, [0]), (1, [])]


def test_what_is_derived_or_dropped_is_counted():
    result = complete_labels([ask(reply="In 2006."), ask(reply="Lovely weather!"), ask()])
    assert len(result.turns) == result.derived_knowledge == 1
    assert "dropped 1 turns with no reply and 1 whose reply matches no passage" in result.report()


def test_given_labels_are_kept(turns):
    says_none = ask(reply="In 2006.", knowledge_index=None, persona_indices=[])
    result = complete_labels([*turns, says_none])
    assert result.turns == [*turns, says_none] and result.report() is None
