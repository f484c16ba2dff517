"""What scorers, judges, Python tasks and Python models have in common: they are users' code."""

from harness.plugins.faults import describe_error, explain, is_users_file
from harness.plugins.identity import fingerprint, identify
from harness.plugins.modules import load_file, load_module
from harness.plugins.options import check_options, keyword_parameters, parse_options
from harness.plugins.reads import Reads
from harness.plugins.registry import Registry

__all__ = [
    "Reads",
    "Registry",
    "check_options",
    "describe_error",
    "explain",
    "fingerprint",
    "identify",
    "is_users_file",
    "keyword_parameters",
    "load_file",
    "load_module",
    "parse_options",
]
