"""Opening bundles, and asking about them."""

import copy
import gc
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import cubinet
import simulated

OPS = Path(os.environ["OPS_BUNDLE"])


def open_files():
    gc.collect()
    return len(os.listdir("/proc/self/fd"))


def run_on(gpus, code):
    start = (
        f"import cubinet, device, numpy, threading, time; add = cubinet.Bundle('{OPS}')['add']\n"
    )
    command = [sys.executable, "-c", start + textwrap.dedent(code)]
    environment = os.environ | {"CUBINET_SIM_GPUS": gpus}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


class Opening(simulated.TestCase):
    def test_kernels_are_listed_with_their_parameters(self):
        self.assertEqual((self.ops.name, len(self.ops.kernels)), ("python_ops", 9))
        fill = self.ops["kernels", "ops::fill<int>"]
        self.assertEqual((fill.symbol, fill.module), ("_ZN3ops4fillIiEEvPT_S1_", "kernels"))
        self.assertEqual(
            fill.parameters, (cubinet.Parameter("int*", 8), cubinet.Parameter("int", 4))
        )
        self.assertIn(self.scale, self.ops.kernels)
        self.assertEqual(repr(self.scale), "<kernel scale(float*, float, int)>")
        self.assertEqual([name in self.ops for name in ("add", "sub", ("x", "add"))], [1, 0, 0])

    def test_errors_have_the_runtimes_status_and_words(self):
        with self.assertRaisesRegex(KeyError, "no kernel named `scal`\n  note: there is") as caught:
            self.ops["scal"]
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).status, "NOT_FOUND")
        Path("cut.cubinet").write_bytes(OPS.read_bytes()[:-8])
        for path, status in {
            "nö": "FILE",
            "cut.cubinet": "BAD_BUNDLE",
            "a\0": "INVALID_ARGUMENT",
        }.items():
            with self.assertRaises(cubinet.Error) as caught:
                cubinet.Bundle(path)
            self.assertEqual(caught.exception.status, status)

    def test_a_copy_or_a_pickle_launches(self):
        for kernel in (copy.deepcopy(self.scale), pickle.loads(pickle.dumps(self.ops))["scale"]):
            kernel.launch(None, 1.0, 0, grid=1)
        self.assertEqual(len(simulated.launches), 2)

    def test_a_bundle_stays_open_exactly_if_it_has_launched(self):
        shutil.copy(OPS, "a.cubinet")
        before = open_files()
        self.assertEqual(cubinet.Bundle("a.cubinet")["add"].predict(80).verdict, "native")
        self.assertEqual(open_files(), before)
        twin = cubinet.Bundle("a.cubinet")
        for _ in range(3):
            cubinet.Bundle("a.cubinet")["scale"].launch(None, 1.0, 0, grid=1)
        twin["scale"].launch(None, 1.0, 0, grid=1)
        del twin
        self.assertEqual(open_files(), before + 2)
        self.assertEqual(simulated.controls.sim_calls(b"cuLibraryUnload"), 0)

        shutil.copy(os.environ["UNTYPED_BUNDLE"], "b.cubinet")
        os.replace("b.cubinet", "a.cubinet")
        self.assertEqual(cubinet.Bundle("a.cubinet").name, "untyped")

    def test_a_launch_that_cannot_run_gives_the_loaders_diagnosis(self):
        code = "add.launch(None, None, None, 0, grid=1)"
        for gpus, words in {"7.0=V100": "no usable image for GPU 0 .V100", "": "no GPU"}.items():
            self.assertRegex(run_on(gpus, code).stderr, f"\ncubinet.Error: .*{words}")

    def test_host_memory_suits_a_gpu_that_can_read_it(self):
        code = """
            device.use(0)
            x = device.Array([0], data=(numpy.zeros(1).ctypes.data, False))
            add.launch(x, x, x, 0, grid=1)"""
        self.assertEqual(run_on("12.1", code).stderr, "")

    def test_a_program_ends_cleanly_while_its_threads_launch(self):
        code = """
            def work():
                device.use(0)
                x, stream = device.Array([0]), device.new_stream()
                while True:
                    add.launch(x, x, x, 0, grid=1, stream=stream)
            device.use(0)
            for _ in range(3):
                threading.Thread(target=work, daemon=True).start()
            time.sleep(0.1)"""
        self.assertEqual(run_on("8.0", code).returncode, 0)


class Asking(simulated.TestCase):
    def test_predict_takes_any_spelling_of_a_gpu(self):
        for gpu in (86, (8, 6), "sm_86", "8.6", "A10", "RTX 3090@580"):
            answer = self.scale.predict(gpu)
            self.assertEqual((answer.verdict, answer.target), ("native", "sm_80"))
        self.assertEqual(
            (answer.source, answer.block, answer.cluster), ("kernels.cu", (128, 1, 1), None)
        )

    def test_no_image_is_an_answer_and_a_bad_question_is_an_error(self):
        self.assertEqual(self.scale.predict("B200").verdict, "jit")
        for answer in (self.scale.predict("B200@525"), self.scale.predict(100, driver=525)):
            self.assertEqual((answer.verdict, answer.target), ("fails", None))
            self.assertIn("needs driver", answer.why)
        self.assertEqual([each.verdict for each in cubinet.predict(OPS, 70)], ["fails"] * 9)
        for question in ((8,), (80, "new"), ("H1000",), (8.6,), ((8, 6, 0),), ((8, 10),), ("",)):
            with self.subTest(question), self.assertRaises(cubinet.Error):
                self.scale.predict(*question)

    def test_check_gives_the_json_whether_or_not_it_passes(self):
        shutil.copy(OPS, "-a b.cubinet")
        self.assertTrue(cubinet.check("-a b.cubinet", gpus=["A100", "B200"])["passes"])
        Path("fleet.toml").write_text('[pools.new]\ngpu = "B200"\n')
        report = cubinet.check(OPS, fleet=Path("fleet.toml"), options=["--deny", "jit"])
        self.assertEqual((report["passes"], report["pools"][0]["verdict"]), (False, "jit"))

    def test_check_raises_if_it_could_not_judge(self):
        with self.assertRaisesRegex(cubinet.Error, "cannot read `missing.so`") as caught:
            cubinet.check("missing.so", gpus="A100")
        self.assertEqual(caught.exception.status, "CB0002")
        for options in (["--no-such-option"], ["--help"]):
            with self.assertRaises(cubinet.Error):
                cubinet.check(OPS, gpus="A100", options=options)
        with (
            mock.patch("shutil.which", return_value=None),
            self.assertRaisesRegex(cubinet.Error, "missing"),
        ):
            cubinet.check(OPS, gpus="A100")
