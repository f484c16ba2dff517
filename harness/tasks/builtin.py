"""Public benchmarks, read from a local file or fetched once from their authors' repositories."""

import hashlib
import logging
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError
from harness.store.jsonl import writing


@dataclass(frozen=True)
class Benchmark:
    url: str
    sha256: str
    prompt: str
    scorer: str

    def fetch(self) -> Path:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fair-harness")
        path = folder / f"{self.sha256[:12]}-{self.url.rpartition('/')[2]}"
        if path.is_file() and self._matches(path.read_bytes()):
            return path
        logging.getLogger("harness").warning("Downloading %s", self.url)
        remedy = "Download it another way, and pass it with --data FILE."
        try:
            with urllib.request.urlopen(self.url, timeout=30) as response:
                content = response.read()
        except OSError as error:
            raise InputError(f"Cannot fetch {self.url} ({error}). {remedy}") from None
        if not self._matches(content):
            raise InputError(f"{self.url} is not the published file: its checksum differs. {remedy}")
        with writing(path):
            folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return path

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


_GITHUB = "https://raw.githubusercontent.com/openai"

BENCHMARKS = {
    "gsm8k": Benchmark(
        f"{_GITHUB}/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
        prompt='{{ input }}\n\nWork it out step by step, then end with "The answer is" and the number.',
        scorer="numeric",
    ),
    "humaneval": Benchmark(
        f"{_GITHUB}/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
        "b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
        prompt="Complete this Python function. Reply with all of it in one code block.\n\n```python\n{{ input }}```",
        scorer="code",
    ),
}
