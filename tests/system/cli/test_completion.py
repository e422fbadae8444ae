"""The completion scripts, in the shells that they are for."""

import os
import shutil
import subprocess

import pytest

from support.paths import CLI

BASH = """
source <(axdsp completion bash)
COMP_WORDS=(axdsp $TYPED)
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_axdsp
echo "${COMPREPLY[@]}"
"""

FISH = """
axdsp completion fish | source
complete --do-complete "axdsp $TYPED" | cut -f 1
"""

# zsh completes only at a terminal. There, axdsp becomes a function that reports its last word.
ZSH = r"""
axdsp completion zsh > _axdsp
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -C; bindkey -e'
zpty -w shell 'zstyle ":completion:*" insert-tab false; print "rea""dy"'
zpty -r shell seen '*ready*'
zpty -w shell "axdsp $TYPED"$'\t\C-a''axdsp() print -r -- "<<""$@[-1]>>"; '
zpty -r shell seen '*<<[^"]*>>*'
zpty -d shell
print -r -- ${${seen##*<<}%%>>*}
"""


@pytest.mark.parametrize(
    ("shell", "script"),
    [
        pytest.param("bash", BASH, id="bash"),
        pytest.param("fish", FISH, id="fish", marks=pytest.mark.slow),
        pytest.param("zsh", ZSH, id="zsh", marks=pytest.mark.slow),
    ],
)
def test_commands_options_choices_and_names_are_completed(axdsp, tmp_path, shell, script):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    expected = {
        "ch": "check",
        "run x --save-s": "--save-state",
        "run --non-finite h": "hold",
        "keygen sn": "snapshot",
        "help ben": "bench",
        "processors downs": "downsample",
    }
    env = axdsp.env | {
        "PATH": f"{CLI.parent}{os.pathsep}{axdsp.env['PATH']}",
        "HOME": str(tmp_path),
        "TERM": "xterm",
    }
    offered = {
        typed: subprocess.check_output(
            [shell, "-c", script], cwd=tmp_path, env=env | {"TYPED": typed}, text=True, timeout=120
        ).strip()
        for typed in expected
    }
    assert offered == expected
