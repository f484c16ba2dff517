"""Compares expressions with math-verify, a line of JSON at a time. It runs as a script, in a process of its own."""

import json
import logging
import signal
import sys
from contextlib import suppress


def serve(seconds: float, megabytes: int) -> None:
    from math_verify import LatexExtractionConfig, parse, verify  # type: ignore[import-untyped]

    def read(text: str) -> list[object]:
        found = parse(rf"$\boxed{{{text}}}$", [LatexExtractionConfig()], parsing_timeout=None)
        return list(found)

    logging.disable()
    read("1")
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS refuses it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))
    print("ready", flush=True)
    for line in sys.stdin:
        # This counts processor time, so a busy machine changes no grade. It ends the process even inside C code.
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, seconds)
        targets, answer = json.loads(line)
        given, wanted = read(answer), list(map(read, targets))
        is_equal = any(
            verify(each, given, allow_set_relation_comp=True, timeout_seconds=None) for each in wanted
        )
        # What math-verify cannot parse, it returns as text.
        is_parsed = all(each and not isinstance(each[0], str) for each in (given, *wanted))
        print("equal" if is_equal else "different" if is_parsed else "unread", flush=True)


if __name__ == "__main__":
    serve(float(sys.argv[1]), int(sys.argv[2]))
