"""Tables as people save them. Each file gives the clean file's result, or a message that names the cause."""

from harness.store.tables.cells import parse_score, parse_winner
from harness.store.tables.columns import TableOptions
from harness.store.tables.items import read_items
from harness.store.tables.labels import LabelRow, read_labels
from harness.store.tables.pairs import PairRow, Votes, read_pairs, read_votes
from harness.store.tables.results import ReplyRow, ScoreRow, read_replies, read_scores
from harness.store.tables.rows import Row, column_names, read_rows
from harness.store.tables.sources import is_table, table_name
from harness.store.tables.write import write_table

__all__ = [
    "LabelRow",
    "PairRow",
    "ReplyRow",
    "Row",
    "ScoreRow",
    "TableOptions",
    "Votes",
    "column_names",
    "is_table",
    "parse_score",
    "parse_winner",
    "read_items",
    "read_labels",
    "read_pairs",
    "read_replies",
    "read_rows",
    "read_scores",
    "read_votes",
    "table_name",
    "write_table",
]
