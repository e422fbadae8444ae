"""The commands and snippets that the README, the tutorial and --help show run, and print what is shown."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from support.paths import CLI, PYTHON_PATH, ROOT, SERVER


def blocks_of(page):
    """(language, text) for each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def execute(private):
    """Runs a shell or Python block in the test's folder, and returns all that it printed."""
    env = private.env | {
        "PATH": os.pathsep.join([str(CLI.parent), str(SERVER.parent), private.env["PATH"]]),
        "PYTHONPATH": PYTHON_PATH,
        "AXDSP_SERVER_PROGRAM": str(SERVER),
    }

    def run(language, text):
        command = [sys.executable, "-c", text] if language == "python" else ["bash", "-ec", text + "\nwait"]
        with open(private.folder / ".printed", "w+") as printed:
            process = subprocess.Popen(
                command,
                cwd=private.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
            try:
                process.wait(timeout=300)
            finally:
                if process.returncode != 0:  # a block that stops early may leave its server running
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            printed.seek(0)
            output = printed.read()
        assert process.returncode == 0, f"{text}\n{output}"
        return output

    return run


def test_the_tutorial(execute, tmp_path):
    printed = ""
    for language, text in blocks_of("docs/tutorial.md"):
        if language == "text":
            assert set(text.splitlines()) <= set(printed.splitlines()), printed
        else:
            printed = execute(language, text)
    assert "round trip" in printed

    def labels(path):
        return re.findall(r">([^<]+)</text>", path.read_text())

    assert labels(tmp_path / "both.svg") == labels(ROOT / "docs/images/reset.svg"), "copy both.svg there"


def test_the_evoked_response(execute, tmp_path, recordings):
    (tmp_path / "S001R04.edf").symlink_to(recordings.directory / "motor_imagery_edf" / "S001R04.edf")
    for language, text in blocks_of("docs/evoked-response.md"):
        if language != "text":
            printed = execute(language, text)
        else:
            assert set(text.splitlines()) <= set(printed.splitlines()), printed
    assert (tmp_path / "erp.error.csv").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/channels.md", "docs/calibration.md"])
def test_a_page_of_python_prints_what_it_shows(execute, page):
    blocks = blocks_of(page)
    printed = execute("python", "\n".join(text for language, text in blocks if language == "python"))
    assert printed == "".join(text for language, text in blocks if language == "text")


@pytest.mark.slow
def test_the_closed_loop(execute, tmp_path):
    test_a_page_of_python_prints_what_it_shows(execute, "docs/decoders.md")
    assert (tmp_path / "cursor.svg").read_text().count('<g id="line2d_') == 8


def runs_alone(command):
    """Whether it is a use of axdsp that needs no server elsewhere."""
    return re.match(r"axdsp (?!health)", command) and "--server" not in command


def commands_of(text):
    """The commands of a shell block, each of which may go on after a backslash or within quotes."""
    command = ""
    for line in text.replace("\\\n", " ").splitlines(keepends=True):
        command += line
        with contextlib.suppress(ValueError):
            shlex.split(command, comments=True)
            yield command.removeprefix("$ ").replace("build/client/cli/axdsp", "axdsp")
            command = ""


def test_the_commands_of_the_readme(execute):
    """Leaves out what installs, builds, or names a server."""
    blocks = blocks_of("README.md")
    lines = [each for language, text in blocks if language == "sh" for each in commands_of(text)]
    commands = list(filter(runs_alone, lines))
    assert commands
    for command in commands:
        execute("sh", command)


@pytest.mark.parametrize(
    "source", ["docs/command-line.md", "run", "check", "info", "processors", "demo", "bench"]
)
def test_the_examples_of_the_commands(execute, private, tmp_path, source):
    private("demo", "--save", "rest.csv")
    for name in ["rest", "left", "right", "day1", "day2"]:
        (tmp_path / f"{name}.edf.csv").write_text(
            (tmp_path / "rest.csv").read_text().replace("z", f"z {name[:3]}")
        )
    samples = np.random.default_rng(5).standard_normal((1000, 4))
    marked = np.c_[np.arange(1000) / 100, samples, np.arange(1000) % 200 == 100]
    np.savetxt(tmp_path / "task.edf.csv", marked, delimiter=",", header="time,a,b,c,d,Marker", comments="")
    np.savetxt(tmp_path / "reach.csv", marked[:, :5], delimiter=",", header="time,a,b,vx,vy", comments="")
    np.save(tmp_path / "weights.npy", samples[:2])
    (tmp_path / "labels.txt").write_text("Oz res\nFz res\n")
    (tmp_path / "features.axdsp").write_text("abs")
    (tmp_path / "spikes.axdsp").write_text("abs")
    (tmp_path / "events.tsv").write_text("onset\n5\n")
    np.zeros((30, 64), "i2").tofile(tmp_path / "spikes.bin")
    if source.endswith(".md"):
        examples = [text for language, text in blocks_of(source) if language == "sh"]
    else:
        examples = re.findall(r"^  # .*\n  (.*)", private(source, "--help").stdout.decode(), re.MULTILINE)
    assert examples
    for example in examples:
        execute("sh", example.replace(".edf", ".edf.csv"))
