"""The questions, with names for models. It needs only the standard library."""

import html
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import fwplan
from fwplan._session import REPEATABLE
from support import Case, json_of, run

SERVE = {"task": "serve", "device": "h100"}
SERVE_FLAGS = "--task serve --device h100"


class Answers(Case):
    def test_each_question_returns_the_programs_json(self):
        for command in ("plan", "search", "fits"):
            with self.subTest(command):
                report = getattr(fwplan, command)("llama-3.1-8b", **SERVE)
                self.assertEqual(report, json_of(f"{command} llama-3.1-8b {SERVE_FLAGS}"))
        self.assertEqual(fwplan.devices(catalog=True), json_of("devices --catalog"))

    def test_a_file_that_is_edited_between_two_calls_is_read_again(self):
        card = self.folder / "card.ini"
        for gib in (40, 48):
            card.write_text(f"memory = {gib}GiB\n")
            report = fwplan.plan("llama-3.1-8b", task="serve", device=card)
            self.assertEqual(report["device"]["memory_bytes"], gib << 30)

    def test_the_version_is_the_programs(self):
        self.assertIn(f"fwplan {fwplan.__version__},", run("--version").stdout)

    def test_values_of_each_type_are_the_flags(self):
        report = fwplan.plan(
            "llama-3.1-8b",
            task=["finetune"],
            device="h100",
            method="lora",
            lora_targets=("q_proj", "v_proj"),
            lora_dropout=0.05,
            seq_len="4k",
            tokens=1e9,
            checkpointing=False,
            explain=True,
            margin=None,
            set={"num_hidden_layers": 4, "tie_word_embeddings": True},
        )
        flags = """llama-3.1-8b --task finetune --device h100 --method lora --lora-dropout 0.05
            --lora-targets q_proj,v_proj --seq-len 4k --tokens 1000000000 --checkpointing off
            --explain --set num_hidden_layers=4 --set tie_word_embeddings=true"""
        self.assertEqual(report, json_of(flags))

    def test_the_repeatable_options_are_the_programs(self):
        options = [each for group in json_of("--help")["options"].values() for each in group]
        repeatable = {each["name"] for each in options if "Repeatable" in each["help"]}
        self.assertEqual(REPEATABLE - {"job"}, repeatable - {"job", "plugins-dir"})

    def test_files_are_read_and_keywords_win(self):
        job, config = self.folder / "job.ini", self.folder / "axolotl.yml"
        job.write_text("device = h100\nseq-len = 512\nmicro-batch = 2\n")
        config.write_text("base_model: meta-llama/Llama-3.1-8B\nadapter: lora\nlora_r: 4\n")
        report = fwplan.Session(warn=False).plan(job=job, from_=[config], micro_batch=3)
        self.assert_settings(report, seq_len=512, micro_batch=3, lora_rank=4)

    def test_a_session_has_its_own_configuration(self):
        (self.folder / "own.ini").write_text("[defaults]\ndevice = rtx-4090\n")
        report = fwplan.Session(config=self.folder / "own.ini").plan("gpt2", task="serve")
        self.assertEqual(report["device"]["id"], "rtx-4090")

    def test_a_guess_is_a_warning_at_the_callers_line(self):
        with self.assertWarnsRegex(fwplan.PlanWarning, "Nothing is known of acme-7b") as caught:
            fwplan.plan("acme-7b", offline=True, **SERVE)
        self.assertEqual(caught.filename, __file__)

    def test_threads_get_the_answers_of_one(self):
        def ask(session, index):
            question = session.search if index % 8 == 0 else session.plan
            return question("llama-3.1-8b", context=1024 + index, **SERVE)

        session = fwplan.Session()  # which the threads also race to open
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(ask, [session] * 32, range(32)))
        self.assertEqual(together, [ask(fwplan, index) for index in range(32)])


class Calibration(Case):
    def calibrate(self, **options):
        observed = {"serve.decode_tokens_per_second": 120}
        return fwplan.calibrate("qwen3-8b", concurrency=1, observed=observed, **SERVE, **options)

    def test_the_profile_is_the_programs(self):
        ours, theirs = self.folder / "ours.ini", self.folder / "theirs.ini"
        report = self.calibrate(save=ours)
        flags = f"qwen3-8b {SERVE_FLAGS} --concurrency 1 --save {theirs}"
        expected = json_of(f"calibrate {flags} --observed serve.decode_tokens_per_second=120")
        self.assertEqual(report["calibration"], expected["calibration"])
        self.assertEqual(ours.read_text(), theirs.read_text())
        self.assertEqual(sorted(self.folder.iterdir()), [ours, theirs])

    def test_a_profile_may_be_added_to_but_replaces_no_input(self):
        profile, job = self.folder / "profile.ini", self.folder / "job.ini"
        self.calibrate(save=profile)
        self.calibrate(save=profile, profile=profile, context=1024)
        self.assertIn("[observation.2]", profile.read_text())
        job.write_text("tp = 1\n")
        with self.assertRaisesRegex(fwplan.BadInput, "would replace an input"):
            self.calibrate(save=job, job=job)
        self.assertEqual(job.read_text(), "tp = 1\n")


class Errors(Case):
    def test_bad_input_has_the_programs_words(self):
        for name, value in (("device", "rtx-4091"), ("tp", 3), ("contxt", 8), ("context", -1)):
            with self.subTest(name), self.assertRaises(fwplan.BadInput) as caught:
                fwplan.plan("llama-3.1-8b", **{**SERVE, name: value})
            flags = " ".join(f"--{key} {word}" for key, word in {**SERVE, name: value}.items())
            printed = run(f"llama-3.1-8b {flags}").stderr
            self.assertEqual(f"fwplan: {caught.exception}".split(), printed.split())

    def test_nothing_fits_has_the_report_and_crosses_processes(self):
        with self.assertRaises(fwplan.NothingFits) as caught:
            fwplan.plan("llama-3.1-405b", gpus=1, require_fit=True, **SERVE)
        for error in (caught.exception, pickle.loads(pickle.dumps(caught.exception))):
            self.assertIs(error.report["serve"]["fits"], False)
            self.assertEqual(str(error), str(caught.exception))

    def test_what_no_flag_could_be_is_refused(self):
        for options, kind, words in (
            ({"model": "gpt2\0-xl"}, fwplan.BadInput, "null character"),
            ({"model": "gpt2", "output": "plan.html"}, fwplan.BadInput, "render"),
            ({"model": "gpt2", "config": "own.ini"}, fwplan.BadInput, "Session"),
            ({"model": "gpt2", "context": object()}, TypeError, "context takes a text"),
            ({"model": 7}, TypeError, "expected a model"),
        ):
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                fwplan.plan(**SERVE, **options)


class Views(Case):
    def test_a_report_is_a_dictionary_that_prints_as_the_program_does(self):
        report = fwplan.plan("llama-3.1-8b", **SERVE)
        self.assertEqual(f"{report}\n", run(f"llama-3.1-8b {SERVE_FLAGS}").stdout)
        self.assertEqual(json.loads(json.dumps(report)), report)
        self.assertEqual(pickle.loads(pickle.dumps(report)), report)

    def test_a_notebook_gets_the_programs_page_inside_one_frame(self):
        frame = fwplan.plan("llama-3.1-8b", **SERVE)._repr_html_()
        page = html.unescape(re.fullmatch('<iframe [^<]* srcdoc="([^"<]*)"></iframe>', frame)[1])
        self.assertIn("<svg", page)
        self.assertEqual(page, run(f"llama-3.1-8b {SERVE_FLAGS} --format html").stdout)

    def test_rows_are_flat_and_plan_again_to_the_same_figures(self):
        report = fwplan.search("llama-3.1-8b", gpus=2, **SERVE)
        rows = report.rows()
        self.assertEqual(len(rows), len(report["search"]["results"]))
        self.assertFalse([value for row in rows for value in row.values() if type(value) is dict])
        self.assertEqual({row["tp"] for row in rows}, {1, 2})
        for row in rows:
            keys = ("gpus", "tp", "pp", "weights_dtype", "kv_dtype")
            settings = {key: row.get(key) for key in keys}
            plan = fwplan.plan("llama-3.1-8b", **SERVE, **settings)
            self.assertEqual(plan["serve"]["required_bytes"], row["serve.required_bytes"])
        self.assertEqual(fwplan.fits("qwen3-8b", device="4090").rows()[0]["type"], "bf16")
