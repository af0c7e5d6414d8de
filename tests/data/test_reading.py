import json

import pytest

from groundray.data.reading import SAMPLE, read_predictions, read_turns
from groundray.errors import GroundrayError

ASK = {"messages": [{"role": "user", "content": "Where?"}]}


def write(path, *objects):
    path.write_text("".join(f"{json.dumps(fields)}\n" for fields in objects))
    return path


def focus(path, *utterances):
    dialogue = {"dialogID": "D", "persona": ["I ski.", "I row."], "utterance": list(utterances)}
    return write(path, {"data": [dialogue]})


def test_only_messages_are_required_and_passages_take_both_forms(tmp_path):
    knowledge = ["Plain.", {"text": "Titled.", "title": "T", "source": "t.md"}]
    first, second = read_turns(write(tmp_path / "t.jsonl", ASK, ASK | {"knowledge": knowledge}))
    assert (first.id, first.persona, first.knowledge, first.persona_indices) == ("1", [], [], None)
    assert [passage.content for passage in second.knowledge] == ["Plain.", "T: Titled."]


def test_byte_order_mark_crlf_and_blank_lines_change_nothing(tmp_path):
    clean = SAMPLE / "valid.jsonl"
    saved = tmp_path / "saved.JSONL"
    saved.write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_turns(saved) == read_turns(clean)


@pytest.mark.parametrize("index", [1.0, "1"])
def test_an_index_may_be_written_as_a_data_frame_would(tmp_path, index):
    fields = ASK | {"knowledge": ["a", "b"], "knowledge_index": index}
    assert read_turns(write(tmp_path / "t.jsonl", fields))[0].knowledge_index == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [', "line 2, column 15: not valid JSON"),
        ("[1]", "line 2: expected a JSON object"),
        ("{}", "line 2: messages: Field required"),
        (json.dumps(ASK | {"knowledge_index": 0}), "out of range for 0 passages"),
        (json.dumps(ASK | {"persona": ["a"], "persona_indices": [-1]}), "persona index -1"),
        (json.dumps(ASK | {"persona": ["a", "b"], "persona_indices": [True]}), "not true or false"),
        (json.dumps(ASK | {"personas": ["a"]}), "did you mean 'persona'"),
        (json.dumps(ASK | {"persona": ["\ud800"]}), "persona.0"),
        ('{"messages": [{"role": "assistant", "content": "Hi"}]}', "must be the user's"),
        ('{"messages": [{"role": "user", "content": " "}]}', "last message is empty"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    path = tmp_path / "bad.jsonl"
    path.write_text(f"{json.dumps(ASK)}\n{line}\n")
    with pytest.raises(GroundrayError) as raised:
        read_turns(path)
    message = str(raised.value)
    assert message.startswith(f"{path}: line 2") and cause in message and "\n" not in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "holds no turns"), (b"\xff\xfe{", "line 1: not UTF-8"), (None, "No such")],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    path = tmp_path / "bad.jsonl"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(GroundrayError, match=f"bad.jsonl: .*{cause}"):
        read_turns(path)


def test_labelled_focus(tmp_path):
    utterance = {
        "dialogue1": ["Q1", "A1", "Q2", "A2"],
        "persona_candidates": list("abcdef"),
        "persona_grounding": [False, True, False, False, False, True],
        "knowledge_candidates": ["x", "y"],
        "knowledge_answer_index": 1,
    }
    (turn,) = read_turns(focus(tmp_path / "f.json", utterance))
    assert [message.content for message in turn.messages] == ["Q1", "A1", "Q2"]
    assert (turn.id, turn.reply) == ("D/1", "A2")
    assert (turn.knowledge_index, turn.persona_indices) == (1, [1, 5])


def test_public_test_shape_keeps_earlier_questions(tmp_path):
    utterances = [{f"dialogue{n}": f"Q{n}", "knowledge_candidate": ["x"]} for n in (1, 2)]
    _, turn = read_turns(focus(tmp_path / "f.json", *utterances))
    assert [(m.role, m.content) for m in turn.messages] == [("user", "Q1"), ("user", "Q2")]
    assert (turn.id, turn.reply, turn.persona_indices) == ("D/2", None, None)
    assert turn.persona == ["I ski.", "I row."]


def test_a_bad_focus_turn_is_named(tmp_path):
    utterance = {"dialogue1": ["Q", "A"], "knowledge_candidates": [], "knowledge_answer_index": 3}
    with pytest.raises(GroundrayError, match=r"f.json: dialogue D, turn 1: knowledge_index 3"):
        read_turns(focus(tmp_path / "f.json", utterance))


@pytest.mark.parametrize(("name", "count"), [("gold_sample", 63), ("recovered_train", 2623)])
def test_real_focus_files(public_data, name, count):
    assert len(read_turns(public_data / "focus" / f"{name}.json")) == count


def test_predictions_are_matched_by_id(tmp_path):
    turns = read_turns(write(tmp_path / "t.jsonl", ASK, ASK))
    path = write(tmp_path / "p.jsonl", {"id": "2", "reply": "b"}, {"id": 1, "reply": "a"})
    assert [p.reply for p in read_predictions(path, turns)] == ["a", "b"]
    with pytest.raises(GroundrayError, match="1 of 2 turns have no prediction, turn 1"):
        read_predictions(write(path, {"id": "2"}), turns)
    with pytest.raises(GroundrayError, match="line 1: id 9 is not in the data"):
        read_predictions(write(path, {"id": "9"}), turns)


def test_each_answer_of_a_chat_log_is_a_turn(tmp_path):
    roles = ["system", "user", "assistant", "user", "assistant"]
    log = {"id": "c", "messages": [{"role": r, "content": f"m{n}"} for n, r in enumerate(roles)]}
    turns = read_turns(write(tmp_path / "log.jsonl", log | {"persona": ["I ski."]}))
    assert [(t.id, t.dialogue_id, t.question, t.reply, t.persona) for t in turns] == [
        ("c/1", "c", "m1", "m2", ["I ski."]),
        ("c/2", "c", "m3", "m4", ["I ski."]),
    ]
