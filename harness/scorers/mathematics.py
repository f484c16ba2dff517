"""Compare an answer as mathematics. A reply can make the algebra run for ever, so another process does it."""

import atexit
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from harness.errors import CallError
from harness.records import Item
from harness.scorers.answers import WINDOW, Passage, Reader, doubt, grade_answer, plain, sentences
from harness.scorers.base import Grade, require_thread, scorer
from harness.scorers.text import excerpt

SECONDS, MEGABYTES = 5.0, 2048
_BY_THE_CLOCK = 120.0

_FORMULA = re.compile(
    r"\\(?:[a-z]{2}|[{$%!,])|\^|[√π∞]|^\$.+\$$|^[(\[].*\d.*[)\]]$|(?=.*\d)(?=.*(?<![A-Za-z])[a-z]\b).*[-+*/=<>]"
)
_PROSE = re.compile(
    r"\\text\w{0,4}\{[^{}]*+\}|\\(?:begin|end)\{\w+\}|\\[A-Za-z]++|sqrt|sin|cos|tan|log|exp|([A-Za-z]{3})"
)
_SPAN = re.compile(r"\$\$?([^$]{1,1000}+)\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]", re.DOTALL)
GLOSS = re.compile(r"(?<=[\d$)}]),? (?:since|because|where|\(?(?:or )?about) ")
"""What starts a remark after a result."""
_BASE = re.compile(r"\d_\{?(\d+)")
_IN_LATEX = str.maketrans(
    {"π": r"\pi ", "−": "-", "×": r"\times ", "·": r"\cdot ", "²": "^2", "³": "^3", "∞": r"\infty "}
)


def is_mathematics(target: str) -> bool:
    """LaTeX, a tuple or a formula with a variable. A date such as 2024-03-01 is no subtraction."""
    return len(target) <= WINDOW and bool(_FORMULA.search(target)) and not has_words(target)


def has_words(text: str) -> bool:
    return any(_PROSE.findall(text))


@scorer(needs=("target",), inline=True)
def math(item: Item, output: str) -> Grade:
    """The reply's answer is mathematically equal to a target."""
    return grade_answer(output, mathematics_reader(item.targets))


def mathematics_reader(targets: list[str]) -> Reader:
    def read(passage: Passage) -> Grade | None:
        if passage.form == "boxed":
            return compare_mathematics(targets, passage.text)
        whole = passage.form == "whole"
        if not (parts := sentences(re.sub(r"\s*\n?(\\[\[\]]|\$\$)\s*", r" \1 ", passage.text[-WINDOW:]))):
            return None
        sentence = GLOSS.split(parts[-whole])[0].replace("infinity", "∞")
        # "$x = 1$ and $x = 2$" is one list.
        sentence = re.sub(r"(?:\$|\\\)),? (?:and|or) (?:\$|\\\()(?=\w ?=)", ", ", sentence)
        spans = ["".join(span) for span in _SPAN.findall(sentence)]
        # Without delimiters, the formula is a run of the sentence that has no word in it.
        marked = " ".join(
            "\n" if has_words(w) or w in ("is", "be", "So", "It", "or") else w for w in sentence.split()
        )
        spans = spans or [span for span in marked.split("\n") if re.search(r"[\d\\√π∞=+^]", span)]
        if not spans:
            return None if has_words(sentence) else compare_mathematics(targets, sentence)
        grades = [compare_mathematics(targets, span) for span in (spans[::-1] if whole else spans)[:4]]
        if len({grade.value for grade in grades}) > 1 or (whole and len(parts) > 1 and not grades[0].value):
            return doubt(grades[0], "The reply does not state one expression as its answer.")
        return grades[0]

    return read


def compare_mathematics(targets: list[str], answer: str) -> Grade:
    answer, *targets = (_as_latex(text) for text in (answer, *targets))
    if plain(answer).replace(" ", "") in (plain(target).replace(" ", "") for target in targets):
        return Grade(1.0, excerpt(answer))
    # math-verify drops a number's base, so it would take 101_2 for 101.
    if (base := _BASE.search(answer)) and base[1] not in _BASE.findall(" ".join(targets)):
        return Grade(0.0, excerpt(answer), "The answer is written in another base.", doubtful=True)
    require_thread()
    outcome = _ALGEBRA.ask(json.dumps([targets, answer]))
    grade = Grade(float(outcome == "equal"), excerpt(answer))
    if outcome == "unread":
        return doubt(grade, "The answer or the target could not be read as mathematics.")
    return grade if outcome else doubt(grade, f"Comparing it took over {SECONDS:g} s or {MEGABYTES} MB.")


def _as_latex(text: str) -> str:
    text = re.sub(r"(?<!\\)\$", "", text).strip(" .,").translate(_IN_LATEX)
    text = re.sub(r"(?<![\\a-z])pi\b", r"\\pi", text.replace("**", "^"))
    return re.sub(r"(?:√|(?<!\\)sqrt)(?:\(([^()]*+)\)|(\w++))", r"\\sqrt{\1\2}", text)


class _Algebra:
    """One process, started when it is first needed and again after a limit has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, line: str) -> str:
        """Empty if a limit was passed."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            if not (outcome := self._exchange(line + "\n")):
                self.stop()
            return outcome

    def _start(self) -> None:
        script = Path(__file__).with_name("confined") / "algebra.py"
        kept = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "HOME", "SYSTEMROOT", "APPDATA")
        self._process = subprocess.Popen(
            [sys.executable, "-P", script, str(SECONDS), str(MEGABYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in kept if name in os.environ}
            | {"OPENBLAS_NUM_THREADS": "1"},
            text=True,
            start_new_session=True,
        )
        if self._exchange("") != "ready":
            self.stop()
            raise CallError("math-verify did not start. Check that `python -c 'import math_verify'` works.")

    def _exchange(self, text: str) -> str:
        assert self._process and self._process.stdin and self._process.stdout
        timer = threading.Timer(_BY_THE_CLOCK, self._process.kill)
        timer.daemon = True
        timer.start()
        try:
            self._process.stdin.write(text)
            self._process.stdin.flush()
            return self._process.stdout.readline().strip()
        except OSError:
            return ""
        finally:
            timer.cancel()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_ALGEBRA = _Algebra()
atexit.register(_ALGEBRA.stop)
