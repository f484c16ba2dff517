"""Numbers as people and LaTeX write them, read exactly."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple, cast

from harness.scorers.units import unit_at

_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_ABROAD = {"lakh": 10**5, "crore": 10**7, "千": 10**3, "천": 10**3} | dict.fromkeys("万萬만", 10**4)
_ABROAD |= dict.fromkeys("亿億억", 10**8) | {"k": 10**3, "bn": 10**9}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TEENS = "sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NAMES = {name: n for n, name in enumerate(f"{_SMALL} {_TEENS}".split())}
_NAMES |= {name: 10 * n for n, name in enumerate(_TENS.split(), 2)}
_NAME, _SCALE = "|".join(_NAMES), "|".join(_SCALES)

_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅛": "1/8", "⅜": "3/8"}
_CHARACTERS = str.maketrans(
    {
        "−": "-",
        "–": "-",
        "－": "-",
        "⁄": "/",
        "％": "%",
        "．": ".",
        "℃": "°C",
        "٫": ".",
        "٬": ",",
        "⅝": " 5/8",
        "⅞": " 7/8",
    }
    | {character: f" {fraction}" for character, fraction in _VULGAR.items()}
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
# These look behind only after their first character, which lets `re` skip over plain prose.
_REWRITES: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"(\d)(?:\{,\}|,\\!|\\,|[\u2009\u202f\u00a0])[ ]?(?=\d{3}(?!\d))"), r"\1 "),
    (re.compile(r"\\,"), " "),
    (re.compile(r"\{,\}"), ","),
    (re.compile(r"\^\{?\\circ\}?|\\degree\b"), "°"),
    (
        re.compile(r"\d(?<![\w.,/]\d)\d{0,2}(?:[ ']\d{3}){1,8}(?![\d/-])"),
        lambda run: re.sub("[ ']", "", run[0]),
    ),
    (re.compile(r"(?:U(?<!\wU)SD|E(?<!\wE)UR|G(?<!\wG)BP|I(?<!\wI)NR|R(?<!\wR)s\.?)(?=\d)"), "$"),
]
_LATEX = [
    (re.compile(r"\\(?=[$%])"), ""),
    (re.compile(r"\\Omega\b"), "Ω"),
    (re.compile(r"\\[dtc]?frac[ ]?(\d)[ ]?(\d)"), r"\\frac{\1}{\2}"),
    (re.compile(r"(\d)[ ]?\\[dtc]?frac\{(\d++)\}\{(\d++)\}"), r"\1 \2/\3"),
    (re.compile(r"\\[dtc]?frac[ ]?\{[ ]?(-?[\d.,]++)[ ]?\}[ ]?\{[ ]?(-?[\d.,]++)[ ]?\}"), r"\1/\2"),
]
_ENGLISH = r"(?:(?:[1-9]\d{0,2}(?:,\d{2,3}(?=,\d{3})){0,20}+,\d{3}(?!\d)|\d++)(?:\.\d++)?+|(?<!\.)\.\d++)"
# With a decimal comma, or points between thousands, where English could not mean the same characters.
_CONTINENTAL = (
    r"(?<![\d(\[],)(?<![(\[])(?:[1-9]\d{0,2}(?:(?:\.\d{3}){2,20}+(?:,\d++)?+|\.\d{3},\d++)"
    r"|(?:0|\d{4,}+),\d++|\d++,(?:\d{1,2}+|\d{4,}+))(?!\d|[.,]\d)"
)
_NUMBER = re.compile(
    rf"""
    (?: (?P<minus> (?<![A-Za-z\d)%-])-[ ]??(?<!\n-[ ])(?<!^-[ ])(?<![\w)%][ ]-[ ])
                 | \bnegative[ ] | (?<!\d[ ])\bminus[ ] )
        (?:[$€£¥₹][ ]?)? )?
    (?: (?<![A-Za-z\d_^])(?<!\^[{{(-])(?<!\^[{{(]-)(?<!_\{{)(?<!\d\.)
        (?: (?P<whole>\d++)[ ](?:and[ ])?(?=\d{{1,3}}/\d) )?
        (?: (?P<continental>{_CONTINENTAL}) | (?P<digits>{_ENGLISH}) )
        (?: [ ]?/[ ]?(?P<under>-?{_ENGLISH})
          | e(?P<exponent>[-+]?\d++)
          | [ ]?(?:[x×*·]|\\times|\\cdot)[ ]?10\^[{{(]?(?P<tens>[-+]?\d++)[}})]?
          | \^[{{(]?(?P<power>-?\d++)[}})]? )?
        (?P<scale> [ ](?:{_SCALE}|lakh|crore)\b | (?:(?-i:k)|bn)\b | [ ]?[千천万萬만亿億억] )?
      | \b(?P<words>(?:{_NAME})(?:(?:[ -]|(?<=dred|sand|lion)[ ]and[ ])(?:{_NAME}|{_SCALE})\b){{0,12}})\b
        (?![ -](?:half|third|quarter|fourth|fifth|and[ ]a[ ])) )
    (?P<percent>[ ]?(?:%|per[ ]?cent\b))?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST, _LARGEST_POWER = 1000, 400


class Number(NamedTuple):
    match: re.Match[str]

    @property
    def text(self) -> str:
        return self.match[0]

    @property
    def spelled(self) -> bool:
        return bool(self.match["words"])

    @property
    def before(self) -> str:
        return self.match.string[max(0, self.match.start() - 24) : self.match.start()]

    def unit(self) -> tuple[str | None, int]:
        return unit_at(self.match.string, self.match.end())

    def equals(self, target: "Number", tolerance: float) -> bool:
        given, wanted = self.values(), target.values()
        if self.match["percent"] and target.match["percent"] and given:
            given, wanted = {max(given, key=abs)}, {max(wanted, key=abs)}
        # A target computed in floating point, such as 0.30000000000000004, is right only to its 15th digit.
        noisy = "." in target.text and sum(map(str.isdigit, target.text.lstrip("-0."))) >= 15
        allowed = Fraction(str(tolerance)) if tolerance else 0
        return any(
            abs(a - b) <= allowed + (Fraction(abs(b), 10**14) if noisy else 0) for a in given for b in wanted
        )

    def values(self) -> set[Fraction]:
        """What it may stand for: 25% answers both 25 and 0.25. Empty for 1/0, or a number too big to hold."""
        try:
            value = self._value()
        except (ZeroDivisionError, OverflowError):
            return set()
        return {value, Fraction(value, 100)} if self.match["percent"] else {value}

    def _value(self) -> Fraction:
        match = self.match
        if len(match[0]) > _LONGEST:
            raise OverflowError
        if match[0].isdecimal():
            return cast(
                Fraction, int(match[0])
            )  # The usual case. An int serves as well, and is much quicker.
        if match["words"]:
            value = Fraction(_from_words(match["words"]))
        else:
            digits = match["digits"] or match["continental"].replace(".", "").replace(",", ".")
            value = _decimal(digits) / _decimal(match["under"] or "1") + int(match["whole"] or 0)
            power, tens = int(match["power"] or 1), int(match["exponent"] or match["tens"] or 0)
            if max(abs(power), abs(tens)) > _LARGEST_POWER:
                raise OverflowError
            value = (
                value**power
                * Fraction(10) ** tens
                * (_SCALES | _ABROAD).get((match["scale"] or "").strip().casefold(), 1)
            )
        return -value if match["minus"] else value


def standard(text: str) -> str:
    """Rewrite LaTeX's and Unicode's ways of writing numbers in ASCII."""
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]++", lambda raised: "^" + raised[0].translate(_RAISED), text)
    text = text.replace("− ", "-").translate(_CHARACTERS)
    for pattern, replacement in (*_REWRITES, *(_LATEX if "\\" in text else ())):
        text = pattern.sub(replacement, text)
    return text


def numbers(text: str) -> Iterator[Number]:
    """The numbers of a standard text. Digits in a name (CO2) or a unit (cm^2) are none."""
    return map(Number, _NUMBER.finditer(text))


def _decimal(text: str) -> Fraction:
    return Fraction(text.replace(",", ""))


def _from_words(words: str) -> int:
    total = group = 0
    for word in re.split(r"[ -]", words.casefold()):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _NAMES.get(word, 0)
    return total + group
