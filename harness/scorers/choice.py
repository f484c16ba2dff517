"""Grade the option that a reply picks from an item's choices."""

import re
import string

from harness.errors import InputError
from harness.records import Item
from harness.scorers.answers import WINDOW, Introduction, first_sentence, plain, sentences, statements
from harness.scorers.base import Grade, scorer
from harness.scorers.text import bare, excerpt, fold, whole

LETTERS = string.ascii_uppercase

_LABEL = Introduction(
    r"(?:correct|best|right|final|my) (?:option|choice|letter)",
    r"\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with)\b",
    ["correct", "best", "right", "final", "my ", "i'", "i "],
)
_LEAD = re.compile(
    r"(?:[\s$\"'(\[{:-]|(?:option|choice|letter|either|both|clearly|definitely|probably|most|likely"
    r"|therefore|thus|actually|indeed)\b,?)*+",
    re.IGNORECASE,
)
_LETTER = re.compile(r"([A-Za-z])(?!\w|['.-][A-Za-z]|[+#])")
_JOIN = re.compile(r"[)\]}$\"' ]*+(?:,? ?\(?(?:or|and)\b(?: maybe| perhaps| possibly)?|[,/&])", re.IGNORECASE)
_CLAUSE = re.compile(r" (?:is|are|was|were|has|have|does|do|would|can|cannot|both)\b")
_NOT_A_NOUN = re.compile(r" (?:because|since|as|or|and|is|which|given|based|seems)\b")
_MENTION = re.compile(r"(?<![\w'°.-])(?:[A-Z](?!\w|['.-][A-Za-z]|[+#])|(?<=\()[a-z](?=\)))")
_ENDORSED = re.compile(
    r"(?<![\w'])([A-Z])\)? (?:is|seems|looks) (?:the )?(?:correct|right|best|answer)\b(?<!\bor .{12})"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|neither|wrong|incorrect|rule[sd]? out|eliminate|n/a)\b|n't", re.I
)
_REMAINDER = re.compile(r", (?:which leaves|leaving|so)\b")
_CONTRAST = re.compile(r",? (?:but |and )?(?:not|rather than|because|since)\b")


def label_choices(choices: list[str]) -> list[str]:
    """The options as a prompt shows them, under the letters that the scorer reads."""
    if len(choices) > len(LETTERS):
        raise InputError(f"there are {len(choices)} choices, and only {len(LETTERS)} letters. Offer fewer.")
    return [f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False)]


class _Options:
    def __init__(self, item: Item) -> None:
        # Without choices, the options are in the question's own text.
        self.texts = {
            letter: bare(plain(text)) for letter, text in zip(LETTERS, item.choices or (), strict=False)
        }
        self.letters = set(self.texts or LETTERS)

    def by_text(self, text: str) -> set[str]:
        text = bare(text)
        return {
            letter for letter, option in self.texts.items() if option.strip("$") == text.strip("$") and text
        }

    def within(self, text: str) -> set[str]:
        """The options whose text appears, other than as a part of a longer option."""
        text, found = fold(text), set()
        for letter, option in sorted(self.texts.items(), key=lambda pair: -len(pair[1])):
            if option and option in text:
                text, count = re.subn(whole(option), " ", text)
                found |= {letter} if count else set()
        return found

    def leading(self, text: str) -> set[str]:
        """The letters that open a text: one, or a list of them."""
        found: set[str] = set()
        start = _skip(text, 0)
        while (letter := _LETTER.match(text, start)) and self._is_option(text, start):
            if found and _CLAUSE.match(text, letter.end()):
                break
            found.add(letter[0].upper())
            own = self.texts.get(letter[0].upper(), "")
            echo = re.compile(rf"[().: -]++{re.escape(own)}", re.I).match(text, letter.end()) if own else None
            if not (join := _JOIN.match(text, (echo or letter).end())):
                break
            start = _skip(text, join.end())
        return found

    def mentioned(self, text: str) -> set[str]:
        by_text = self.within(text)
        # The A of "vitamin A" belongs to that option's text.
        for option in (self.texts[letter] for letter in by_text if len(self.texts[letter]) > 1):
            text = re.sub(whole(option), "_", text, flags=re.IGNORECASE)
        return by_text | {m[0].upper() for m in _MENTION.finditer(text) if self._is_option(text, m.start())}

    def _is_option(self, text: str, at: int) -> bool:
        """Tell an option's letter from the article "a", the pronoun "I" and the like."""
        letter, rest = text[at], text[at + 1 : at + WINDOW]
        if letter.upper() not in self.letters:
            return False
        if letter not in "AaIi" or not re.match(r" [^\W_]", rest):
            return True
        own = self.texts.get(letter.upper())
        named = text[max(0, at - 7) : at].lower() in ("option ", "choice ", "letter ")
        return named or bool(_NOT_A_NOUN.match(rest)) or bool(own and fold(rest).startswith(own))


def _skip(text: str, start: int) -> int:
    lead = _LEAD.match(text, start)
    return lead.end() if lead else start


def right_letters(item: Item) -> set[str]:
    options, right = _Options(item), set()
    for target in item.targets:
        letter = target.strip().strip("().")
        # A capital is a letter first, as the reply's will be; "a" may be an option's own text.
        found = {letter} & options.letters or options.by_text(plain(target))
        found = found or {letter.upper()} & options.letters
        if not found:
            raise InputError(
                f'the target "{excerpt(target)}" is not among the choices. '
                f"Give its letter (A to {max(options.letters)}) or its text, not its position."
            )
        right |= found
    return right


def _check(item: Item) -> None:
    label_choices(item.choices or [])
    right_letters(item)


@scorer(needs=("target",), check=_check, inline=True)
def choice(item: Item, output: str) -> Grade:
    """The reply picks one option, by letter or by text, and it is a target."""
    options = _Options(item)
    picked = sorted(_picked(plain(output).strip(), options))
    if not picked:
        return Grade(0.0, explanation="The reply picks no option.")
    if len({options.texts.get(letter, letter) for letter in picked}) > 1:
        return Grade(0.0, explanation=f"The reply offers several options: {', '.join(picked)}.")
    return Grade(float(not right_letters(item).isdisjoint(picked)), picked[0])


def _picked(text: str, options: _Options) -> set[str]:
    stated = list(statements(text, _LABEL))
    for statement in stated:
        if found := _named(statement.text, options):
            return found
        if statement.firm and (found := _discussed(statement.text, options)):
            return found
        if statement.firm and len(statement.text.split()) <= 4 and not statement.text.endswith(":"):
            return set()
    # Only now, since "this answer is better than C" must not replace a letter stated before it.
    for statement in stated:
        if found := _discussed(statement.text, options):
            return found
    if len(text) <= WINDOW and len(text.splitlines()) == 1 and (found := _alone(text, options)):
        return found
    for match in reversed(list(_ENDORSED.finditer(text[-10 * WINDOW :]))):
        sentence = sentences(match.string[: match.end()])[-1]
        if match[1] in options.letters:
            return {match[1]} | (options.leading(sentence) if " or " in sentence else set())
    return _unlabelled(text, options)


def _unlabelled(text: str, options: _Options) -> set[str]:
    lines = [line.strip()[:WINDOW] for line in text.splitlines() if line.strip()]
    if not lines:
        return set()
    if len(lines) > 50:
        lines = lines[:25] + lines[-25:]
    headed = [_alone(line, options) or _headed(line, options) for line in lines]
    if found := _yes_or_no(lines[0], options):
        return found
    if len(set().union(*headed)) == 1 and (headed[0] or headed[-1]):
        return headed[0] or headed[-1]
    if headed[-1]:
        # A reply that only walks through the options picks none, unless it ends on a bare letter.
        return headed[-1] if len(lines[-1].strip("().")) == 1 else set().union(*headed)
    ending = sentences(text[-WINDOW:])
    opening = set() if headed[0] else _discussed(first_sentence(lines[0]), options)
    closing = _discussed(ending[-1], options) if ending else set()
    concludes = ending and re.match(r"(?:so|therefore|thus|hence)\b", ending[-1], re.IGNORECASE)
    return closing if concludes and closing else opening | closing


def _alone(text: str, options: _Options) -> set[str]:
    """A text that is just a letter, or just an option."""
    return {text.strip("()[]$.: ").upper()} & options.letters or options.by_text(text)


def _headed(line: str, options: _Options) -> set[str]:
    """A line such as "B) Mars", that is not about why B is wrong."""
    if not re.match(r"[-* (]*+[A-Za-z](?:[).:,/]| -| or | and | \()", line):
        return set()
    found = options.leading(line)
    own = options.within(line) & found
    return found if own or not re.search(r"\b(?:wrong|incorrect)\b", first_sentence(line[2:])) else set()


def _yes_or_no(text: str, options: _Options) -> set[str]:
    word = re.match(r"(yes|no|true|false)[,.:!](?! or\b)", text, re.IGNORECASE)
    return options.by_text(word[1]) if word else set()


def _named(text: str, options: _Options) -> set[str]:
    return _alone(text, options) or options.leading(text) or _yes_or_no(text, options)


def _discussed(sentence: str, options: _Options) -> set[str]:
    *ruled_out, remainder = _REMAINDER.split(sentence)
    if any(map(_NEGATION.search, ruled_out)):
        sentence = remainder
    claim = _CONTRAST.split(sentence)[0] if not re.search(r"\b(?:is|it's) not\b", sentence) else sentence
    return set() if _NEGATION.search(claim) else options.mentioned(claim)
