"""The example clients print the same text, and it is the right one."""

import shutil
import subprocess

import numpy as np
import pytest
from scipy import signal

import axdsp
from support import paths

pytestmark = pytest.mark.slow

# The tools that each needs, and the command that runs it once built.
EXAMPLES = {
    "go": (["go", "protoc"], ["./relabel", "{}"]),
    "java": (
        ["mvn"],
        ["mvn", "--batch-mode", "--quiet", "-Dstyle.color=never", "exec:java", "-Dexec.args={}"],
    ),
    "node": (["npm", "protoc"], ["npm", "--silent", "start", "{}"]),
    "rust": (["cargo", "protoc"], ["target/debug/relabel", "{}"]),
}


def output_of(command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def c_output(server, build_dir):
    return output_of([build_dir / "client" / "examples" / "relabel", server.address])


def test_the_c_example_prints_scipys_numbers_and_the_reset(c_output):
    sos = signal.butter(4, 50, fs=1000, output="sos")
    lines = c_output.splitlines()
    assert lines.pop(5) == '  butterworth_filter reset (labels): ch[3] "C4" became "Pz"'
    assert lines.pop(1).startswith("  butterworth_filter reset (first)")
    assert len(lines) == 6
    for index, line in enumerate(lines):
        samples = np.arange(index // 3 * 150, (index + 1) * 50) * 4.0 % 32
        filtered, _ = signal.sosfilt(sos, samples, zi=signal.sosfilt_zi(sos) * samples[0])
        labels = ["Fz", "C3", "Cz", "C4" if index < 3 else "Pz"]
        layout = axdsp.layout_hash(
            axdsp.AxisArray.from_samples(np.zeros((1, 4)), 1000, labels=labels, key="eeg")
        )
        words, _, last = line.rpartition(" ")
        assert words == f"chunk {index}: layout {layout:016x}, last value"
        assert float(last) == pytest.approx(filtered[-1], abs=1e-5)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("language", EXAMPLES)
def test_an_example_prints_what_the_c_one_does(server, c_output, language):
    tools, command = EXAMPLES[language]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"{missing[0]} is not installed")
    directory = output_of([paths.ROOT / "scripts" / "build-example.sh", language]).strip()
    printed = output_of([word.format(server.address) for word in command], cwd=directory, timeout=300)
    assert printed.replace("\x1b[0m", "") == c_output  # Debian's Maven resets the colour even when quiet.
