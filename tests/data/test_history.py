from groundray.data.history import respond_in_order, without_replies
from groundray.dialogue import Reply


def answer(turns, own):
    seen = {}

    def respond(batch):
        seen.update({t.id: [m.content for m in t.messages if m.role == "assistant"] for t in batch})
        return [
            Reply(id=turn.id, reply=f"own {turn.id}", knowledge_index=0, persona_indices=[])
            for turn in batch
        ]

    assert [reply.id for reply in respond_in_order(turns, respond, own)] == [t.id for t in turns]
    return seen


def test_gold_history_is_left_as_it_is(turns):
    assert answer(turns, own=False)[turns[2].id] == [turns[0].reply, turns[1].reply]


def test_own_history_replaces_the_replies_in_any_file_order(turns):
    assert answer(turns[::-1], own=True)[turns[8].id] == [f"own {t.id}" for t in turns[6:8]]


def test_own_history_never_shows_the_reply_to_a_turn_that_the_file_leaves_out(turns):
    assert answer([turns[0], turns[2]], own=True)[turns[2].id] == [f"own {turns[0].id}"]


def test_a_file_without_earlier_replies_gets_the_models_own(turns):
    bare = [without_replies(turn) for turn in turns[:3]]
    assert answer(bare, own=False)[turns[2].id] == [f"own {turn.id}" for turn in turns[:2]]
