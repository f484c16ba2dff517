"""Compare an answer as text: a name, a label or a phrase, alone or inside a sentence."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from harness.scorers.answers import WINDOW, Passage, doubt, plain, sentences, unmarked
from harness.scorers.base import Grade
from harness.scorers.text import bare, excerpt, find, words_of

_POLAR = dict.fromkeys(("yes", "true", "yep", "yeah", "absolutely"), True)
_POLAR |= dict.fromkeys(("no", "false", "nope"), False)
_DENIES = re.compile(
    r"(?:\b(?:not|no|nothing|never|neither|nor|than|unlike|instead of)|n't)(?: \w+)? \W?$|\bnon-$"
)
_QUALIFIES = re.compile(
    r"\b(?:not|no|never|neither|or|but|though|although|however|than|maybe|if|whether|wrong|incorrect)\b|n't|\?"
)
_LISTS = re.compile(r"(?:[,;] \w+(?: \w+)?){2}(?:[,;]|$| and )| ?/")
_TURN = re.compile(r"\A(?:so|therefore|thus|hence|but|however|actually|instead)\b")
_ABBREVIATED = re.compile(r"(?:(?<=\b[A-Z])|(?<=\b(?:Dr|Mr|Ms|Mt|St))|(?<=\bMrs))\. ?(?=[A-Z])")
_GREETING = re.compile(r"\A(?:sure|of course|certainly|(?:great|good) question)! ", re.IGNORECASE)
_NAMED = r"\b[A-Z]\w{2,}(?=[,;]| \(| who | is the )"
# The words that make another place of a name, or another degree of a label.
_MODIFIER = (
    "(?:(?:north|south|east|west)(?:ern)?|new|central|equatorial|very|extremely|somewhat|barely|mostly|half)"
)
_BESIDE = "The reply holds the target, but may not give it as its answer."
_PART = "The reply holds a part of the target, or another form of it."
LIKENESS = (_BESIDE, _PART)
"""The reasons for doubt that say only that an answer is like the target."""
_OPENERS = {"yes", "sure", "well", "therefore", "thus", "however", "actually", "historically"}


@dataclass(frozen=True)
class PhraseReader:
    targets: list[str]
    question: str
    trusts: bool = False
    """The user has said that an answer is right if it holds a target."""

    @cached_property
    def _forms(self) -> list[str]:
        """The targets as a reply is compared with them, also without a leading "the"."""
        simple = (_simple(_ABBREVIATED.sub(" ", unmarked(target))) for target in self.targets)
        forms = list(filter(None, simple))
        return forms + [form[4:] for form in forms if form.startswith("the ") and len(form) > 8]

    def __call__(self, passage: Passage) -> Grade | None:
        targets = self._forms
        cased = _ABBREVIATED.sub(" ", passage.text[: 20 * WINDOW])
        cased = _GREETING.sub("", cased) or cased
        text, whole = _simple(cased), passage.form == "whole"
        parts = [_simple(part) for part in sentences(cased)]
        if not parts:
            return Grade(1.0, excerpt(text)) if text in targets else None
        opening = re.split(r"[,;:] | - | ?[–—]", parts[0])[0].strip("\"'")
        is_first = parts[0] in targets and "\n" in cased and not any(map(_TURN.match, parts[1:]))
        if _listed(text) in map(_listed, targets):
            return Grade(1.0, excerpt(text))
        if is_first or (not whole and any(_opens(text, target) for target in targets)):
            return Grade(1.0, excerpt(parts[0]))
        if opening in _POLAR and targets[0] in _POLAR and not re.match(r"\w+,? or ", text):
            return Grade(float(_POLAR[opening] in map(_POLAR.get, targets)), opening)
        # A stated answer ends with its sentence, unless the target has a full stop of its own, as "St. Louis" has.
        answer = text if whole or any(". " in target for target in targets) else parts[0]
        # A target without letters or digits, such as a run of brackets, has no edges to be found by.
        held = [target for target in targets if re.search(r"\w", target) and find(answer, target) >= 0]
        if len(held) == 1 and not self.trusts and (other := self._modified(held[0], answer, cased)):
            return other
        if held:
            passage, joined = passage._replace(text=cased), " ".join(parts) if whole else ""
            grades = [self._held(t, parts if find(joined, t) >= 0 else [answer], passage) for t in held]
            return max(grades, key=lambda grade: (grade.value, not grade.doubtful))
        if passage.form == "said" and len(answer.split()) > 5 and not self._is_like(answer, targets):
            return None
        grade = Grade(0.0, excerpt(answer if len(parts) == 1 or not whole else parts[-1]))
        # "91 is not a prime" answers a question of yes or no in that question's words.
        if (
            not self.trusts
            and whole
            and targets[0] in _POLAR
            and _stems(text) & _stems(self.question[-WINDOW:])
        ):
            return doubt(grade, "The reply does not open with yes or no.")
        if not self.trusts and self._resembles(answer, targets):
            return doubt(grade, _PART)
        return grade

    def _modified(self, target: str, answer: str, cased: str) -> Grade | None:
        """West Virginia is not Virginia, "false positive" may not be "positive", and "not spam" is not "spam"."""
        word = found[1] if (found := re.fullmatch(r"(\w+)[ -](.+)", answer)) and found[2] == target else "the"
        if word in ("not", "non"):
            return Grade(0.0, excerpt(answer))
        longer = re.search(rf"\b{_MODIFIER}[ -]{re.escape(target)}|{re.escape(target)}-\w+", answer)
        if longer and answer.count(target) == 1 and longer[0] not in _simple(self.question[-WINDOW:]):
            return doubt(Grade(0.0, excerpt(longer[0])), _BESIDE)
        is_name = word in ("a", "an", "the", "in") or cased.istitle()
        return None if is_name else doubt(Grade(0.0, excerpt(answer)), _BESIDE)

    def _held(self, target: str, parts: list[str], passage: Passage) -> Grade:
        """Sure only where the first sentence or a closing "So ..." gives the target, and nothing beside it."""
        right = Grade(1.0, excerpt(target))
        if self.trusts:
            return right
        places = [part for part in parts if find(part, target) >= 0] or parts
        concludes = places[-1] == parts[-1] and _TURN.match(parts[-1])
        place = places[-1 if concludes else 0]
        before, after = place[: (at := max(find(place, target), 0))], place[at + len(target) :]
        if _DENIES.search(before[-30:]):
            return Grade(0.0, excerpt(place), "The reply seems to deny the target.", doubtful=True)
        question = _simple(self.question[-5 * WINDOW :])
        # A word that only repeats the question qualifies nothing.
        repeated = {*_QUALIFIES.findall(question)} - {"or", "?"}
        is_qualified = {*_QUALIFIES.findall(f"{_TURN.sub('', before)} {after}")} - repeated
        # In "It is Bergen, west of Oslo", a clause before the target's has named something else.
        names = {name.casefold() for name in re.findall(_NAMED, passage.text[:WINDOW])} - _OPENERS
        is_second = any(find(before, name) >= 0 and name not in question for name in names)
        # Every word of a sorted list, and each option of an either-or question, is in the question already.
        is_said = re.search(r"(?: is| as|:|, so) \"?$", before) and re.match(r'"[,}]|"?$', after)
        is_echo = (target in _POLAR or all(find(question, word) >= 0 for word in target.split())) and not (
            is_said or _simple(passage.stressed) == target
        )
        is_placed = concludes or (place == parts[0] and not any(map(_TURN.match, parts[1:])))
        if is_qualified or is_second or is_echo or _LISTS.match(after) or not is_placed:
            return doubt(right, _BESIDE)
        return right

    def _resembles(self, answer: str, targets: list[str]) -> bool:
        """Whether they share the start of a word that the question did not supply, or differ only in their marks."""
        shared = _stems(answer) & _stems(" ".join(targets))
        if shared and shared - _stems(_simple(self.question[-5 * WINDOW :])):
            return True
        letters = _letters(answer)
        return any(
            own and (own == letters or (len(own) > 5 and own in letters)) for own in map(_letters, targets)
        )

    def _is_like(self, answer: str, targets: list[str]) -> bool:
        """A long "the answer is ..." is an answer if the target is long too, and otherwise only talk of one."""
        return any(2 * len(target.split()) >= len(answer.split()) for target in targets)


def _opens(text: str, target: str) -> bool:
    return text.lstrip("\"'").startswith(target) and bool(
        re.match(r"[\"']?(?:[.!](?:\s|$)|[\"'] ?[,}])", text.lstrip("\"'")[len(target) :])
    )


def _simple(text: str) -> str:
    """Bare, and without Latin accents."""
    text = bare(plain(text))
    return (
        text
        if text.isascii()
        else unicodedata.normalize(
            "NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
        )
    )


def _listed(text: str) -> str:
    """Words without the commas, underscores or list's numbers between them."""
    return re.sub(r"(?<=[a-z])(?:, |_| \d\d?\. )(?=[a-z])|^1\. (?=.* 2\. )", " ", text).strip()


def _stems(text: str) -> set[str]:
    return {
        word[:4]
        for word in words_of(text.replace("-", " "))
        if len(word) > 3 or not word.isascii() or word.isdigit()
    }


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
