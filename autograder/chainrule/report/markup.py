"""A notebook's Markdown and outputs as HTML that runs nothing, fetches nothing and needs no script to be read."""

import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

PICTURES = ("image/png", "image/jpeg", "image/gif", "image/svg+xml")
_MAX_FORMULA = 5000
# A few macros that use each other can expand beyond any limit.
_MACRO = re.compile(r"\\(?:def|(?:re)?new(?:command|environment))\b")

_HTML = """a b blockquote br caption center code dd del details div dl dt em font h1 h2 h3 h4 h5 h6 hr i img ins kbd li
    mark ol p pre s small span strong sub summary sup table tbody td tfoot th thead tr tt u ul"""
_MATHML = """math menclose merror mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace
    msqrt mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATHML_ATTRIBUTES = """accent accentunder columnalign display displaystyle form largeop linethickness lspace
    mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy symmetric width"""
_CELL = {"colspan", "rowspan", "style"}
_ATTRIBUTES = {"a": {"href", "title"}, "img": {"src", "alt", "width"}, "ol": {"start"}, "td": _CELL, "th": _CELL}
# To CommonMark, `i<n and j>0` holds a tag. Here a tag has a known name, and a value for each attribute.
_NOT_A_TAG = re.compile(
    rf"""(?i)<(?!!--|/?(?:{"|".join(_HTML.split())})(?:\s+[\w-]+\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))*\s*/?>)"""
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def _text(value: object) -> str:
    """nbformat stores text whole or as a list of lines."""
    return ("".join(map(str, value)) if isinstance(value, list) else str(value)).encode(errors="replace").decode()


def _picture_uri(bundle: object) -> str | None:
    """In an <img>, a browser runs none of an SVG's scripts and follows none of its links."""
    for kind in PICTURES:
        if isinstance(bundle, Mapping) and kind in bundle:
            data = _text(bundle[kind])
            if data.lstrip().startswith("<"):
                data = base64.b64encode(data.encode()).decode()
            return f"data:{kind};base64,{''.join(data.split())}"
    return None


def _mathml(latex: str, display: bool) -> str:
    """A formula that cannot be typeset is shown as it was typed."""
    if len(latex) <= _MAX_FORMULA and not _MACRO.search(latex):
        with suppress(Exception):  # The converter's errors have no common base.
            known = latex.replace("{aligned}", "{align*}")
            formula = convert_to_element(known, display="block" if display else "inline")
            # The converter's own serialiser would turn the < of \text{i<n} into a tag.
            for element in formula.iter():
                element.text = unescape(element.text or "")
            return tostring(formula, encoding="unicode", short_empty_elements=False)
    return f"<code>{escape(latex)}</code>"


@cache
def _markdown() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        double_inline=True,
        renderer=lambda latex, options: _mathml(latex, options["display_mode"]),
    )
    parser.use(amsmath_plugin, renderer=lambda latex: _mathml(latex, True))
    for rule in ("html_inline", "html_block"):
        parser.add_render_rule(rule, lambda _, tokens, index, *rest: _NOT_A_TAG.sub("&lt;", tokens[index].content))
    return parser


def safe_html(html: str, attachments: object = None) -> str:
    def address(tag: str, attribute: str, value: str) -> str | None:
        if attribute == "href":
            return value if value.startswith(("https://", "http://", "mailto:")) else None
        if attribute != "src" or value.startswith("data:image/"):
            return value
        pasted = attachments if isinstance(attachments, Mapping) else {}
        name = value.removeprefix("attachment:")
        return _picture_uri(pasted.get(name) or pasted.get(_markdown().normalizeLinkText(name)))

    return nh3.clean(
        html,
        tags={*_HTML.split(), *_MATHML.split()},
        attributes=_ATTRIBUTES | dict.fromkeys(_MATHML.split(), set(_MATHML_ATTRIBUTES.split())),
        attribute_filter=address,
        url_schemes={"http", "https", "mailto", "data", "attachment"},
        filter_style_properties={"text-align"},
    )


def _preformatted(text: str, kind: str) -> str:
    return f'<pre class="{kind}">{escape(_COLOUR.sub("", text))}</pre>'


def markdown_html(text: str, attachments: object = None) -> str:
    """`attachments` is the cell's own, as nbformat stores them."""
    return safe_html(_markdown().render(_text(text)), attachments)


def output_html(output: Mapping[str, Any]) -> str:
    """One nbformat output. Text is in a <pre> of class stdout, stderr, error or plain."""
    if output.get("output_type") == "stream":
        return _preformatted(_text(output.get("text", "")), "stderr" if output.get("name") == "stderr" else "stdout")
    if output.get("output_type") == "error":
        lines = output.get("traceback")
        if not (lines and isinstance(lines, list)):
            lines = [f"{output.get('ename')}: {output.get('evalue')}"]
        return _preformatted("\n".join(map(_text, lines)), "error")
    data = output.get("data")
    if not isinstance(data, Mapping):
        return ""
    if uri := _picture_uri(data):
        return f'<img src="{escape(uri)}" alt="{escape(_text(data.get("text/plain", "")))}">'
    # A widget or an interactive plot is all script, and nothing of it is left.
    html = safe_html(_text(data.get("text/html", "")))
    if "<img src" in html or nh3.clean(html, tags=set()).strip():
        return html
    for kind in ("text/markdown", "text/latex"):
        if kind in data:
            return markdown_html(data[kind])
    return _preformatted(_text(data.get("text/plain", "")), "plain")
