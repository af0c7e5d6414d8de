import json
import shutil
from html.parser import HTMLParser

from tests.commands import printed

HOSTILE = '<script>alert("x")</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, text):
        self.text += text


def test_the_report_stands_alone_and_keeps_text_as_text(
    default_model, paper_model, turns, tmp_path, capsys
):
    model = shutil.copytree(default_model, tmp_path / "model")
    trials = [{"decoding": {"alpha": alpha}, "bleu": 20 + alpha} for alpha in (0.5, 1.0)]
    sweep = {"metric": "bleu", "turns": 3, "varied": ["alpha"], "trials": trials}
    (model / "sweep.json").write_text(json.dumps(sweep))
    data, report = tmp_path / "turns.jsonl", tmp_path / "report.html"
    hostile = (turn.model_copy(update={"reply": HOSTILE}) for turn in turns[:12])
    data.write_text("\n".join(turn.model_dump_json() for turn in hostile), encoding="utf-8")

    options = ["--against", paper_model, "--report", report, "--history", "own", "--json"]
    summary = json.loads(printed(capsys, "evaluate", model, "--data", data, *options))
    page = Page(report.read_text(encoding="utf-8"))
    assert HOSTILE in page.text and not {"script", "img", "link"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links) and page.tags.count("svg") == 2
    lead = summary["differences"]["against"]["knowledge_accuracy"]
    assert f"{lead['difference']:+.1f} [{lead['low']:+.1f}" in page.text
    assert "Copy the passage" in page.text and "own history" in page.text
