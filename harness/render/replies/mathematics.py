"""Finding TeX in a text, and writing it as MathML, which a browser draws with no script or font of ours."""

import html
import re
import unicodedata
from collections import Counter
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

ELEMENTS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "menclose", "mfrac", "msqrt"),
    *("mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
ATTRIBUTES = {
    "math": {"display", "alttext"},
    "mi": {"mathvariant"},
    "mo": {"stretchy", "fence", "form", "movablelimits", "largeop"},
    "mstyle": {"displaystyle"},
    "mtable": {"displaystyle"},
    "mtd": {"columnalign"},
    "menclose": {"notation"},
    "mfrac": {"linethickness"},
    "mspace": {"width"},
}
"""None of them colours, moves or links. The only lengths that are kept are short gaps and absent lines."""

_LONGEST = 4000
_WIDEST_ON_PAPER = 40
_STACKED = ("mtable", "mfrac", "munder", "mover", "munderover")
_BODY = rf"(?:[^\\`]|\\.){{1,{_LONGEST}}}?"
_FORMULA = re.compile(
    rf"(?<!\$)\$\$(?!\$)(?P<dollars>{_BODY})\$\$(?![\d$])"
    rf"|\\\[(?P<brackets>{_BODY})\\\]|\\\((?P<parentheses>{_BODY})\\\)"
    rf"|(?P<environment>\\begin\{{(?P<name>[a-zA-Z]+\*?)\}}{_BODY}\\end\{{(?P=name)\}})"
    r"|(?<![A-Za-z0-9$])\$(?P<dollar>(?:[^\\$`\n]|\\.){1,1000})\$(?!(?!th\b)[A-Za-z0-9_{])",
    re.DOTALL,
)
_COMMAND = re.compile(r"\\(?:begin\{array\}\s*\{[^{}]*\}|(?:begin|end)\{[^{}]*\}|[a-zA-Z]+|.)", re.DOTALL)
_PROSE = re.compile(
    r"[A-Za-z]{3,}[,.]? +[A-Za-z\d]|[A-Za-z\d][,.]? +[A-Za-z]{3,}|<<|>>|\*\*|\""
    r"|\b(?:or|to|of|is|in|on|vs)\.? +(?![-+=])"
)
# These hide text, or define commands.
_CONCEALING = re.compile(r"\\([hv]?phantom|def|let|(re)?new[a-z]+|Declare[A-Za-z]+|[a-z]*lap)\b")
_SHORT_LENGTH = re.compile(r"0|0?\.\d+em|[12]em")


def formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    """The formula that begins there. Dollar signs are also prices, ratings and variables of a shell."""
    match = _FORMULA.match(text, start, end)
    if match is None:
        return None
    tex = _tex(match)
    if match["dollar"] is None and match["dollars"] is None:
        is_escaped_bracket = re.fullmatch(r"\s*|[a-z][a-z ]{3,}", tex) or (match["brackets"] or "").isdigit()
        return None if is_escaped_bracket else match
    if _PROSE.search(_COMMAND.sub("#", re.sub(r"\{[^{}]*\}", "#", tex))) or not re.search(r"[\w\\]", tex):
        return None
    if match["dollars"]:
        return match
    is_spaced = tex[0].isspace()
    is_cut_short = tex.rstrip()[-1] in "+-*/=(<[" and not re.search(r"[\\^]", tex)
    is_amount = is_spaced and tex.lstrip()[0].isdigit() and not re.search(r"[\\^]", tex)
    return None if is_spaced != tex[-1].isspace() or is_cut_short or is_amount else match


def mathml(source: str) -> str | None:
    """A formula with its delimiters, as MathML. None if that would leave out any of it."""
    match = _FORMULA.fullmatch(source)
    if match is None or _CONCEALING.search(source):
        return None
    # The library knows the columns of align*, and not those of its variants.
    tex = re.sub(r"\\(begin|end)\{(aligned|align|eqnarray\*?)\}", r"\\\1{align*}", _tex(match))
    tex = re.sub(r"\\(begin|end)\{equation\*?\}", "", tex)
    # A model means a percentage, and not a comment.
    tex = re.sub(r"(?<!\\)%", r"\\%", tex)
    try:
        tree = convert_to_element(
            tex, display="inline" if match["dollar"] or match["parentheses"] else "block"
        )
    except Exception:  # The library has a class for each fault of syntax, and they share no base.
        return None
    for element in list(tree.iter()):
        _tidy(element)
    shown = "".join(tree.itertext())
    is_known = "\\" not in shown or "backslash" in tex
    if not is_known or not shown.strip() or _letters(_COMMAND.sub("", tex)) - _letters(shown):
        return None
    if _width(tree) > _WIDEST_ON_PAPER:
        # A browser cannot break a formula across lines, so on paper its source stands in for it.
        tree.set("alttext", source)
    return tostring(tree, encoding="unicode") if all(each.tag in ELEMENTS for each in tree.iter()) else None


def _width(element: Element) -> int:
    """Roughly, in characters. An operator has space around it."""
    parts = [len(element.text or "") + (element.tag == "mo"), *map(_width, element)]
    return max(parts) if element.tag in _STACKED else sum(parts)


def _tex(match: re.Match[str]) -> str:
    return match[match.lastgroup or 0]


def _tidy(element: Element) -> None:
    """The library spells symbols as character references inside its text."""
    element.text = element.text and re.sub(r"&#x\w+;", lambda each: html.unescape(each[0]), element.text)
    if element.tag == "mtext":
        element.text = element.text and re.sub(r"\\([_%&#$])", r"\1", element.text)
    for stroke, negated in list(pairwise(element)):
        # It draws \not as a slash of no width, which most fonts lack.
        if stroke.tag == "mpadded" and "".join(stroke.itertext()) == "&#x029F8;" and negated.text:
            negated.text = unicodedata.normalize("NFC", html.unescape(negated.text) + "\u0338")
            element.remove(stroke)
    element.attrib = {
        name: value
        for name, value in element.attrib.items()
        if name in ATTRIBUTES.get(element.tag, ())
        and (name not in ("width", "linethickness") or _SHORT_LENGTH.fullmatch(value))
    }


def _letters(text: str) -> Counter[str]:
    """With digits and signs, and whatever their typeface."""
    plain = unicodedata.normalize("NFKD", text).replace("\N{MINUS SIGN}", "-")
    return Counter(each for each in plain if each.isalnum() or each in "+-=<>!/")
