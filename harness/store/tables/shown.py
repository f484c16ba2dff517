"""A workbook's number or date as its cell's format shows it."""

import calendar
import datetime
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|am/pm|y+|m+|d+|h+|s+(?:\.0+)?|[#0?][#0?,]*(?:\.[#0?]*)?|\.[#0?]+|.',
    re.IGNORECASE | re.DOTALL,
)
_BY_LOCALE = ("mm-dd-yy", "m/d/yy h:mm")
"""The built-in short dates, which each computer shows in its own way."""
_LONG_DATE = re.compile(r"\[\$-(f800|x-sysdate)\]", re.IGNORECASE)
"""The computer's own long date, whatever codes follow."""
_FOREIGN_NAMES = re.compile(r"\[\$-(?!en\b|x-|[0-9a-f]*09\]|f400\])[^\]]+\].*(mmm|ddd)", re.IGNORECASE)
"""Names of months or days in another language than English."""
_SCIENTIFIC = re.compile(r"([#0]+)(?:\.(0+))?([eE])([+-])(0+)")
_EPOCH = datetime.datetime(1899, 12, 30)


def shown(value: object, format: str) -> str | None:
    """None if the format adds nothing to the value as it is stored, or is not one of those understood."""
    if _LONG_DATE.match(format):
        format = "dddd, mmmm d, yyyy"
    if format in _BY_LOCALE or "general" in format.lower() or _FOREIGN_NAMES.match(format):
        return None
    first = format.partition(";")[0]
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _moment(value, _TOKEN.findall(first)).strip()
    if isinstance(value, bool) or not isinstance(value, int | float) or re.search(r"\[[<>=]", format):
        return None
    if scientific := _SCIENTIFIC.fullmatch(first):
        return _scientific(value, *scientific.groups(""))
    return None if re.search(r"[eE][+-]", format) else _number(value, first)


def is_percent(format: str) -> bool:
    """Whether it shows a number a hundred times as large. A sign within quotes does not."""
    return "%" in _TOKEN.findall(format.partition(";")[0])


def _scientific(value: float, whole: str, decimals: str, letter: str, sign: str, digits: str) -> str | None:
    """With several places before the point, the exponent is a multiple of their number."""
    exact = Decimal(f"{value:.15g}")
    with localcontext(prec=400):
        step = Decimal(1).scaleb(exact.adjusted() // len(whole) * len(whole) - len(decimals[:30]))
        rounded = exact.quantize(step, ROUND_HALF_UP)
        power = rounded.adjusted() // len(whole) * len(whole)
        mantissa = f"{rounded.scaleb(-power):.{len(decimals)}f}"
    exponent = ("-" if power < 0 else sign.strip("-")) + str(abs(power)).zfill(len(digits))
    return None if rounded == exact else f"{mantissa}{letter}{exponent}"


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": "", "[": ""}.get(token[0], token)


def _number(value: float, format: str) -> str | None:
    tokens = _TOKEN.findall(format)
    digits = [token for token in tokens if token.lstrip(".")[:1] in ("#", "0", "?")]
    if "/" in tokens and digits and set(digits[-1]) == {"?"}:
        return _fraction(value, len(digits[-1]), is_mixed=len(digits) == 3)
    if len(digits) != 1 or digits[0].endswith(","):
        return None
    whole, _, decimals = digits[0].partition(".")
    with localcontext(prec=400):
        exact = abs(Decimal(f"{value:.15g}")) * (100 if "%" in tokens else 1)
        rounded = exact.quantize(Decimal(1).scaleb(-len(decimals[:30])), ROUND_HALF_UP)
    # Zeros after the point, separators and a currency do not change the number.
    if rounded == exact and "%" not in tokens and len(str(int(rounded))) >= whole.count("0"):
        return None
    integer, _, fraction = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    number = integer.zfill(whole.count("0")) + f".{fraction}" * bool(fraction)
    text = "".join(number if token == digits[0] else _literal(token) for token in tokens).strip()
    return f"-{text}" if value < 0 and rounded else text


def _fraction(value: float, places: int, *, is_mixed: bool) -> str:
    near = Fraction(abs(value)).limit_denominator(10**places - 1)
    whole, rest = divmod(near, 1) if is_mixed else (0, near)
    return "-" * (value < 0) + (" ".join(str(part) for part in (whole, rest) if part) or "0")


def _moment(value: datetime.date | datetime.time | datetime.timedelta, tokens: list[str]) -> str:
    if isinstance(value, datetime.timedelta):
        at = _EPOCH + value
    elif isinstance(value, datetime.time):
        at = datetime.datetime.combine(_EPOCH, value)
    else:
        at = (
            value
            if isinstance(value, datetime.datetime)
            else datetime.datetime.combine(value, datetime.time())
        )
    codes = [token.lower() for token in tokens]
    # The first letter of each code, with [h] as h.
    fields = [
        (index, code.strip("[]")[:1]) for index, code in enumerate(codes) if re.match(r"\[?[ymdhs]", code)
    ]
    # An m is the minute after an hour or before a second, and otherwise the month.
    minutes = {
        index
        for n, (index, _) in enumerate(fields)
        if (n and fields[n - 1][1] == "h") or (n + 1 < len(fields) and fields[n + 1][1] == "s")
    }
    hour = (at.hour % 12 or 12) if "am/pm" in codes else at.hour
    elapsed = round((at - _EPOCH).total_seconds())

    def part(index: int, code: str) -> str:
        if unit := re.fullmatch(r"\[([hms])\1*\]", code):
            return str(elapsed // {"h": 3600, "m": 60, "s": 1}[unit[1]]).zfill(len(code) - 2)
        if code == "am/pm":
            return "AM" if at.hour < 12 else "PM"
        if code[0] in "md" and len(code) > 2:
            name = calendar.month_name[at.month] if code[0] == "m" else calendar.day_name[at.weekday()]
            return name[:3] if len(code) == 3 else name
        if code[0] == "y":
            return f"{at.year:04}"[0 if len(code) > 2 else 2 :]
        numbers = {"m": at.minute if index in minutes else at.month, "d": at.day, "h": hour, "s": at.second}
        if code[0] not in numbers:
            return _literal(tokens[index])
        width, _, decimals = code.partition(".")
        return f"{numbers[code[0]]:0{len(width)}}" + f".{at.microsecond:06}"[: len(decimals) + 1] * bool(
            decimals
        )

    return "".join(part(index, code) for index, code in enumerate(codes))
