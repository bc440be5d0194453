"""Runs the `cubinet` command that came with this package."""

from __future__ import annotations

import json
import os
import pathlib
import shutil
import subprocess
from collections.abc import Iterable
from typing import Any, Union

from ._errors import Error

Path = Union[str, os.PathLike[str]]

_FINDING = 1


def check(
    *inputs: Path,
    fleet: Path | None = None,
    gpus: str | Iterable[str] = (),
    options: Iterable[str] = (),
) -> dict[str, Any]:
    """The JSON of `cubinet check`. Its "passes" says whether the inputs run on the fleet.

    `gpus` are pools such as "A100@535", and `options` are further words for the command, such as
    ["--deny", "jit"]. Raises Error if an input or the fleet cannot be read.
    """
    # With a folder in front, no name is taken for an option or for standard input.
    names = [os.fspath(each) for each in inputs]
    command = [_executable(), "check", *(f"./{n}" if n.startswith("-") else n for n in names)]
    command += ["--json", *_words(options), *(f"--gpu={gpu}" for gpu in _words(gpus))]
    if fleet is not None:
        command.append(f"--fleet={os.fspath(fleet)}")

    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    message = done.stderr.decode(errors="replace").strip()
    try:
        report: dict[str, Any] = json.loads(done.stdout)
    except ValueError:
        raise Error(
            message or f"`cubinet check` gave no JSON, and status {done.returncode}"
        ) from None
    if done.returncode not in (0, _FINDING):
        codes = (each["code"] for each in report["diagnostics"] if each["severity"] == "error")
        raise Error(message, next(codes, "INTERNAL"))
    return report


def pool_named(gpu: str, bundle: str) -> tuple[int, str | None]:
    """The sm and the driver of a name such as "H100@580". Only the command has the list of GPUs."""
    (pool,) = check(bundle, gpus=gpu)["pools"]
    return pool["sm"], pool["driver"]


def _words(words: str | Iterable[str]) -> Iterable[str]:
    return [words] if isinstance(words, str) else words


def _executable() -> str:
    # The environment need not be activated. Its `bin` is beside this package after
    # `pip install --target`, and otherwise beside lib/python3.N/site-packages.
    site = pathlib.Path(__file__).parent.parent
    folders = [site / "bin", site.parent.parent.parent / "bin", *os.get_exec_path()]
    if found := shutil.which("cubinet", path=os.pathsep.join(map(str, folders))):
        return found
    raise Error("the `cubinet` command is missing\n  help: install cubinet again", "FILE")
