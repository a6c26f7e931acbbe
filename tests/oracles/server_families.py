#!/usr/bin/env python3
"""Print share/constants/engine_families.ini, from the engines' sources. Nothing is imported.

PACKAGES is a folder with vllm, sglang and transformers as pip installs them, or several.
"""

import argparse
import ast
import re
from collections.abc import Callable, Iterable
from pathlib import Path

Facts = dict[str, int]

ROOT = Path(__file__).resolve().parents[2]
CLASS = re.compile(r"^class (\w+)(?:\(([^:]*?)\))?:.*?(?=^class |\Z)", re.M | re.S)
HEADER = """\
# What each engine does with a family, by its model_type or its GGUF architecture. Written by
# tests/oracles/server_families.py from the sources of {versions}.
#
# A section is a family, or for ENGINE.methods a quant_method. ENGINE.loads is 1 if the engine has
# code for the family, and 0 if it refuses it; without that key it is planned with a warning. Any
# other key that is absent is no restriction.
#"""

# Its docs/multi-gpu.md lists these too, and later releases can split them.
UNSPLIT_IN_B9222 = {"LFM2", "LFM2MOE"}

# Their decoders attend to an encoder or a tower, and the converter has no class for them.
UNCONVERTED = {"mllama", "whisper"}

# vLLM loads it as "inc".
CONVERTED_METHODS = {"auto-round"}

# 32 frames of 78 tokens: get_mm_max_tokens_per_item in gemma4_mm.py.
STEP_TOKENS = {"gemma4": 2496, "gemma4_unified": 2496}

# They set disable_hybrid_swa_memory: the last two only with FlashAttention 3, Hopper's default.
UNPOOLED = ("gemma3n", "gemma3n_text", "exaone_moe")
UNPOOLED_ON_HOPPER = ("gemma3", "gemma3_text")


def setting(path: Path, key: str) -> str:
    found = re.search(rf'^{key} = \[?"?([\w.-]+)', path.read_text(), re.M)
    return found[1] if found else ""


def families(share: Path) -> dict[str, str]:
    """Each model_type that has a family or a preset, with its class."""
    presets = share.glob("models/*.ini")
    found = {setting(each, "model_type"): setting(each, "architectures") for each in presets}
    for each in share.glob("architectures/*.ini"):
        found[each.stem] = setting(each, "class") or found.get(each.stem, "")
    return {family: name for family, name in sorted(found.items()) if family and name}


def literal(path: Path, name: str) -> dict[str, str]:
    """A dictionary at the top of a module."""
    body = re.search(rf"^{name}\b[^=\n]*= ({{.*?^}})", path.read_text(), re.M | re.S)
    assert body, f"{path} has no {name}"
    return dict(ast.literal_eval(body[1]))


class Classes:
    """The classes of some modules, by name."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.found: dict[str, list[tuple[list[str], str]]] = {}
        for path in paths:
            for each in CLASS.finditer(path.read_text()):
                bases = re.findall(r"\w+", each[2] or "")
                self.found.setdefault(each[1], []).append((bases, each[0]))

    def lineage(self, name: str) -> list[str]:
        """The text of a class, and then of its ancestors."""
        texts, names = [], [name]
        for each in names:
            for bases, text in self.found.get(each, []):
                texts.append(text)
                names += [base for base in bases if base not in names]
        return texts


def fallbacks(transformers: Path, known: dict[str, str]) -> dict[str, bool]:
    """Whether an engine without code of its own can run each of transformers' classes."""
    runs = {}
    for family, name in known.items():
        folder = transformers / "models" / re.sub("_text$", "", family).replace("-", "_")
        paths = [*folder.glob("modeling_*.py"), *folder.glob("configuration_*.py")]
        text = "".join(each.read_text() for each in paths)
        if f"class {name}(" in text:
            has_encoder = re.search(r"is_encoder_decoder(: bool)? ?= ?True", text)
            runs[family] = "_supports_attention_backend = True" in text and not has_encoder
    return runs


def plain(name: str) -> str:
    return name.replace("_", "").lower()


def loads(known: dict[str, str], own: Iterable[str], refuses: Callable[[str], bool]) -> Facts:
    """A checkpoint may spell its class otherwise than transformers: PhiMoE for Phimoe."""
    has = {plain(name) for name in own}
    found = {family: plain(name) in has for family, name in known.items()}
    return {family: int(is_own) for family, is_own in found.items() if is_own or refuses(family)}


def lacked_methods(table: Path) -> Facts:
    """Of the quantisations that fwplan reads, those that the engine's table does not name."""
    reader = (ROOT / "plugins/reader/config/quantisation/quantisation.c").read_text()
    ours = set(re.findall(r'{"([\w-]+)", read_', reader)) - CONVERTED_METHODS
    text = table.read_text()
    return {name: 0 for name in sorted(ours) if f'"{re.sub("_[48]bit", "", name)}"' not in text}


def vllm_facts(package: Path, known: dict[str, str], runs: dict[str, bool]) -> dict[str, Facts]:
    registry = package / "model_executor/models/registry.py"
    own = dict(re.findall(r'"(\w+)": \(\s*"[\w.]+",\s*"(\w+)",?\s*\)', registry.read_text()))
    removed = literal(registry, "_PREVIOUSLY_SUPPORTED_MODELS")
    classes = Classes([*registry.parent.rglob("*.py"), *(package / "models").rglob("*.py")])
    lineages = {f: classes.lineage(own[name]) for f, name in known.items() if name in own}
    quantisation = package / "model_executor/layers/quantization"
    unstable = literal(package / "config/model.py", "_FLOAT16_NOT_SUPPORTED_MODELS")

    def without(interface: str) -> Facts:
        return {
            family: 0
            for family, texts in lineages.items()
            if texts and not any(text.startswith(f"class {interface}(") for text in texts)
        }

    return {
        "vllm.loads": loads(known, own, lambda f: known[f] in removed or not runs.get(f, True)),
        "vllm.methods": lacked_methods(quantisation / "__init__.py"),
        "vllm.float16": dict.fromkeys(unstable, 0),
        "vllm.pp": without("SupportsPP"),
        "vllm.lora": without("SupportsLoRA"),
        "vllm.step_tokens": STEP_TOKENS,
    }


def sglang_facts(package: Path, known: dict[str, str], runs: dict[str, bool]) -> dict[str, Facts]:
    paths = list((package / "srt/models").rglob("*.py"))
    entries = r"^EntryClass = (\[.*?\]|\w+)"
    listed = [each for path in paths for each in re.findall(entries, path.read_text(), re.M | re.S)]
    own, classes = set(re.findall(r"\w+", " ".join(listed))), Classes(paths)

    def takes_stages(name: str) -> bool:
        forwards = re.findall(
            r"def forward\((.*?)\)[^\n]*:\n", "".join(classes.lineage(name)), re.S
        )
        return not forwards or "pp_proxy_tensors" in forwards[0]

    return {
        "sglang.loads": loads(known, own, lambda family: not runs.get(family, True)),
        "sglang.methods": lacked_methods(package / "srt/layers/quantization/__init__.py"),
        "sglang.pp": {f: 0 for f, name in known.items() if name in own and not takes_stages(name)},
        "sglang.windows": dict.fromkeys(UNPOOLED, 0),
        "sglang.fa3_windows": dict.fromkeys(UNPOOLED_ON_HOPPER, 0),
    }


def llama_cpp_facts(source: Path, known: dict[str, str], runs: dict[str, bool]) -> dict[str, Facts]:
    own = literal(source / "conversion/__init__.py", "TEXT_MODEL_MAP")
    table = (source / "src/llama-arch.cpp").read_text()
    refusal = table[table.index("bool llm_arch_supports_sm_tensor") :].split("return false")[0]
    unsplit = set(re.findall(r"LLM_ARCH_(\w+)", refusal)) | UNSPLIT_IN_B9222
    names = {name for key, name in re.findall(r'LLM_ARCH_(\w+), +"(.+?)"', table) if key in unsplit}
    paths = list(source.glob("conversion/*.py"))
    classes, text = Classes(paths), "".join(path.read_text() for path in paths)
    for registered, converter in re.findall(
        r"@ModelBase.register\((.*?)^class (\w+)", text, re.M | re.S
    ):
        keys = re.findall(
            r"model_arch = gguf.MODEL_ARCH.(\w+)", "".join(classes.lineage(converter))
        )
        if keys and keys[0] in unsplit:
            names |= {family for family, name in known.items() if f'"{name}"' in registered}

    def refuses(family: str) -> bool:
        """The converter also goes by the class in a text_config, so a wrapper is not ruled out."""
        stem = plain(re.sub("(For[A-Z].*|Model)$", "", known[family]))
        is_wrapper = known[family].endswith("ForConditionalGeneration") or family.endswith("_text")
        is_alike = any(plain(name).startswith(stem) for name in own)
        return family in UNCONVERTED or (family in runs and not is_wrapper and not is_alike)

    return {
        "llama.cpp.loads": loads(known, own, refuses),
        "llama.cpp.tp": dict.fromkeys(sorted({name.replace("-", "_") for name in names}), 0),
    }


def tensorrt_facts(listing: Path, known: dict[str, str]) -> dict[str, Facts]:
    """It has code for more than its page lists, so no family is ruled out."""
    own = re.findall(r"^\| `(\w+)", listing.read_text(), re.M)
    return {"tensorrt-llm.loads": loads(known, own, lambda _: False)}


SOURCES = {
    "vllm.loads": "model_executor/models/registry.py, or else transformers' own code",
    "vllm.methods": "Values of quant_method that layers/quantization does not know",
    "vllm.float16": "_FLOAT16_NOT_SUPPORTED_MODELS in config/model.py",
    "vllm.pp": "Classes without SupportsPP",
    "vllm.lora": "Classes without SupportsLoRA",
    "vllm.step_tokens": "The longest image or video, where one must go through in a single step",
    "sglang.loads": "EntryClass in srt/models, or else transformers' own code",
    "sglang.methods": "Values of quant_method that layers/quantization does not know",
    "sglang.pp": "Classes whose forward takes no pp_proxy_tensors",
    "sglang.windows": "Families whose windows get no pool, in srt/arg_groups/model_overrides",
    "sglang.fa3_windows": "The same, but only on Hopper",
    "llama.cpp.loads": "TEXT_MODEL_MAP in conversion/__init__.py",
    "llama.cpp.tp": "llm_arch_supports_sm_tensor in src/llama-arch.cpp",
    "tensorrt-llm.loads": "docs/source/models/supported-models.md",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, nargs="+")
    parser.add_argument("--llama-cpp", type=Path, required=True, help="its source")
    parser.add_argument("--llama-cpp-version", required=True, help="for the file's heading")
    parser.add_argument("--tensorrt-llm", type=Path, required=True, help="its supported-models.md")
    parser.add_argument("--share", type=Path, default=ROOT / "share")
    given = parser.parse_args()
    paths = {each.name: each for folder in given.packages for each in folder.iterdir()}
    version = dict(name[:-10].split("-") for name in paths if name.endswith(".dist-info"))
    known = families(given.share)
    runs = fallbacks(paths["transformers"], known)
    sections = vllm_facts(paths["vllm"], known, runs) | sglang_facts(paths["sglang"], known, runs)
    sections |= llama_cpp_facts(given.llama_cpp, known, runs)
    sections |= tensorrt_facts(given.tensorrt_llm, known)
    versions = f"vLLM {version['vllm']}, SGLang {version['sglang']},\n# transformers "
    versions += f"{version['transformers']} and llama.cpp {given.llama_cpp_version}"
    print(HEADER.format(versions=versions))
    for key in sections:
        print(f"#   {key:<20}{SOURCES[key]}")
    for family in sorted({family for facts in sections.values() for family in facts}):
        print(f"\n[{family}]")
        for key, facts in sections.items():
            if family in facts:
                print(f"{key} = {facts[family]}")


if __name__ == "__main__":
    main()
