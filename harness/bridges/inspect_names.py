"""Telling an Inspect task from one of ours, without importing Inspect or running the user's file."""

import ast
import re
from importlib.metadata import entry_points
from pathlib import Path

_FILE = re.compile(r"(.+?)(?:@([\w-]+))?(?:#([^/]+))?")


def is_inspect_task(task: object) -> bool:
    """A `Task` of Inspect's, a `@task` function, a file of them, or the name of an installed one."""
    if not isinstance(task, str | Path):
        bases = (base.__module__ for base in type(task).__mro__)
        return hasattr(task, "__registry_info__") or any(base.startswith("inspect_ai.") for base in bases)
    home, _, _ = split_task(task)
    if file := task_file(home):
        return _declares_task(file)
    package, _, name = home.partition("/")
    return bool(name) and not Path(home).exists() and package in entry_points(group="inspect_ai").names


def split_task(task: str | Path) -> tuple[str, str, str]:
    """`FILE.py@name#scorer` as its three parts. The last two may be empty."""
    match = None if Path(task).is_file() else _FILE.fullmatch(str(task))
    return (match[1], match[2] or "", match[3] or "") if match else (str(task), "", "")


def task_file(name: str) -> Path | None:
    paths = (Path(name), Path("tasks", name), Path("tasks", f"{name}.py"))
    return next((path for path in paths if path.suffix == ".py" and path.is_file()), None)


def _declares_task(file: Path) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return False
    names = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "inspect_ai":
            names |= {alias.asname or "task" for alias in node.names if alias.name in ("task", "*")}
        elif isinstance(node, ast.Import):
            names |= {
                f"{a.asname or 'inspect_ai'}.task" for a in node.names if a.name.startswith("inspect_ai")
            }
    decorators = (d for node in nodes if isinstance(node, ast.FunctionDef) for d in node.decorator_list)
    return any(ast.unparse(d.func if isinstance(d, ast.Call) else d) in names for d in decorators)
