"""The unit that follows a number. Units are told apart, and never converted."""

import re

_SPELLINGS = (
    "nm nanometer nanometre|µm μm micrometer micron|mm millimeter millimetre|cm centimeter centimetre|m meter metre"
    "|km kilometer kilometre|in inch inche|ft foot feet|yd yard|mi mile|µg μg mcg microgram|mg milligram|g gram"
    "|kg kilogram kilo|lb pound|oz ounce|ml milliliter millilitre|l liter litre|ms millisecond|s sec second"
    "|min minute|h hr hour|day|week|month|yr year|° deg degree|rad radian|c celsiu|f fahrenheit|k kelvin|cent"
    "|dollar usd|euro eur|km/h kph|mi/h mph|j joule|kj|kcal|w watt|kw|kwh|v volt|amp ampere|ω ohm|n newton|pa|kpa"
    "|hz|mhz|ghz|mol|kb|mb|gb|tb"
)
_UNITS = {name: names.split()[0] for names in _SPELLINGS.split("|") for name in names.split()}
_UNIT = re.compile(
    r"[ -]?(?P<degrees>°|deg(?:rees?)?\b)? ?(?P<before>square |sq\.? |cubic )?"
    r"(?P<name>[a-zµω]{1,20}(?:/[a-z]{1,9})?\b|[a-z]{1,2}(?=\d))?(?:\^?\{?(?P<after>[23])\b\}?|(?P<squared> squared))?",
    re.IGNORECASE,
)
_GRAMMAR = re.compile(
    r"\b(?:an?|and|or|of|in|on|at|to|for|per|by|with|from|each|every|is|are|was|as|so|because|since|which|when"
    r"|after|total|exactly|approximately)\b|[^\w ]"
)


def unit_at(text: str, position: int) -> tuple[str | None, int]:
    """One name for the unit that starts here, if it is a known one, and where the unit ends."""
    if position == len(text):
        return None, position
    found = _UNIT.match(text, position)
    assert found
    names = [_known(word) for word in (found["name"] or "").split("/")]
    name = "/".join(names) if all(names) else None
    if found["degrees"] and name not in ("c", "f"):
        return "°", found.end("degrees")
    word = (found["before"] or found["squared"] or "").strip().lower()
    power = found["after"] or {"s": "2", "c": "3"}.get(word[:1], "")
    return (name + power, found.end()) if name else (None, position)


def _known(word: str) -> str:
    name = "amp" if word == "A" else word.lower()
    return _UNITS.get(name) or _UNITS.get(name.removesuffix("s"), "")


def counted(rest: str) -> set[str]:
    """The stems of the words that follow a number and say what it counts, as in "5 red apples"."""
    return {word.removesuffix("s")[:4] for word in _GRAMMAR.split(rest[:60].lower())[0].split()}
