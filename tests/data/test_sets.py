import tarfile

import pytest

from groundray.data.reading import read_turns
from groundray.errors import GroundrayError
from tests.commands import call

PARLAI = "1 your persona: i ski.\n2 hi\thello\n3 why ?\tfun .\t\tno .|fun .\n1 hey\tyo\n"


@pytest.mark.parametrize(
    ("archive", "inner", "turns", "kind"),
    [
        ("personachat", "valid_self_original_no_cands.txt", 7801, "persona"),
        ("personachat", "blended_skill_talk.csv", 2867, "blended"),
        ("empathetic-dialogues", "afraid.csv", 1650, "empathy"),
        ("topical-chat", "conversations/valid_freq.json", 11142, "knowledge"),
        ("ubuntu-irc", "dev", 1459, None),
    ],
)
def test_public_sets_are_read_in_their_own_formats(
    public_data, tmp_path, archive, inner, turns, kind
):
    with tarfile.open(public_data / f"{archive}.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    read = read_turns(tmp_path / archive / inner)
    assert len({turn.id for turn in read}) == len(read) == turns
    assert all(turn.reply and turn.kind == kind for turn in read)


def test_parlai_lines_become_turns_with_their_persona_and_candidates(tmp_path):
    (file := tmp_path / "chats.txt").write_bytes(PARLAI.replace("\n", "\r\n").encode("utf-8-sig"))
    _, second, other = read_turns(file)
    assert (second.utterances, second.reply) == (["hi", "hello", "why ?"], "fun .")
    assert (second.persona, second.candidates) == (["i ski."], ["no .", "fun ."])
    assert not other.persona and other.dialogue_id != second.dialogue_id
    file.write_text(PARLAI + "just a line\n")
    with pytest.raises(GroundrayError, match="line 5"):
        read_turns(file)


def test_a_table_is_known_by_its_columns_and_a_strange_actor_is_refused(tmp_path):
    table = '"Text", Actor,dialog_id\nI fell.,none,1\nI fell!,Speaker,1\n"Oh, no.",listener ,1\n'
    (file := tmp_path / "sad.csv").write_text(table)
    [turn] = read_turns(file)
    assert (turn.utterances, turn.reply) == (["I fell!"], "Oh, no.")
    file.write_text(table.replace("listener", "friend"))
    with pytest.raises(GroundrayError, match="unknown actor 'friend"):
        read_turns(file)


def test_an_irc_thread_is_untangled_and_its_speakers_history_lies_outside_it(tmp_path):
    said = ["<bo> old news", "<al> no sound", "<cy> wifi?", "<bo> al: try alsa", "<al> Bo, thanks"]
    (tmp_path / "day.ascii.txt").write_text("".join(f"[10:00] {line}\n" for line in said))
    with pytest.raises(GroundrayError, match=r"day\.annotation\.txt must lie beside"):
        read_turns(tmp_path)
    (tmp_path / "day.annotation.txt").write_text("1 1 -\n2 2 -\n1 3 -\n3 4 -\n")
    first, second = read_turns(tmp_path)
    assert (first.utterances, first.reply, first.future) == (["no sound"], "try alsa", ["thanks"])
    assert (first.speaker_history, second.speaker_history) == (["old news"], [])
    assert [message.role for message in second.messages] == ["assistant", "user"]


def test_convert_joins_sets_and_holds_out_whole_dialogues(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(PARLAI * 20)
    out, held = tmp_path / "train.jsonl", tmp_path / "test.jsonl"
    command = ["convert", tmp_path / "a.txt", tmp_path / "b.txt", "--out", out, "--held-out", held]
    assert call(*command, "--limit", 30) == 0
    ours, theirs = ([turn.dialogue_id for turn in read_turns(file)] for file in (out, held))
    assert 60 <= len(ours + theirs) <= 62 and set(ours).isdisjoint(theirs)
    assert {name[0] for name in theirs} == {"a", "b"}
    assert "must be a new .jsonl file" in call(*command)
