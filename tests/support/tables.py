"""Small table files for tests, in the test's own folder."""

import json
from pathlib import Path

import openpyxl


def save(name, content, encoding="utf-8"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return name


def jsonl(*rows):
    return save("t.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"
