"""Prints the largest micro-batch with which a model can be fine-tuned on a device.

Usage: python3 pick_batch.py llama-3.1-8b rtx-4090

It needs only libfwplan, where the system's loader finds it or in LD_LIBRARY_PATH.
"""

import json
import os
import sys
from contextlib import ExitStack
from ctypes import CDLL, Structure, byref, c_bool, c_char, c_char_p, c_uint32, c_void_p, string_at
from typing import Any

lib = CDLL("libfwplan.so.1")
lib.fwplan_job_new.restype = c_void_p


class Error(Structure):
    _fields_ = [("option", c_char * 64), ("message", c_char * 1024), ("hint", c_char * 512)]


class Style(Structure):
    _fields_ = [("size", c_uint32), ("width", c_uint32), ("format", c_char_p), ("color", c_bool)]


def call(function: str, *arguments: object) -> None:
    error = Error()
    if getattr(lib, function)(*arguments, byref(error)):
        raise ValueError(b"; ".join(filter(None, (error.message, error.hint))).decode())


def plan(**options: object) -> dict[str, Any]:
    """The report that `fwplan --json` prints. The options are the keys of a job file."""
    session, report, text = c_void_p(), c_void_p(), c_void_p()
    with ExitStack() as cleanup:
        call("fwplan_open", None, byref(session))
        cleanup.callback(lib.fwplan_close, session)
        job = c_void_p(lib.fwplan_job_new(session))
        if not job:
            raise MemoryError
        cleanup.callback(lib.fwplan_job_free, job)
        for name, value in options.items():
            call("fwplan_job_set", job, name.encode(), os.fsencode(str(value)))
        cleanup.callback(lib.fwplan_report_free, report)
        call("fwplan_plan", job, byref(report))
        style = Style(size=Style.color.offset + Style.color.size, format=b"json")
        call("fwplan_report_render", report, byref(style), byref(text))
        cleanup.callback(lib.fwplan_text_free, text)
        return dict(json.loads(string_at(text)))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: pick_batch.py MODEL DEVICE")
    model, device = sys.argv[1:]
    try:
        report = plan(model=model, device=device, task="finetune", method="qlora", seq_len=2048)
    except ValueError as error:
        sys.exit(str(error))
    for warning in report["warnings"]:
        print("warning:", warning, file=sys.stderr)
    print(report["finetune"]["max_micro_batch"] or sys.exit("not even one sequence fits"))


if __name__ == "__main__":
    main()
