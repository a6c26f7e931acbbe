#!/usr/bin/env python3
"""Holds the public headers and libfwplan to baseline.abi, with libabigail.

    tests/abi/baseline.py build/lib/libfwplan.so            check
    tests/abi/baseline.py build/lib/libfwplan.so --update   check, then record what was added

New functions, types and enumerators pass, and so do fields at the end of a struct that starts
with its size. abidiff's own rule for appended fields also hides swapped ones, so additions are
cut out first, and abidiff must then find no change at all.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

HERE = Path(__file__).resolve().parent
ABIDW = (
    "abidw --no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs "
    "--no-elf-needed --short-locs --type-id-style hash"
).split()


def run(*words: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def probe_source(include: Path) -> str:
    """A variable for every public type and function.

    The plugin structs cannot be reached from the library's symbols, and its debug information
    differs with the compiler, so this stands in for it.
    """
    headers = sorted((include / "fwplan").glob("*.h"))
    text = "".join(header.read_text() for header in headers)
    types = re.findall(r"^typedef (?:struct|enum) (fwplan_\w+)", text, re.M)
    functions = re.findall(r"^FWPLAN_EXPORT [^(]*?(fwplan_\w+)\(", text, re.M)
    lines = [f"#include <fwplan/{header.name}>" for header in headers]
    lines += [f"{name} *type_{name};" for name in types]
    lines += [f"__typeof__({name}) *function_{name};" for name in functions]
    return "\n".join(lines) + "\n"


def describe(include: Path, library: Path, scratch: Path) -> str:
    soname = re.findall(r"SONAME\s+(\S+)", run("objdump", "-p", library))[0]
    (scratch / "probe.c").write_text(probe_source(include))
    flags = ["-std=c11", "-g", "-shared", "-fPIC", f"-Wl,-soname,{soname}", f"-I{include}"]
    run("gcc", *flags, "probe.c", "-o", "probe.so", cwd=scratch)
    return run(*ABIDW, "probe.so", cwd=scratch)


def definitions(corpus: Element, tag: str) -> dict[str, Element]:
    return {
        each.attrib["name"]: each
        for each in corpus.iter(tag)
        if each.attrib["name"].startswith("fwplan_") and len(each)
    }


def fields(struct: Element) -> list[tuple[str, int]]:
    return [
        (member[0].attrib["name"], int(member.attrib["layout-offset-in-bits"]) // 8)
        for member in struct
    ]


def cut_additions(current: Element, baseline: Element) -> None:
    structs = definitions(current, "class-decl")
    for name, old in definitions(baseline, "class-decl").items():
        new = structs.get(name)
        if new is not None and len(new) > len(old) and fields(old)[0][0] == "size":
            del new[len(old) :]
            new.set("size-in-bits", old.attrib["size-in-bits"])
    enums = definitions(current, "enum-decl")
    for name, old in definitions(baseline, "enum-decl").items():
        known = {each.get("name") for each in old}
        if name in enums:
            enums[name][:] = [each for each in enums[name] if each.get("name") in known]


def missing_functions(baseline: Element, library: Path) -> list[str]:
    exported = run("nm", "-D", "--defined-only", library).split()
    names = [symbol.attrib["name"] for symbol in baseline.iter("elf-symbol")]
    functions = [name.removeprefix("function_") for name in names if name.startswith("function_")]
    return [name for name in functions if name not in [*exported, "fwplan_plugin_entry"]]


def breaks(described: str, baseline_path: Path, library: Path, scratch: Path) -> str:
    baseline, current = ElementTree.parse(baseline_path).getroot(), ElementTree.XML(described)
    cut_additions(current, baseline)
    ElementTree.ElementTree(current).write(scratch / "current.abi")
    flags = ["--no-added-syms", "--harmless", "--no-default-suppression"]
    compared = subprocess.run(
        ["abidiff", *flags, baseline_path, scratch / "current.abi"], capture_output=True, text=True
    )
    report = f"abidiff: {compared.stdout}{compared.stderr}" if compared.returncode else ""
    lost = missing_functions(baseline, library)
    return report + "".join(f"{library} does not export {name}\n" for name in lost)


def pins(corpus: Element) -> str:
    lines = ["/* Written by baseline.py --update. */"]
    for name, struct in sorted(definitions(corpus, "class-decl").items()):
        lines += [f"OFFSET({name}, {field}, {offset})" for field, offset in fields(struct) if field]
    for _, enum in sorted(definitions(corpus, "enum-decl").items()):
        lines += [f"VALUE({e.get('name')}, {e.get('value')})" for e in enum.iter("enumerator")]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("library", type=Path)
    parser.add_argument("--include", type=Path, default=HERE.parents[1] / "include")
    parser.add_argument("--baseline", type=Path, default=HERE / "baseline.abi")
    parser.add_argument("--update", action="store_true", help="also rewrites pins.inc beside it")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        described = describe(asked.include.resolve(), asked.library, Path(scratch))
        if asked.baseline.exists() or not asked.update:
            if report := breaks(described, asked.baseline, asked.library, Path(scratch)):
                sys.exit(f"{report}\nThis breaks the ABI. Append, and leave the rest as it was.")
    if asked.update:
        asked.baseline.write_text(described)
        asked.baseline.with_name("pins.inc").write_text(pins(ElementTree.XML(described)))


if __name__ == "__main__":
    main()
