import io
import os
import textwrap

import pypdfium2
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from groundray.data.documents.reading import read_documents
from groundray.errors import GroundrayError

STORY = (
    "The museum was founded in 1901 by the widow of a whaling captain, Mrs. Edith Marsh. It holds "
    "the largest collection of ship models in the north, and a library that anyone may use."
)


@pytest.fixture
def read(tmp_path):
    def read(name, content, characters=500):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_documents([tmp_path / name], characters)

    return read


def texts(passages):
    return [passage.text for passage in passages]


def titled(passages):
    return [(passage.title, passage.text) for passage in passages]


def sources(*paths, **options):
    return [passage.source for passage in read_documents(paths, **options)]


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"This is {name}.")


def make_pdf(*pages):
    """A page is a list of lines, each with its height in points and its font size."""
    content = io.BytesIO()
    with PdfPages(content) as pdf:
        for lines in pages:
            figure = Figure(figsize=(8.5, 11))
            for height, size, line in lines:
                figure.text(0.1, height / 792, line, size=size)
            pdf.savefig(figure)
    return content.getvalue()


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_markdown(read, encoding, line_end):
    page = """\
        ---
        title: "Museum"
        draft: false
        ---
        ## Visiting
        We open at *nine*,
        see [the map](map.png).

        Entry is ~~£10~~ £12.

        You may not bring:

        - dogs
          - except guide dogs
        - food

        ## Tickets
        | Ticket | Price |
        |---|---|
        | Adult | £12 |
        | Child | free |

        ### Booking
        Run this:

        ```sh
        # not a heading

        book --day monday
        ```

        ## Can I get a refund?
        No.

        ## Closed on Mondays
        """
    content = textwrap.dedent(page).replace("\n", line_end).encode(encoding)
    assert titled(read("guide.md", content)) == [
        ("Museum > Visiting", "We open at nine, see the map."),
        ("Museum > Visiting", "Entry is £12."),
        ("Museum > Visiting", "You may not bring:\n- dogs\n  - except guide dogs\n- food"),
        ("Museum > Tickets", "Ticket: Adult; Price: £12"),
        ("Museum > Tickets", "Ticket: Child; Price: free"),
        ("Museum > Tickets > Booking", "Run this:\n# not a heading\n\nbook --day monday"),
        ("Museum > Can I get a refund?", "No."),
        ("Museum", "Closed on Mondays"),
    ]


def test_html_keeps_the_content_in_its_declared_charset(read):
    page = """<!doctype html><html><head><meta charset="iso-8859-1"><title>Café</title>
        <style>p {}</style></head><body><nav>Home</nav><script>track()</script><!-- todo -->
        <h2>Prices<a href="#prices">¶</a></h2><div>Tea is <b>€</b>2.<p>A table is 2 m<sup>2</sup>.
        </div><details><summary>Is there wifi?</summary>Yes.</details>
        <p>1 Quay St<br>Whitby</p><footer>Copyright</footer></body></html><p>Cash only.</p>"""
    assert titled(read("cafe.html", page.encode("cp1252"))) == [
        ("Café > Prices", "Tea is €2."),
        ("Café > Prices", "A table is 2 m^2."),
        ("Café > Prices > Is there wifi?", "Yes."),
        ("Café > Prices", "1 Quay St\nWhitby"),
        ("Café > Prices", "Cash only."),
    ]


def test_merged_cells_and_tables_without_headers(read):
    page = """<table><caption>Hours</caption><tr><th>Season<th>Day<th>Open
        <tr><td rowspan=2>Winter<td>Monday<td>no<tr><td>Friday<td>yes</table>
        <table><tr><th>Phone<td>555<tr><th>Fax<td>556</table>"""
    assert texts(read("a.html", page)) == [
        "Hours: Season: Winter; Day: Monday; Open: no",
        "Hours: Season: Winter; Day: Friday; Open: yes",
        "Phone: 555",
        "Fax: 556",
    ]


@pytest.mark.parametrize("name", ["faq.txt", "faq.md"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_question_stays_with_its_answer(read, name, gap):
    content = f"Q: Can I bring my dog?{gap}A: No.\n\nIs there parking?{gap}Yes, behind the hall.\n"
    assert titled(read(name, content)) == [
        ("Can I bring my dog?", "No."),
        ("Is there parking?", "Yes, behind the hall."),
    ]


@pytest.mark.parametrize("width", [40, 60, 72, 84, 100])
def test_hard_wrapped_text_is_unwrapped(read, width):
    content = f"History\n\n{textwrap.fill(STORY, width)}\n\nBring:\n* a coat\n* boots\n"
    assert titled(read("a.txt", content)) == [
        ("History", STORY),
        ("History", "Bring:\n- a coat\n- boots"),
    ]


@pytest.mark.parametrize("stop", [".", ""])
def test_one_fact_a_line(read, stop):
    facts = ["The museum opens at nine on every day but Monday", "Dogs are not allowed"]
    facts = [fact + stop for fact in [*facts, "Parking behind the hall costs £3 for the day"]]
    assert titled(read("house_rules.txt", "\n".join(facts))) == [("house rules", f) for f in facts]


def test_a_name_that_says_nothing_is_no_title(read):
    assert titled(read("index.txt", "Dogs are not allowed.")) == [(None, "Dogs are not allowed.")]


@pytest.mark.parametrize(
    "sentence", ["Dr. Marsh paid 3.50 for it. ", "Музей закрыт в среду. ", "博物馆周一闭馆。"]
)
def test_long_paragraphs_are_cut_at_sentence_ends(read, sentence):
    parts = texts(read("a.txt", sentence * 90, 200))
    assert sum(part.count(sentence.strip()) for part in parts) == 90
    assert all(
        len(part) <= 200 and not part.replace(sentence.strip(), "").strip() for part in parts
    )


def test_an_exception_stays_with_its_rule(read):
    rule = "Dogs are not allowed. However, guide dogs are welcome."
    assert texts(read("a.txt", f"We open at nine each day. {rule}", 60))[1] == rule


def test_text_with_no_sentence_end_is_still_cut(read):
    parts = texts(read("a.txt", "word " * 1000, 100))
    assert " ".join(parts).split() == ["word"] * 1000 and max(map(len, parts)) <= 200


def test_each_part_of_a_long_list_has_its_introduction(read):
    items = [f"- thing number {number}" for number in range(40)]
    first, *parts = texts(read("a.md", "We open at nine. Never bring:\n" + "\n".join(items), 200))
    assert first == "We open at nine." and len(parts) > 1
    assert {part.splitlines()[0] for part in parts} == {"Never bring:"}
    assert [line for part in parts for line in part.splitlines()[1:]] == items


def test_pdf_lines_become_paragraphs_that_cite_their_page(read, caplog):
    story = [(670 - 13 * n, 10, line) for n, line in enumerate(textwrap.wrap(STORY, 60))]
    first = [(700, 18, "History"), *story, (590, 10, "Dogs are not"), (30, 10, "Page 1 of 4")]
    second = [(700, 10, "allowed in the gal-"), (687, 10, "leries."), (30, 10, "Page 2 of 4")]
    last = [(700, 18, "Shop"), (670, 10, "The shop shuts at five.")]
    passages = read("manual.pdf", make_pdf(first, second, [], last))
    assert [(p.title, p.text, p.source) for p in passages] == [
        ("History", STORY, "manual.pdf#page=1"),
        ("History", "Dogs are not allowed in the galleries.", "manual.pdf#page=1"),
        ("Shop", "The shop shuts at five.", "manual.pdf#page=4"),
    ]
    assert "pages with no text: 3" in caplog.text


def test_a_running_header_is_kept_once(read):
    pages = [[(760, 10, "Call 555 0100"), (600, 10, f"Room {n} is shut.")] for n in (1, 2)]
    assert texts(read("a.pdf", make_pdf(*pages))) == [
        "Room 1 is shut.",
        "Room 2 is shut.",
        "Call 555 0100",
    ]


def test_jsonl(read, caplog):
    lines = '"One."\n\n{"text": "Two.", "title": "T", "source": "kb/2", "url": "x"}\n""\n'
    assert [(p.text, p.title, p.source) for p in read("a.jsonl", lines)] == [
        ("One.", None, "a.jsonl"),
        ("Two.", "T", "kb/2"),
    ]
    assert "fields not used: url" in caplog.text and "lines with no text: 4" in caplog.text


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.txt", "Tea.\nCafé.".encode("latin-1"), "line 2: not UTF-8"),
        ("a.md", "Tea.".encode("utf-16-le"), "not UTF-8"),
        ("a.html", "<p>Café.".encode("latin-1"), "line 1: not UTF-8"),
        ("a.html", b"<meta charset=klingon>", "unknown charset"),
        ("a.html", b"<div>" * 3000 + b"Tea.", "nested too deeply"),
        ("a.pdf", b"%PDF-1.4 cut short", "not a readable PDF"),
        ("a.jsonl", b'"One."\n{"text": ', "line 2, column 10: not valid JSON"),
        ("a.jsonl", b'{"body": "One."}', "line 1: text: Field required"),
        ("a.jsonl", b"[1]", "line 1: expected a string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(read, name, content, cause):
    with pytest.raises(GroundrayError, match=f"{name}: .*{cause}"):
        read(name, content)


def test_what_is_skipped_is_listed(tmp_path, caplog):
    docs = tmp_path / "docs"
    write(docs, "billing/a.TXT", "logo.png", ".git/b.txt", ".c.txt", "kb/d.txt", "../secret.txt")
    (docs / "empty.md").touch()
    (docs / "outside.txt").symlink_to(tmp_path / "secret.txt")
    (docs / "up").symlink_to(tmp_path)
    (docs / "alias.txt").symlink_to("billing/a.TXT")
    os.mkfifo(docs / "pipe.txt")
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(100, 100)
    scan.save(docs / "scan.pdf")
    assert sources(docs, leave_out=docs / "kb") == ["billing/a.TXT"]
    assert sorted(line.removeprefix(f"skipped {docs}/") for line in caplog.messages) == [
        "alias.txt: read already",
        "empty.md: no text",
        "logo.png: unsupported format",
        "outside.txt: link not followed",
        "pipe.txt: unsupported format",
        "scan.pdf: no text (a scan needs OCR)",
        "up: link not followed",
    ]


def test_sources_are_distinct(tmp_path):
    write(tmp_path, "a/docs/faq.txt", "b/docs/faq.txt", "b/docs/only.txt")
    first, second = tmp_path / "a/docs", tmp_path / "b/docs"
    assert sources(first, second, second / "only.txt") == [
        "a/docs/faq.txt",
        "b/docs/faq.txt",
        "only.txt",
    ]


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(GroundrayError, match="no text in"):
        read_documents([tmp_path])
    with pytest.raises(GroundrayError, match="no such file or folder"):
        read_documents([tmp_path / "missing"])
