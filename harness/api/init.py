"""`harness init`: a project to start from."""

import shlex
import shutil
from pathlib import Path

from harness.analysis.result import Remedy
from harness.store.folder import Logs
from harness.store.jsonl import writing
from harness.workflows.results import Written

_SCAFFOLD = Path(__file__).with_name("scaffold")


def init(folder: str | Path = ".") -> Written:
    """Add an example task, judge and scorer. A file that exists is left as it is."""
    folder = Path(folder)
    written = []
    with writing(folder):
        Logs(folder / "logs").prepare()
        for source in sorted(_SCAFFOLD.glob("*/*.*")):
            if not (target := folder / source.relative_to(_SCAFFOLD)).exists():
                target.parent.mkdir(exist_ok=True)
                written.append(str(shutil.copyfile(source, target)))
        if not (ignore := folder / ".gitignore").exists():
            ignore.write_text(".env\n__pycache__/\n")
            written.append(str(ignore))
    enter = "" if folder.resolve() == Path.cwd() else f"cd {shlex.quote(str(folder))} && "
    return Written(files=written, remedy=Remedy(action="run", command=f"{enter}harness run example"))
