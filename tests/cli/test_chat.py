import io

from tests.commands import printed


def test_a_conversation_shows_its_grounds_and_text_stays_text(default_model, capsys, monkeypatch):
    passage = "The [bold]trail[/bold] :smile: opened \x1b[2Jin 2006."
    lines = [f"/passage {passage}", "When?", "why " * 999, "/show", "And then?", "/quit", "Unread?"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines)))
    options = ["--persona", "I ski.", "--set", "replies.quote_only=true"]
    output = printed(capsys, "chat", default_model, *options)
    assert output.count("Bot: The [bold]trail[/bold] :smile: opened") == 2
    assert "(quoted)" in output and "(passage, " in output and "/persona I ski." in output
    assert "\x1b" not in output


def test_a_model_talks_to_itself(model_of, logs, capsys):
    model = model_of("chirpy", {"decoding.samples": 2}, logs[:2])
    lines = printed(capsys, "chat", model, "--self", 3).splitlines()
    assert lines[:2] == ["A: Hi!", "B: Hello! How has your day been?"]
    assert [line[0] for line in lines] == [*"ABAB"]
