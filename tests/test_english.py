"""What is read off the words of a message or a passage."""

import pytest

from groundray.english import questions
from groundray.english.asking import Asking
from groundray.english.cases import depends_on_user
from groundray.english.intents import intent
from groundray.english.rules import find_rule, is_hedged, stated
from tests.commands import chat


@pytest.mark.parametrize(
    ("message", "meant"),
    [
        ("Hello!", "greeting"),
        ("hi, how are you?", "greeting"),
        ("Great, thank you very much.", "thanks"),
        ("Thanks, bye", "farewell"),
        ("Can I speak to a human?", "handoff"),
        ("agent", "handoff"),
        ("Please have someone call me", "handoff"),
        ("Hi, when do you open?", "question"),
        ("Thanks. And the price?", "question"),
        ("Is it fixed?", "question"),
        ("When can I talk to an adviser?", "question"),
        ("How much is it per person?", "question"),
        ("你好", "question"),
    ],
)
def test_a_message_is_social_only_if_it_asks_nothing(message, meant):
    assert intent(message) == meant


@pytest.mark.parametrize(
    ("message", "takes"),
    [
        ("Hi, can I bring my dog?", True),
        ("I am 15. Is the gym open to me?", True),
        ("Can you tell me when you open?", False),
        ("Is it red or blue?", False),
        ("Can't I park here?", False),
        ("Is there a cafe? Is it open?", False),
        ("Where can I park?", False),
    ],
)
def test_a_bare_yes_or_no_needs_one_plain_question(message, takes):
    assert questions.takes_yes_or_no(message) == takes


def test_a_follow_up_keeps_its_subject_and_a_new_topic_lets_go():
    opening = ("Is there a cafe?", "Yes, upstairs.")
    second = (*opening, "When does it close?", "At four.", "And on Sundays?")
    assert Asking.of(chat(*second)).in_context == (
        "Is there a cafe? When does it close? At four. And on Sundays?"
    )
    for new in ("And can I take pictures?", "Is it free to park?"):
        assert Asking.of(chat(*opening, new)).in_context == new


def test_an_answer_to_a_question_back_resumes_the_first_question():
    asking = Asking.of(
        chat("Can I get it?", "Are you over 60?", "No", "Which plan?", "I have Plus.")
    )
    assert asking.question == "Can I get it?"
    assert asking.told == ("Are you over 60? No", "I have Plus.")
    fresh = Asking.of(chat("Hi", "How can I help?", "I lost my card."))
    assert (fresh.question, fresh.told) == ("I lost my card.", ())


def test_conditions_are_found_in_lists_and_in_clauses():
    listed = find_rule("You get the pass if all of these apply:\n\n* you are 60\n* you live here")
    assert (listed.conditions, listed.needs) == (["you are 60", "you live here"], "all")
    clause = find_rule("You get a refund if you cancel early or you are ill.")
    assert (clause.conditions, clause.needs) == (["you cancel early", "you are ill"], "any")
    assert not find_rule("You get a refund if you cancel, unless it is a gift.").is_whole
    assert find_rule("Dogs are not allowed.") is None and not is_hedged("Dogs are not allowed.")


def test_only_an_answer_about_the_same_condition_counts():
    facts = "Do you live in Wales? No. Are you a student? Yes."
    conditions = ["live in Wales", "a student", "own a boat"]
    assert stated(conditions, facts) == {"live in Wales": False, "a student": True}
    assert stated(["a student of marine biology"], facts) == {None: True}
    assert stated(["not a student", "live in Wales or work on a farm"], facts).keys() == {None}


def test_a_question_about_ones_own_case_needs_several_cases():
    tiers = "The limit is £300 on Basic plans and £800 on Gold plans."
    assert depends_on_user("What's my limit?", tiers)
    assert depends_on_user("Is insurance included in my plan?", tiers)
    assert not depends_on_user("What's the limit on Gold?", tiers)
    assert not depends_on_user("What's my limit?", "The limit is £300.")
