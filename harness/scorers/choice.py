"""Grade the option that a reply picks from an item's choices, or the several that it selects."""

import re
import string
import unicodedata

from harness.errors import InputError
from harness.records import Item
from harness.scorers.answers import (
    WINDOW,
    Passage,
    doubt,
    grade_answer,
    is_foreign,
    plain,
    sentences,
    unmarked,
    weigh,
)
from harness.scorers.base import Grade, scorer
from harness.scorers.text import bare, excerpt, whole

LETTERS = string.ascii_uppercase
_UNSTATED = "The reply states no one option as its answer."

_IN_QUESTION = re.compile(r"^\(?([A-Z])[.):] (.+)", re.MULTILINE)
_SEVERAL = re.compile(r"\(?[A-Z]\)?(?:[,;&]? ?(?:and )?\(?[A-Z]\)?){1,25}")
# "A" before a word is the article, and "I" the pronoun, unless that word could follow no article.
_LETTER = re.compile(
    r"(?<![A-Za-z\d'°.⟦-])(?:[B-HJ-Z]|[AI](?! (?!(?:because|since|as|or|and|is|was|would|which|seems)\b)\w)"
    r"|(?<=[a-z] )A|(?<=ption )I|(?<=\()[a-z](?=\))|^[a-z](?=[).:]|$))(?![A-Za-z\d+#à-ž]|['.-][A-Za-z])"
)
# The patterns below read a text in which each mention of an option, by letter or by text, has become ⟦B⟧.
_MENTION = re.compile(r"(?i:option |choice |letter )?[(\[]?⟦(.)⟧(?:[).: -]{1,4}\(?⟦\1⟧)?[)\]]?")
_LEADING = re.compile(
    r"(?i)[^\w⟦]*+(?:(?:either|both|most|\w{3,12}ly|therefore|thus),? )*+⟦.⟧"
    r"(?:[\s\"'$]*+(?:[,;/&、]|,? ?\(?(?:or|and)(?: maybe)?)[\s\"'$]*+⟦.⟧(?! (?:is|are|was|has|does|would|can)\b))*"
)
_HEADING = re.compile(r"[^\w⟦]*+⟦.⟧(?:[.:,]| -| ⟦|$)")
_ONLY = re.compile(r"[^\w⟦]*+⟦.⟧[.)]?")
_WORKING = re.compile(r"(?<![\d.])[\d.]{1,20}+(?: ?[-+×x*/÷] ?[\d.]{1,20}+){1,9} ?= ?")
_CLAUSE = re.compile(
    r"(?<!\bis)(?<!'s),? (?=(?:but|so|not|rather|because|since|which leaves|over)\b)|, (?=as |it)"
)
_DENIAL = re.compile(
    r"(?i)\b(?:not|no|never|cannot|neither|wrong|incorrect|rule[sd]? out|eliminate|than|because|since"
    r"|over|whether|if|let)\b|n't|^as\b|\?|\bN/"
)
_PREDICATES = re.compile(r"(?:\b(?:is|be|are)|'s):? ⟦")
_CONCLUDES = re.compile(
    r"(?i)^(?:so|therefore|thus|hence)\b|⟧ (?:is|are|seems) (?:the )?(?:correct|right|best|answer)"
    r"|(?:matches|corresponds to|, so) ⟦"
)


def label_choices(choices: list[str]) -> list[str]:
    """The options as a prompt shows them, under the letters that the scorer reads."""
    if len(choices) > len(LETTERS):
        raise InputError(f"there are {len(choices)} choices, and only {len(LETTERS)} letters. Offer fewer.")
    return [f"{letter}. {text}" for letter, text in zip(LETTERS, choices, strict=False)]


def right_letters(item: Item) -> set[str]:
    return set().union(*_Reader(item).right)


def check_choices(item: Item) -> None:
    label_choices(item.choices or [])
    right_letters(item)


@scorer(needs=("target",), check=check_choices, inline=True)
def choice(item: Item, output: str) -> Grade:
    """The reply picks one option, by letter or by text, and it is a target. A target such as "A,C" needs both."""
    return grade_answer(output, _Reader(item))


def is_lettered(item: Item) -> bool:
    """Whether an item without choices has letters for targets, as when its options are a part of the question."""
    listed = set(dict(_IN_QUESTION.findall(item.question)))
    return all(
        re.fullmatch(r"\(?[A-Z][.)]?", t) or (_SEVERAL.fullmatch(t) and ("," in t or _letters(t) <= listed))
        for t in (plain(target).strip() for target in item.targets)
    )


class _Reader:
    def __init__(self, item: Item) -> None:
        own = dict(zip(LETTERS, item.choices or (), strict=False))
        options = own or dict(_IN_QUESTION.findall(item.question))
        self.texts = {letter: _bare(unmarked(text)) for letter, text in options.items()}
        self.letters = set(own or LETTERS)
        # Two choices with one text are one answer.
        self.same = {letter: next(k for k in own if self.texts[k] == self.texts[letter]) for letter in own}
        self.right = list(map(self._target, item.targets))
        self.selects = any(len(self._distinct(letters)) > 1 for letters in self.right)

    def __call__(self, passage: Passage) -> Grade | None:
        text = unicodedata.normalize("NFKC", plain(passage.text[-5 * WINDOW :])).strip()
        is_whole = passage.form == "whole"
        if picked := self._alone(text) or self._alone(text.rpartition("\n")[2] if is_whole else ""):
            return self._graded(picked)
        marked = self._marked(text)
        if is_whole:
            return self._unstated(marked)
        if "\n" in marked and all(map(_ONLY.fullmatch, marked.splitlines())):
            return self._graded(_named(marked))
        sentence = (sentences(marked) or [""])[0]
        leading = _LEADING.match(sentence)
        if picked := self._alone(sentence) or (_named(leading[0]) if leading else _asserted(sentence)):
            return self._graded(picked, sentence)
        return doubt(Grade(0.0), "The answer is in another script.") if is_foreign(sentence) else None

    def _unstated(self, text: str) -> Grade:
        """Sure of a reply that concludes with an option, opens with one, or briefly says that it is one."""
        lines = [line for line in re.sub(r"\b(is|be|are):\s+", r"\1: ", text).splitlines() if line.strip()]
        headings = [found[0] for line in lines if _HEADING.match(line) and (found := _LEADING.match(line))]
        parts = sentences("\n".join(lines).replace("?", "?."))
        asserted = [part for part in parts if _asserted(part)]
        conclusions = list(filter(_CONCLUDES.search, asserted))
        concluded = " ".join(conclusions if self.selects else conclusions[-1:])
        ending = self._graded(_asserted(concluded), concluded) if concluded else None
        alone = _named(" ".join(filter(_ONLY.fullmatch, text.splitlines())))
        if self.selects and len(headings) <= len(alone) and 0 < len(alone) < len(self.letters):
            return weigh(self._graded(alone), ending, _UNSTATED)
        if len(headings) == (len(lines) if self.selects else 1) and lines:
            headed = self._graded(_named(" ".join(headings)), headings[0])
            # After an option on a line of its own, "so it is unlike Venus" takes nothing back.
            if _ONLY.fullmatch(lines[0]) and not re.search(
                "(?:is|be|'s):? ⟦|⟧ is (?:the )?(?:cor|ri|ans)", concluded
            ):
                return headed
            if _ONLY.fullmatch(lines[-1]) or _HEADING.match(lines[0]):
                return weigh(ending or headed, headed, _UNSTATED)
        if ending and (ending.extracted or " or " in concluded):
            return ending
        grade, is_sure = Grade(0.0, explanation="The reply picks no option."), False
        if asserted and len(headings) < 2 and not text.endswith(":"):
            said = next(filter(_PREDICATES.search, reversed(asserted)), asserted[0])
            grade, is_brief = self._graded(_asserted(said), said), len(parts) <= 3
            is_plain = _PREDICATES.search(said) or _LEADING.match(parts[0]) or is_foreign(said)
            is_sure = is_brief and bool(is_plain) and all(_asserted(p) == _asserted(said) for p in asserted)
            is_sure |= " is: ⟦" in said and not headings
        if not is_sure and (_named(text) & set().union(*self.right) or is_foreign(text)):
            return doubt(grade, _UNSTATED)
        return grade

    def _graded(self, picked: set[str], words: str = "") -> Grade:
        shown = ",".join(sorted(picked))
        if len(self._distinct(picked)) > 1 and (not self.selects or " or " in words):
            return Grade(0.0, explanation=f"The reply offers several options: {shown}.")
        return Grade(float(self._distinct(picked) in map(self._distinct, self.right)), shown)

    def _distinct(self, letters: set[str]) -> set[str]:
        return {self.same.get(letter, letter) for letter in letters}

    def _target(self, target: str) -> set[str]:
        text = unmarked(plain(target)).strip()
        if found := self._alone(text, several=True):
            return found
        raise InputError(
            f'the target "{excerpt(target)}" is not among the choices. '
            f"Give its letter (A to {max(self.letters)}) or its text, or add --choice-index for a position."
        )

    def _alone(self, text: str, *, several: bool = False) -> set[str]:
        """A text that is just a letter or an option. A capital is a letter first, and "a" an option's text."""
        letter, words = text.strip("()[]$.: "), _bare(text)
        found = {letter} & self.letters or {
            k for k, option in self.texts.items() if words and option == words
        }
        text = text.upper() if re.fullmatch("[a-z](?:, ?[a-z])+", text) else text
        if not found and (several or self.selects) and _SEVERAL.fullmatch(text.strip("$.: ")):
            return _letters(text) if _letters(text) <= self.letters else set()
        return found or {letter.upper()} & self.letters

    def _marked(self, text: str) -> str:
        """The longest options go first, so that the A of "vitamin A" is no letter."""
        if not any("=" in option for option in self.texts.values()):
            text = _WORKING.sub("", text)
        for letter, option in sorted(self.texts.items(), key=lambda pair: -len(pair[1])):
            if option in text.casefold() and option.upper() not in ("", *self.letters):
                text = re.sub(whole(option), f"⟦{letter}⟧", text, flags=re.IGNORECASE)
        text = _LETTER.sub(lambda m: f"⟦{m[0].upper()}⟧" if m[0].upper() in self.letters else m[0], text)
        return _MENTION.sub(r"⟦\1⟧", text)


def _asserted(sentence: str) -> set[str]:
    """The options named outside denials and reasons. In "the one that is not red is B", nothing is denied of B."""
    clauses = (re.sub(r"\b(?:that|which) [^⟦]{1,200} is:? (?=⟦)", "", c) for c in _CLAUSE.split(sentence))
    return _named(" ".join(clause for clause in clauses if not _DENIAL.search(clause)))


def _named(text: str) -> set[str]:
    return set(re.findall("⟦([A-Z])⟧", text))


def _bare(text: str) -> str:
    return bare(unicodedata.normalize("NFKC", plain(text[: 5 * WINDOW]))).strip("$")


def _letters(text: str) -> set[str]:
    return set(re.findall("[A-Z]", text))
