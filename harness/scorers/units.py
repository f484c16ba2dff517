"""The unit that follows a number. Units are told apart, and never converted."""

import re

_SPELLINGS = (
    "mm millimeter millimetre|cm centimeter centimetre|m meter metre|km kilometer kilometre|in inch inche"
    "|ft foot feet|yd yard|mi mile|mg milligram|g gram|kg kilogram kilo|lb pound|oz ounce"
    "|ml milliliter millilitre|l liter litre|ms millisecond|s sec second|min minute|h hr hour|day|week|month"
    "|yr year|° deg degree|rad radian|c celsiu|f fahrenheit|k kelvin|cent|dollar usd|euro eur"
    "|km/h kph|mph|m/s|j joule|kj|kcal|w watt|kw|kwh|v volt|n newton|pa|kpa|hz|mhz|ghz|mol|kb|mb|gb|tb"
)
_UNITS = {name: names.split()[0] for names in _SPELLINGS.split("|") for name in names.split()}
_UNIT = re.compile(
    r"[ -]?(?P<degrees>°|deg(?:rees?)?\b)? ?(?P<before>square |sq\.? |cubic )?"
    r"(?P<name>[a-z]{1,20}(?:/[a-z]{1,3})?\b|[a-z]{1,2}(?=\d))?(?:\^?\{?(?P<after>[23])\b\}?)?",
    re.IGNORECASE,
)


def unit_at(text: str, position: int) -> tuple[str | None, int]:
    """One name for the unit that starts here, if it is a known one, and where the unit ends."""
    found = _UNIT.match(text, position)
    assert found
    word = (found["name"] or "").lower()
    name = _UNITS.get(word) or _UNITS.get(word.removesuffix("s"))
    if found["degrees"] and name not in ("c", "f"):
        return "°", found.end("degrees")
    power = found["after"] or {"s": "2", "c": "3"}.get((found["before"] or "").lower()[:1], "")
    return (name + power, found.end()) if name else (None, position)
