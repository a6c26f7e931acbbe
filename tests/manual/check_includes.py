#!/usr/bin/env python3
"""Hold each folder to the "May include" column of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TREES = ("core", "estimators", "include", "plugins")


def read_rules() -> dict[str, list[str]]:
    """For each folder, the starts of the names that it may put between quotes."""
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/.]+)` \|.*\|(.*)\|$", page, re.MULTILINE)
    return {folder: re.findall(r"`([\w/.]+)`", allowed) for folder, allowed in rows}


def faults_in(file: Path, rules: dict[str, list[str]]) -> Iterator[str]:
    path = file.relative_to(ROOT)
    tree, own = path.parts[0], path.parts[1]
    rows = [str(path), f"{tree}/{own}/", f"{tree}/NAME/"]
    allowed = next((rules[row] for row in rows if row in rules), None)
    if allowed is None:
        yield f"{path} is in no row"
        return
    for mark, name in re.findall(
        r'^\s*#\s*(?:include|import)\s*(["<])([^">]+)', file.read_text(), re.M
    ):
        is_in_project = mark == '"' or (ROOT / tree / name).exists() and tree != "include"
        is_own = "/" not in name or name.startswith(f"{own}/")
        if ".." in name or is_in_project and not is_own and not name.startswith(tuple(allowed)):
            yield f"{path} may not include {name}"


def main() -> int:
    rules = read_rules()
    files = sorted(file for tree in TREES for file in (ROOT / tree).rglob("*.[chm]"))
    faults = [fault for file in files for fault in faults_in(file, rules)]
    print("\n".join(faults) or f"{len(files)} files keep to their columns")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
