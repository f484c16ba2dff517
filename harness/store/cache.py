"""Replies that were already paid for, by the key of their request.

The logs are the truth, so the cache may lose its last moment, and no fault in it stops a run.
"""

import json
import logging
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_BATCH_ROWS = 256
_BATCH_SECONDS = 1.0
_LOCK_SECONDS = 1.0
_PAUSE_SECONDS = 30.0


class ReplyCache:
    """JSON values in a SQLite file that several processes may share. The first write creates the file."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self._database: sqlite3.Connection | None = None
        self._pending: dict[str, str] = {}
        self._written_at = time.monotonic()
        self._paused_until = 0.0

    def get(self, key: str) -> Any:
        """The value under a key, or None."""
        try:
            text = self._pending.get(key) or self._read(key)
            return json.loads(text) if text else None
        except (sqlite3.Error, OSError) as error:
            self._pause(error)
        except (ValueError, TypeError):
            pass  # A damaged row is a miss, and the next reply replaces it.
        return None

    def put(self, key: str, value: object, *, at_once: bool = False) -> None:
        """`at_once` is for a reply that no log holds yet, which a kill must not lose with the batch."""
        # ASCII-escaped JSON, since SQLite's text cannot hold lone surrogates.
        self._pending[key] = json.dumps(value)
        now = time.monotonic()
        if at_once or len(self._pending) >= _BATCH_ROWS or now - self._written_at >= _BATCH_SECONDS:
            if now >= self._paused_until:
                self._write()
            self._pending.clear()
            self._written_at = now

    def close(self) -> None:
        """Write what is pending. The cache may be used again afterwards."""
        if self._pending:
            self._write()
            self._pending.clear()
        self._disconnect()

    def _read(self, key: str) -> str | None:
        if self._database is None and (time.monotonic() < self._paused_until or not self.path.exists()):
            return None
        row = self._connect().execute("SELECT value FROM replies WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def _write(self) -> None:
        try:
            with self._connect() as database:
                database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?)", self._pending.items())
        except (sqlite3.Error, OSError) as error:
            self._pause(error)

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, check_same_thread=False)
            # Of two processes that start together only one can switch the mode, which then holds for both.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA journal_mode = WAL")
            self._database.execute("PRAGMA synchronous = NORMAL")
            self._database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, value TEXT)")
        return self._database

    def _pause(self, error: Exception) -> None:
        """Go without the cache for a while, since waiting on a lock for every call would stall the run."""
        if not self._paused_until:
            logging.getLogger("harness").warning(
                f"The reply cache {self.path} cannot be used ({error}), so the run goes on without it. "
                "If this lasts, delete the file: the logs keep every reply."
            )
        self._paused_until = time.monotonic() + _PAUSE_SECONDS
        self._disconnect()

    def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()
