"""Whatever a text holds, a Markdown parser finds only that text in it."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from harness.render import markdown
from harness.render.blocks import Facts, Heading, Headline, Paragraph, Part, Quote, Table, one_line, visible

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"\\`|*_~#[]()<>&!:-+=.$@ \n\t\r1a",
    *[
        "```",
        "[1, 2]",
        "](x)",
        "<img src=x>",
        "&amp;",
        "@team",
        "#12",
        "www.a.b",
        "http://a.b",
        ":tada:",
        "---",
    ],
]
texts = (
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=8)
    .map("".join)
    .filter(lambda t: one_line(t).strip())
)


def parse(text):
    blocks = [Headline("word", text), Heading(text), Facts([("name", text), ("", text)])]
    blocks += [
        Table(["a", "b"], [[text, text]]),
        Paragraph(text.replace(":  ", ": ")),
        Quote("caption", text),
    ]
    return PARSER.parse(markdown.document([Part("id", text, [text], blocks)], {}))


@pytest.mark.slow
@settings(max_examples=200)
@given(texts)
@example("[1, 2]: http://a.b")
@example("![1, 2](x) 1. _a_ a_b_c")
@example("@a\\|@b`@c")
def test_text_keeps_its_place_and_its_characters(text):
    tokens = parse(text)
    assert [token.type for token in tokens] == [token.type for token in parse("plain")]
    assert tokens[-1].content == visible(text) + "\n"
    spans = [span for token in tokens for span in token.children or ()]
    assert {span.type for span in spans} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert sum(span.type == "strong_open" for span in spans) == 3
    assert "".join(span.content for span in tokens[1].children) == one_line(text).strip()
    # GitHub makes mentions, references and links of these wherever they are not code.
    assert not any(
        re.search(r"@|#\d|://|www\.|:tada:", span.content) for span in spans if span.type == "text"
    )
