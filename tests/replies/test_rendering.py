"""What a reply looks like once it is rendered, read back by Python's own HTML parser."""

import gzip
import json
import re
import time
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.render.blocks import visible
from harness.render.replies import data_html, formatted, reply_html, with_slots
from harness.render.replies.differences import differences

ACTIVE = {"script", "style", "img", "a", "link", "iframe", "object", "embed", "svg", "form", "input", "meta"}
INERT_ATTRIBUTES = {
    *("class", "dir", "align", "value", "data-marker", "display", "displaystyle", "mathvariant", "notation"),
    *("stretchy", "fence", "form", "movablelimits", "largeop", "columnalign", "linethickness", "width"),
    "alttext",
}


class Read(HTMLParser):
    """`text` is what a reader sees, with the lists' markers. `within` holds the text of each element, by tag."""

    def __init__(self, html):
        super().__init__()
        self.text, self.within, self.attributes, self._open = "", {}, set(), []
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.attributes |= {name for name, _ in attributes}
        self.within.setdefault(tag, [])
        self._open += [len(self.text)] * (tag != "hr")
        self.text += dict(attributes).get("data-marker") or ""

    def handle_endtag(self, tag):
        self.within[tag].append(self.text[self._open.pop() :])

    def handle_data(self, data):
        self.text += data


def read(text):
    return Read(formatted(text) or reply_html(text))


@pytest.mark.parametrize(
    ("text", "tag", "expected"),
    [
        ("# Title\ntext", "h4", ["Title"]),
        ("a **b** and (**c**), **N**urture, 这是**重点**内容", "strong", ["b", "c", "N", "重点"]),
        ("*a* or _b c_", "em", ["a", "b c"]),
        ("~~old~~ ~5 to ~6", "s", ["old"]),
        ("`a * b * $c$`", "code", ["a * b * $c$"]),
        ("Totals:\n| a | b |\n|---|--:|\n| 1 | `x` |", "td", ["1", "x"]),
        ("```python\nif a < b:\n    pass\n```", "pre", ["if a < b:\n    pass\n"]),
        ("```python\nif a < 2: pass\n```", "span", ["if", "2", "pass"]),
        ("```\nnever closed", "pre", ["never closed"]),
        ("> quoted", "blockquote", ["quoted"]),
        ("3. a\n3. b\n9. c\n\n007) d", "li", ["3.a", "3.b", "9.c", "007)d"]),
        (r"$x^2$, \(y_1\), $ a = b $ and the $n$th", "math", ["x2", "y1", "a=b", "n"]),
        (r"$$\frac{1}{2}$$ and \[\frac{a}{b}\]", "mfrac", ["12", "ab"]),
        ("So\n\\[\na\n- b\n\n+ c\n\\]\nholds", "math", ["a−b+c"]),
        ("\\begin{aligned}a &= 1 \\\\\nb &= 2\\end{aligned}", "mtr", ["a=1", "b=2"]),
        (r"It costs $5, so $x = 5$ and \(13% + y\)", "math", ["x=5", "13%+y"]),
        (r"\(a \not= b \not\in c\)", "math", ["a≠b∉c"]),
        ("# Title\nSo f(x) = 2", "h4", ["Title"]),
        (r"\(\text{a\_b} < c\)", "math", ["a_b<c"]),
    ],
)
def test_markdown_code_and_mathematics_are_rendered(text, tag, expected):
    assert read(text).within[tag] == expected


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10, or $5-$10, or 5$ and 10$, or $ 5 + $ 6, or US$5/US$6",
        "He pays $2*3=$<<2*3=6>>6 and <<6*2=12>>12",
        "echo $HOME/$USER ${a}${b}; rated $$ or $$$",
        "2*3*4 and (a)*(b)*(c) and x**2 + y**2 and 2 * 3 * 4",
        "snake_case_name, __init__, _private_name_ and ___ or ___",
        "SELECT *, count(*) FROM t; ls *.py *.md; f(*args, **kwargs)",
        "<think>hm</think> <b>x</b> <!-- hidden --> List<int> &lt; &amp; &#65;",
        "[text](https://example.com 'title') ![alt](x.png) <https://example.com> a[0](1)",
        "[1]: https://example.com",
        r"As in \[1\] and \[citation needed\]",
        r"C:\Users\.config \\server \* \d+\. line" + "\\\nnext",
        "one line\n  and an indented one\nand a third",
        "  indented first",
        "#### 18",
        "# add one\nx = x + 1",
        ">>> f(1)\n>= 3",
        "Sum\n===",
        "| a |\n|---|\n| 1 | lost |",
        r"\(\phantom{1}2\) \(\color{white}{1}\) \(\href{https://example.com}{1}\) \(\unknown{1}\) \(\frac{\)",
        r"\(\newcommand{\a}{\a\a}\a\) \(1\hspace{-99em}2\)",
        "> " * 30 + "deep",
    ],
)
def test_what_only_looks_like_a_mark_stays_as_typed(text):
    assert read(f"**Bold**\n\n{text}").text == f"Bold{text}"


@pytest.mark.parametrize("text", ["'*a*'", '{"a": "**b** $c$"}', "[1, '*a*']", "def f():\n\n# Note\n  - 1"])
def test_a_value_or_a_program_is_no_markdown(text):
    assert read(text).text == text


def test_code_without_a_fence_keeps_its_indent():
    assert read("Use:\n\n    if a:\n        b").within["pre"] == ["    if a:\n        b"]


def test_control_characters_are_spelt_out():
    assert read("**a**\x00\x1b[2J\u202e\r").text == r"a\x00\x1b[2J\u202e\r"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('{"a":[1,"*é*"]}', '{\n  "a": [\n    1,\n    "*é*"\n  ]\n}\n'),
        ('{"a": 1, "a": 2}', None),
        ('{"price": 1.10}', None),
        ("# not a heading", None),
    ],
)
def test_json_is_indented_only_if_nothing_else_changes(text, shown):
    found = Read(data_html(text))
    assert found.within.get("pre") == (shown and [shown])
    assert found.text.endswith(text)


PIECES = [
    *(
        "*",
        "**",
        "_",
        "~~",
        "`",
        "```",
        "```html\n",
        "\n",
        "\n\n",
        " ",
        "    ",
        "\t",
        "# ",
        "> ",
        "- ",
        "12. ",
    ),
    *(
        "|",
        "|-|-|\n",
        "---",
        "\\",
        "[",
        "](",
        ")",
        "![",
        "]: ",
        "<",
        ">",
        "&",
        "&#x3c;",
        '"',
        "a",
        "Z",
        "7",
        "é",
    ),
    *("<script>", "<img src=x onerror=y>", "</div>", "<style>", "javascript:", "\x00", "\r"),
]
TEX = [
    "$",
    "$$",
    r"\(",
    r"\)",
    r"\[",
    r"\]",
    "{",
    "}",
    r"\text{",
    r"\href{",
    r"\style{",
    r"\class{",
    "^",
    "%",
]


def letters(text):
    return "".join(filter(str.isalnum, text))


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES + TEX) | st.text(max_size=3), max_size=30).map("".join))
def test_no_text_gives_an_element_or_attribute_that_acts(text):
    for html in (reply_html(text), reply_html(rf"\({text}\)"), data_html(text)):
        found = Read(html)
        assert not found.within.keys() & ACTIVE
        assert found.attributes <= INERT_ATTRIBUTES
        assert found.text.endswith(visible(text)) or found.text.endswith(visible(rf"\({text}\)"))


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_letter_or_digit_is_lost_added_or_moved(text):
    found = read(text)
    assert "math" in found.within or letters(found.text) == letters(visible(text))


@pytest.mark.parametrize(
    "unit",
    [
        "*a",
        "**a _b ",
        "$a ",
        "\\(",
        "\\[\n",
        "> ",
        "- ",
        "`a``",
        "|a" * 99 + "\n" + "|-" * 99 + "\n" + "a\n" * 99,
    ],
    ids=range(9),
)
def test_a_pathological_reply_is_shown_whole(unit, monkeypatch):
    monkeypatch.setattr("harness.render.replies.markdown._SECONDS", 0.1)
    text = unit * (60_000 // len(unit)) + "THE END"
    assert Read(reply_html(text)).text.endswith(text)


def test_a_reply_that_runs_out_of_time_or_is_huge_is_shown_as_typed(monkeypatch):
    assert formatted("**a** " + "b" * 100_000) is None
    assert formatted("**a**")
    monkeypatch.setattr("harness.render.replies.markdown._SECONDS", -1)
    assert formatted("**a**") is None


def rows(path):
    return list(map(json.loads, gzip.decompress(path.read_bytes()).splitlines()))


def test_real_sums_and_prices_are_left_alone(reference):
    solutions = rows(reference / "gsm8k" / "example_model_solutions.jsonl.gz")
    texts = [
        t for r in solutions for t in (r["question"], r["ground_truth"], r["175b_finetuning"]["solution"])
    ]
    assert sum(text.count("$") > 1 for text in texts) > 900
    assert [text for text in texts if read(text).text != visible(text)] == []


def test_real_replies_keep_every_digit_and_nearly_every_formula_is_drawn(reference):
    texts = [row["response_A"] for row in rows(reference / "judgebench" / "o1-mini-2024-09-12.jsonl.gz")]
    found = list(map(read, texts))
    for text, each in zip(texts, found, strict=True):
        assert not Counter(re.findall("[0-9]", text)) - Counter(each.text)
    opened = sum(len(re.findall(r"\\[(\[]", text)) for text in texts)
    assert sum(len(each.within.get("math", ())) for each in found) > 0.97 * opened > 2000


def compared(old, new):
    return differences(old, new, time.thread_time() + 60)


def test_differences_are_whole_words_and_numbers():
    old, new = map(Read, compared("The <b> total is 1,200.50 in all.", "The <b> sum is 1,300.50 in all. Bye"))
    assert (old.within, new.within) == ({"del": ["total", "1,200.50"]}, {"ins": ["sum", "1,300.50", "Bye"]})


def test_equal_and_unlike_replies_have_no_differences_to_show():
    assert compared("the same", "the same") is compared("one two three", "four five six") is None


@given(
    *[st.lists(st.sampled_from(["a", "b ", " ", "\n", "<", "&", "中", "1.5"]), max_size=20).map("".join)] * 2
)
def test_differences_keep_both_texts_and_what_is_unmarked_is_shared(old, new):
    old, new = "same " * 30 + old, "same " * 30 + new
    if old != new:
        marked = compared(old, new)
        assert [Read(each).text for each in marked] == [old, new]
        assert len({"".join(re.sub(r"(?s)<(del|ins)>.*?</\1>", "", each).split()) for each in marked}) == 1


def test_a_judges_slots_are_marked_but_a_questions_choices_are_not():
    text = "**Answer A** picks the answer B. Assistant B's is a mess, as is Output (b). Answer Be. [[A]]"
    html = with_slots(formatted(text), ["candidate", "baseline"])
    assert re.findall(r'data-side="(\w+)">([^<]*)', html) == [
        ("candidate", "Answer A"),
        ("baseline", "Assistant B"),
        ("baseline", "Output (b)"),
        ("candidate", "[[A]]"),
    ]
