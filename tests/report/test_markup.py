import base64
from html import unescape

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from chainrule.report.markup import markdown_html, output_html


def shown(data):
    return output_html({"output_type": "display_data", "data": data})


@pytest.mark.parametrize(
    "text", ["while i<n", "i<n and j>0", "a<b and c>d", "List<int> & co", "<script>alert(1)</script>", "<T> is a type"]
)
def test_text_that_looks_like_html_stays_as_typed(text):
    html = markdown_html(text)
    assert BeautifulSoup(html, "html.parser").get_text().strip() == text


def test_tables_maths_and_harmless_html_are_rendered():
    html = markdown_html(
        "| a |\n|--:|\n| $i<n$ |\n\n$$\\frac{a}{b}$$\n\n\\begin{align}a&=b\\end{align}\n\nx<sub>1</sub>"
    )
    for part in ("<td", "<mo>&lt;</mo>", "<mfrac>", "<mtable", "<sub>1</sub>", 'display="block"'):
        assert part in html


@pytest.mark.parametrize("latex", ["x^", r"\text{i<n}", "{" * 2000 + "}" * 2000, "(" * 50_000], ids=range(4))
def test_a_formula_that_cannot_be_typeset_is_shown_as_typed(latex):
    assert latex.removeprefix(r"\text{").removesuffix("}") in unescape(markdown_html(f"${latex}$"))


def test_pasted_pictures_are_inlined_and_remote_ones_are_not_fetched():
    text = '![a](attachment:my%20plot.png) <img src="attachment:my plot.png"> ![b](https://example.org/b.png)'
    html = markdown_html(text, {"my plot.png": {"image/png": ["AAAA\n", "BBBB"]}})
    assert html.count('src="data:image/png;base64,AAAABBBB"') == 2
    assert "example.org" not in html


def test_each_kind_of_output():
    svg = "<svg onload='alert(1)'/>"
    assert base64.b64encode(svg.encode()).decode() in shown({"image/svg+xml": svg})
    assert shown({"text/html": "<style>p{}</style><table><tr><td>1</td></tr></table>"}).startswith("<table>")
    assert "a widget" in shown({"text/html": "<div><script>draw()</script></div>", "text/plain": "a widget"})
    assert "<msup>" in shown({"text/latex": r"$\displaystyle x^{2}$"})
    assert "<strong>" in shown({"text/markdown": ["**a**"]})
    assert "i&lt;n" in output_html({"output_type": "stream", "name": "stdout", "text": ["i<n"]})
    assert ">Oops<" in output_html({"output_type": "error", "traceback": ["\x1b[31mOops\x1b[0m"]})


PIECES = ["<script>", "<img src=x onerror=a>", "[a](javascript:a)", '<a href="data:text/html,a">', "<math>", "<svg>"]
PIECES += ["$", "\\text{", "}", "\n\n", "<!--", "-->", '"', "<style>", "<mtext>", "<table>", "`", "\ud800", "<div>"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_nothing_active_survives(text):
    for html in (markdown_html(text), shown({"text/html": text}), shown({"image/png": text})):
        for tag in BeautifulSoup(html, "html.parser").find_all():
            assert tag.name not in ("script", "style", "svg")
            assert not {"onerror", "href"} & tag.attrs.keys()
            assert tag.get("src", "data:image/").startswith("data:image/")
