"""The same turns, saved in every way that people save them."""

import csv
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from groundray.data.reading import SAMPLE, read_turns
from groundray.errors import GroundrayError
from tests.commands import call

FIELDS = {"id", "messages", "persona", "knowledge", "reply", "knowledge_index", "persona_indices"}
RECORDS = [turn.model_dump(include=FIELDS) for turn in read_turns(SAMPLE / "valid.jsonl")[:6]]
HEADER = list(RECORDS[0])
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def cells(records, encode=json.dumps):
    return [[encode(v) if isinstance(v, list) else v for v in one.values()] for one in records]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.create_sheet("Notes").append(["Exported on Monday"])
    book.save(content)
    return content.getvalue()


def in_parquet(records):
    content = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), content)
    return content.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_turns(folder / name)


ROWS = [HEADER, *cells(RECORDS)]
UNTIDY = [["Support chats"], [], [f" {name.upper().replace('_', ' ')} " for name in HEADER]]
SAVED = {
    "array.json": b"\xef\xbb\xbf" + json.dumps(RECORDS, indent=2).encode(),
    "wrapped.json.xz": lzma.compress(json.dumps({"data": RECORDS}).encode()),
    "lines.jsonl.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "plain.csv": table(ROWS),
    "pandas.csv": table([HEADER, *cells(RECORDS, repr)]),
    "excel.CSV": b"\xef\xbb\xbf" + table([*UNTIDY, *ROWS[1:], [""] * 7], delimiter=";"),
    "joined.tsv": table([*ROWS[:3], HEADER, *ROWS[3:]], delimiter="\t"),
    "one.zip": zipped("chats.csv", table(ROWS)),
    "book.xlsx": workbook([*UNTIDY, *ROWS[1:]]),
    "frame.parquet": in_parquet(RECORDS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_same_turns(tmp_path, name):
    turns = read(tmp_path, name, SAVED[name])
    assert [turn.model_dump(include=FIELDS) for turn in turns] == RECORDS


texts = st.text(st.characters(exclude_categories=("Cs", "Cc")) | st.just("\n"), min_size=1)
stripped = texts.map(lambda text: text.strip().lstrip("\ufeff").strip()).filter(bool)


@seeded
@given(st.lists(st.tuples(stripped, stripped), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_a_table(tmp_path_factory, pairs, delimiter):
    content = table([["Question", "Answer"], *pairs], delimiter=delimiter)
    turns = read(tmp_path_factory.mktemp("table"), "t.csv", content)
    assert [(turn.question, turn.reply) for turn in turns] == pairs


@seeded
@given(st.sampled_from(sorted(SAVED)), st.floats(0, 1), st.binary(max_size=8))
def test_a_damaged_file_is_read_or_refused_with_its_name(tmp_path_factory, name, share, noise):
    content = SAVED[name][: int(share * len(SAVED[name]))] + noise
    try:
        assert len(read(tmp_path_factory.mktemp("damaged"), name, content)) <= len(RECORDS) + 1
    except GroundrayError as error:
        assert name in str(error)


def test_a_row_for_each_message_may_interleave_conversations(tmp_path):
    rows = "a,Agent,Hello\nb,customer,Hours?\na,Customer,Hi\na,customer,Price?\nb,agent,9 to 5\n"
    rows += "a,agent,£3\na,agent,Each\nb,customer,Thanks\n"
    turns = read(tmp_path, "chats.csv", f"Conversation ID,Speaker,Text\n{rows}")
    assert [(turn.id, turn.utterances, turn.reply) for turn in turns] == [
        ("a/1", ["Hello", "Hi\nPrice?"], "£3\nEach"),
        ("b/1", ["Hours?"], "9 to 5"),
        ("b/2", ["Hours?", "9 to 5", "Thanks"], None),
    ]


def test_earlier_rows_are_the_history_and_numbered_columns_a_list(tmp_path):
    header = (
        "ticket id,question,answer,persona,knowledge 1,knowledge 2,knowledge_index,persona_indices"
    )
    first, second = read(tmp_path, "t.csv", f"{header}\n7,Q1,A1,I ski.,x,y,1,0\n7,Q2,A2,,z,,,\n")
    assert (first.persona, first.persona_indices, first.knowledge_index) == (["I ski."], [0], 1)
    assert (second.utterances, len(second.knowledge)) == (["Q1", "A1", "Q2"], 1)


def test_json_may_be_loose_too(tmp_path):
    said = [{"Role": "User", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    lines = [{"Messages ": "Where?", "persona": "I ski.", "knowledge": None}, said]
    turn, log = read(tmp_path, "t.jsonl", "\n".join(map(json.dumps, lines)))
    assert (turn.question, turn.persona, log.reply) == ("Where?", ["I ski."], "Hello")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "is a header with `messages`"),
        ("question,reply\nHi,Hello\nWell, then,Yes\n", "line 3: more cells"),
        ("question,reply\nHi\n", "line 2: fewer cells"),
        ('question,reply\n"Hi,Hello\n', "line 2: unexpected end of data"),
        ("question,answer,response\nHi,a,b\n", "answer and response could each be the reply"),
        ("question,persona\nHi,\"['a' 'b']\"\n", "line 2: persona starts as a list"),
        ("question,knowledge1,knowledge2\nHi,,b\n", "from the first"),
        ("Customer,Message,Agent\nMaria,Hi,Sam\n", "name one `question`"),
        ("role,content\nuser,Hi\n", "needs a dialogue_id"),
        ("chat_id,role,content\n1,Maria,Hi\n", "line 2: the role 'Maria' is unknown"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(GroundrayError, match=cause):
        read(tmp_path, "t.csv", content)


def test_check_reports_every_fault_and_finding(tmp_path, capsys):
    long = RECORDS[1] | {"id": "long", "knowledge": ["word " * 400], "knowledge_index": 0}
    wrong = [RECORDS[2] | {"knowledge_index": 99}, RECORDS[2] | {"persona_indices": [99]}]
    (file := tmp_path / "t.json").write_text(json.dumps([RECORDS[0], RECORDS[0], long, *wrong]))
    error = call("check", file, "--valid", SAMPLE / "valid.jsonl", "--json")
    assert "item 4: knowledge_index 99" in error and "item 5: persona index 99" in error
    found = json.loads(capsys.readouterr().out)
    assert (found["turns"], found["duplicates"], found["repeated_ids"]) == (3, 1, 1)
    assert found["examples"]["likely_truncated"] == ["long"] and found["shared_dialogues"] >= 1


def test_ratings_go_out_as_text_and_come_back_as_ssa(tmp_path, capsys):
    (data := tmp_path / "t.json").write_text(json.dumps(RECORDS[:2]))
    replies = [json.dumps({"id": one["id"], "reply": "=SUM(A1)"}) for one in RECORDS[:2]]
    (made := tmp_path / "p.jsonl").write_text("\n".join(replies))
    assert call("ratings", "export", made, "--data", data, "--out", tmp_path / "s.csv") == 0
    with (tmp_path / "s.csv").open(encoding="utf-8-sig", newline="") as sheet:
        header, first, second = csv.reader(sheet)
    assert first[3] == "'=SUM(A1)"
    sheets = [tmp_path / f"{rater}.csv" for rater in range(3)]
    for sheet, specific in zip(sheets, ("yes", "1", "no"), strict=True):
        sheet.write_bytes(
            table([header, [*first[:4], "Yes", specific], [*second[:4], "no", "yes"]])
        )
    capsys.readouterr()
    assert call("ratings", "score", *sheets, "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["sensibleness"], result["specificity"], result["ssa"]) == (50, 50, 50)
