"""Runs the scripts of `fwplan --emit transformers`, unchanged, on a tiny model.

Needs torch, transformers, peft, accelerate and bitsandbytes, and no GPU. Each script must train,
and save as many trained parameters as fwplan counted.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers

WORDS = [f"w{number}" for number in range(256)]
PLANS = (
    "--method full --precision bf16-mixed --optimizer adafactor --checkpointing on",
    "--method lora --lora-targets q_proj,v_proj --lora-dropout 0.05 --global-batch 4",
    "--method qlora --checkpointing on --optimizer adamw-8bit --attention eager",
    "--method lora --quantization 8bit --upcast off --optimizer sgd",
    "--method lora --precision fp32 --optimizer adamw-foreach --gpus 2",
)


def make_model(folder: Path) -> None:
    config = transformers.LlamaConfig(
        vocab_size=len(WORDS),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, WORDS[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)


def holds(program: Path, model: Path, flags: str, folder: Path) -> bool:
    plan = [str(program), str(model), "--device", "h100", "--seq-len", "32", *flags.split()]
    script = subprocess.check_output([*plan, "--emit", "transformers"], text=True)
    report = json.loads(subprocess.check_output([*plan, "--task", "finetune", "--json"]))
    (folder / "train.py").write_text(script)
    (folder / "data.txt").write_text(" ".join(WORDS))
    launch = [sys.executable]
    if "--gpus" in flags:
        launch += ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
    runs = [["train.py", "data.txt"]] + ([["train.py"]] if flags == PLANS[0] else [])
    for run in runs:
        done = subprocess.run([*launch, *run], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            print(f"{flags}: failed\n{done.stderr[-2000:]}")
            return False
    (saved,) = (folder / "finetuned").glob("*.safetensors")
    trained = sum(tensor.numel() for tensor in load_file(saved).values())
    counted = report["finetune"]["trainable_parameters"]
    print(f"{flags}: trained {trained} parameters, planned {counted}", flush=True)
    return bool(trained == counted)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/fwplan"))
    program = parser.parse_args().program.resolve()
    with tempfile.TemporaryDirectory() as name:
        model = Path(name) / "a 'tiny' model"
        make_model(model)
        held = [holds(program, model, plan, Path(tempfile.mkdtemp(dir=name))) for plan in PLANS]
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
