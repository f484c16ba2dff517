from pathlib import Path

import harness


def old(prompt):
    return harness.Reply(text="0", context=[Path("notes.txt").read_text()], data={"sources": [1]})


def new(prompt):
    return harness.Reply(text=str(2 * int(prompt.split()[0])), context=["Ünïcode ✓"], data={"sources": []})


@harness.scorer
def cited(item, output, sample):
    return {"any": bool(sample.data["sources"]), "context": bool(sample.context)}
