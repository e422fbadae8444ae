"""The C code keeps the shape that docs/architecture.md describes."""

from pathlib import PurePosixPath

import pytest

from support import paths, structure

SOUND = {
    "proto/base/text.h": "typedef struct ax_text ax_text;\n#define AX_MOST 3 // not #define LIMIT",
    "proto/base/text.c": '#include "base/text.h"\nstruct ax_text {\n    int size;\n};',
    "processors/api/stage.h": '#include "text.h"\ntypedef struct {\n    union { int a; } in;\n} ax_stage;',
    "processors/engine/run/run.h": '#include "api/stage.h"\ntypedef void (*ax_step)(int);',
    "processors/engine/plan/plan.h": "typedef float ax_row[4];\ntypedef enum { AX_A } ax_kind;",
    "processors/engine/run/run.c": '#include "run.h"\n#include "engine/plan/plan.h"\n#include <text.h>',
    "processors/engine/run/undo.h": '#include "run.h"\ntypedef struct ax_text ax_text;\n#define LIMIT 2',
    "processors/stages/math/sum.h": '#include "api/stage.h"',
    "server/main.c": '#include "engine/run/run.h"',
    "client/cli/main.c": "int main(void)\n{\n}\nconst char *ax_say(int a,\n    int b)\n{\n}",
}


def findings(files):
    return structure.findings({PurePosixPath(name): text for name, text in files.items()})


def test_the_product_has_no_fault():
    sources = structure.read_product(paths.ROOT)
    assert len(list(structure.includes(sources))) > len(sources) > 300
    assert structure.findings(sources) == []


def test_a_sound_tree_has_no_fault():
    assert findings(SOUND) == []


@pytest.mark.parametrize(
    "name, line, kind",
    [
        ("processors/stages/math/sum.h", '#include "engine/run/run.h"', "arrow"),
        ("processors/stages/shape/cut.c", '#include "../math/sum.h"', "arrow"),
        ("client/cli/main.c", '#include "api/stage.h"', "arrow"),
        ("server/misc/odds.c", "", "layer"),
        ("processors/engine/plan/wiring.c", '#include "engine/run/undo.h"', "circle of folders"),
        ("processors/engine/run/run.c", '#include "undo.h"', "circle of modules"),
        ("server/main.c", "#define AX_MOST 4", "name"),
        ("server/main.c", "struct ax_text { char *start; };", "name"),
        ("server/main.c", "typedef struct {\n    int b;\n} ax_kind;", "name"),
        ("server/main.c", "typedef int ax_stage;", "name"),
        ("server/main.c", "typedef int ax_step(void);", "name"),
        ("server/main.c", "typedef double ax_row __attribute__((vector_size(16)));", "name"),
        ("server/main.c", "int main(void)\n{\n}\nvoid ax_say(void)\n{\n}", "name"),
        ("server/net/text.c", "", "file name"),
    ],
)
def test_a_planted_fault_is_found(name, line, kind):
    found = findings({**SOUND, name: f"{SOUND.get(name, '')}\n{line}\n"})
    assert [finding.split(":")[0] for finding in found] == [kind]
