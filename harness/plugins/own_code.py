"""The part of a file that one function uses, so that an edit elsewhere in it is known to leave a grader alone."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from types import FunctionType


def own_code(function: FunctionType, tree: ast.Module) -> ast.Module | None:
    """Its definition, and the top-level statements that set or change the names that it leads to.

    None if it is not found, or rests on more than that: on a closure, or on names that are looked up as it runs.
    """
    line = function.__code__.co_firstlineno
    lambdas = (node for node in ast.walk(tree) if isinstance(node, ast.Lambda) and node.lineno == line)
    named = (node for node in tree.body if getattr(node, "name", None) == function.__qualname__)
    roots: list[ast.stmt] = (
        [ast.Expr(node) for node in lambdas] if function.__name__ == "<lambda>" else [*named]
    )
    if function.__closure__ or not roots:
        return None
    sets = [(statement, own) for statement, own in _names_set(tree) if statement not in roots]
    used: list[ast.stmt] = []
    while True:
        names = {"*", *(name for statement in (*roots, *used) for name in _globals_in(statement))}
        if (more := [statement for statement, own in sets if own & names]) == used:
            return None if names & {"globals", "eval", "exec"} else ast.Module([*roots, *used], [])
        used = more


@lru_cache(maxsize=8)
def _names_set(tree: ast.Module) -> list[tuple[ast.stmt, set[str]]]:
    """Each top-level statement, with the names that it sets or may change."""
    variables = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return [(statement, set(_set_by(statement, variables))) for statement in tree.body]


def _globals_in(statement: ast.stmt) -> set[str]:
    """The names that it reads, but for a function's own parameters."""
    arguments = statement.args if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef) else None
    own = {node.arg for node in ast.walk(arguments) if isinstance(node, ast.arg)} if arguments else set()
    defaults = _names(arguments) if arguments else set()
    return _names(statement) - own | defaults


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _set_by(statement: ast.stmt, variables: set[str]) -> Iterator[str]:
    """A statement that is neither a definition nor a plain assignment may change any variable that it mentions."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield statement.name
        yield from (
            name for node in ast.walk(statement) if isinstance(node, ast.Global) for name in node.names
        )
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        yield from (name for target in targets for name in _names(target))
    else:
        yield from _names(statement) & variables
        for node in ast.walk(statement):
            if isinstance(node, ast.alias):
                yield (node.asname or node.name).partition(".")[0]
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                yield node.name
