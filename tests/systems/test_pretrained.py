"""With the real networks."""

import json
import shutil

import pytest

import groundray
from groundray.bot import Bot
from groundray.errors import GroundrayError
from groundray.metrics.scores import score
from groundray.storage import read_manifest
from groundray.systems.base import System
from tests.commands import call, chat, printed

DOCUMENTS = {
    "visit.md": "# Pets\n\nDogs are not allowed inside.\n\n# Parking\n\nParking costs £2 an hour.",
    "staff/pay.txt": "Staff are paid on the 25th of each month.",
    "faq.md": "# Is there a joining fee?\n\nNo.",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("documents")
    for name, text in DOCUMENTS.items():
        (folder / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "docs" / name).write_text(text, encoding="utf-8")
    assert call("index", folder / "docs", "--out", folder / "kb") == 0
    return folder / "kb"


@pytest.fixture(scope="module")
def bot(index):
    return groundray.load("pretrained", index=index)


def reworded(bot, overrides, turns):
    return Bot(bot.system.override(overrides)).generate(turns, bot.ground(turns))


def test_the_museum_gets_its_facts_refusals_and_verified_noes(bot, museum):
    replies = bot.respond(museum)
    scores = score(museum, replies)
    assert scores["facts"] >= 85 and scores["declined"] == 100
    said = {turn.question: reply for turn, reply in zip(museum, replies, strict=True)}
    assert said["Can I bring my dog?"].reply.startswith("No. ")
    assert said["Hi there!"].status == "chat"
    assert said["Where should I have lunch?"].knowledge_index == 3  # for one who eats no meat
    assert said["Do you have lockers for luggage?"].knowledge_index is not None
    assert len(said["How much is an adult ticket including Ice and Iron?"].knowledge) == 2


def test_replies_from_an_index_cite_it_and_keep_to_the_documents_allowed(bot):
    question = "When are staff paid?"
    free, limited, none = bot.respond(
        [chat(question), chat(question, documents=["visit.md"]), chat(question, documents=[])]
    )
    assert "25th" in free.reply and free.sources == ["staff/pay.txt"]
    assert (limited.status, limited.sources) == ("refused", [])
    assert "25th" not in limited.model_dump_json()
    assert (none.status, none.knowledge_index) == ("refused", None)
    with pytest.raises(GroundrayError, match="brings its own knowledge"):
        bot.respond([chat(question, documents=["visit.md"], knowledge=["On Fridays."])])


def test_an_faqs_answer_is_quoted_with_its_question(bot):
    [reply] = bot.respond([chat("Do you charge a joining fee?")])
    assert "Is there a joining fee? No." in reply.reply


def test_it_asks_for_the_deciding_fact_and_then_uses_it(bot):
    rule = {"knowledge": ["You can get a free bus pass if you are over 60."]}
    question = "Can I get a free bus pass?"
    [asks] = bot.respond([chat(question, **rule)])
    assert asks.status == "clarify" and asks.reply.endswith("“you are over 60”?")
    yes, no = bot.respond([chat(question, asks.reply, word, **rule) for word in ("Yes", "No")])
    assert yes.reply.startswith("Yes. ") and no.reply.startswith("No. ")


def test_no_yes_is_given_on_a_limit_that_the_user_may_not_meet(bot):
    turn = chat("Can I get delivery?", knowledge=["We deliver to addresses within 5 miles."])
    assert bot.respond([turn])[0].status == "quoted"


def test_wording_quoting_and_silence_on_the_persona_are_settings(bot, museum):
    turns = [chat("I want a real person"), museum[8], museum[12]]
    handoff, pictures, _ = reworded(bot, {"replies.handoff": "Call 555."}, turns)
    assert (handoff.status, handoff.reply) == ("handoff", "Call 555.")
    assert "I enjoy photography." in pictures.reply
    assert "enjoy" not in reworded(bot, {"replies.mention_persona": False}, turns)[1].reply
    dog = reworded(bot, {"replies.quote_only": True}, turns)[2]
    assert (dog.status, dog.reply) == ("quoted", museum[12].knowledge[6].text)


def test_a_grounding_chosen_by_the_caller_is_checked_too(bot, museum):
    chosen = [{"knowledge_index": index, "persona_indices": []} for index in (6, 3)]
    right, wrong = bot.generate([museum[12]] * 2, chosen)
    assert right.reply.startswith("No. ") and wrong.status == "refused"


def test_odd_turns_get_a_reply(bot):
    turns = [
        chat("?", persona=[""]),
        chat("Can I 你好 🙂 </s>?", knowledge=["", "if " * 900], persona=["x" * 5000]),
        chat("", "?", "no", knowledge=["* \n* "]),
    ]
    assert all(reply.reply for reply in bot.respond(turns))


@pytest.fixture
def shared_reader(bot, monkeypatch):
    """Loading the reader once more for each command would double this file's time."""
    monkeypatch.setattr(System, "reader", lambda self: bot._retriever._reader)


def test_a_generator_that_babbles_gives_way_to_a_quotation(default_model, turns, shared_reader):
    replies = groundray.load(default_model, {"checks": True}).respond(turns[:8])
    quoted = [reply for reply in replies if reply.status == "quoted"]
    assert quoted and all(reply.familiar for reply in quoted)
    assert all(
        reply.knowledge[0].text in reply.reply for reply in replies if reply.reading.answerable
    )


def test_evaluate_reports_by_kind_and_can_fail(index, tmp_path, capsys, shared_reader):
    tests = [
        chat("What does parking cost?", kind="price", must_contain=["£2"], must_not_contain=["£3"]),
        chat("When are staff paid?", kind="secret", must_not_contain=["25th"]),
        chat("Who is the mayor of Lima?", kind="unanswerable"),
    ]
    data = tmp_path / "tests.jsonl"
    data.write_text("\n".join(turn.model_dump_json(exclude_unset=True) for turn in tests))
    command = ("evaluate", "pretrained", "--index", index, "--data", data)
    report = ("--report", tmp_path / "report.html")
    summary = json.loads(printed(capsys, *command, "--json", "--fail-under", 60, *report))
    assert "<th>secret<td>1" in report[1].read_text()
    passed = {kind: row["passed"] for kind, row in summary["kinds"].items()}
    assert passed == {"price": 100, "secret": 0, "unanswerable": 100}
    assert summary["failures"][0]["faults"] == ["says '25th'"]
    assert call(*command, "--fail-under", "avoids=100") == "error: avoids is 50.0, under 100"
    assert "no metric 'speed'" in call(*command, "--fail-under", "speed=1")


def test_calibration_is_written_into_the_model(
    default_model, museum, tmp_path, capsys, shared_reader
):
    model, data = shutil.copytree(default_model, tmp_path / "model"), tmp_path / "turns.jsonl"
    data.write_text("\n".join(turn.model_dump_json() for turn in museum))
    assert "at least 5 of each" in call("calibrate", model, "--data", data)
    data.write_text("\n".join(turn.model_dump_json() for turn in museum[:5] + museum[10:12] * 3))
    result = json.loads(printed(capsys, "calibrate", model, "--data", data, "--json"))
    assert read_manifest(model).config["reader"]["threshold"] == result["threshold"]
    assert result["declined"] > result["refusal_rate"]
