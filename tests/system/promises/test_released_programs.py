"""The first promise: a program that was written against the release keeps working."""

import re
import shutil
import sys

import pytest

import axdsp
from support import fixtures, paths, released
from support.deployment import need, sh
from support.metrics import ADMIN, get
from support.server import clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]
LIBRARY = "client/libaxdsp.so.0"


def test_its_python_package_passes_its_own_tests_on_todays_server(tmp_path):
    tests = [f"tests/system/python/test_{name}.py" for name in ("calls", "arrays", "pipelining")]
    environment = clean_environment({"AXDSP_BUILD_DIR": paths.BUILD_DIR, "PYTHONPATH": ""})
    # The one test that is left out expects a default limit that has since been raised.
    options = ["-q", "-k", "not server_info", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner"]
    output = sh(sys.executable, "-m", "pytest", *options, *tests, cwd=released.SOURCE, env=environment)
    assert int(re.search(r"(\d+) passed", output)[1]) > 50


def run_file(cli, address, folder, **options):
    """Filters a recording with a command line, which stands for any large program on the C library."""
    folder.mkdir()
    sh(released.CLI, "demo", "--save", "rest.csv", cwd=folder)
    pipeline = "common_rereference | butterworth_filter(order=4, cuton=8, cutoff=13)"
    sh(cli, "run", "rest.csv", "-p", pipeline, "-o", "out.npy", "--server", address, cwd=folder, **options)
    return (folder / "out.npy").read_bytes()


def test_its_c_programs_run_on_todays_library_and_server(server, released_server, tmp_path):
    environment = clean_environment({"LD_LIBRARY_PATH": (paths.BUILD_DIR / LIBRARY).parent})
    for program in (released.EXAMPLE, released.CLI):
        assert str(paths.BUILD_DIR / LIBRARY) in sh("ldd", program, env=environment)
    expected = sh(released.EXAMPLE, released_server.address)
    assert "labels" in expected
    assert sh(released.EXAMPLE, server.address) == expected
    assert sh(released.EXAMPLE, server.address, env=environment) == expected
    samples = run_file(released.CLI, released_server.url, tmp_path / "then")
    assert run_file(released.CLI, server.url, tmp_path / "now", env=environment) == samples


def test_todays_c_programs_run_on_its_server(released_server, tmp_path):
    example = paths.BUILD_DIR / "client/examples/relabel"
    assert sh(example, released_server.address) == sh(released.EXAMPLE, released_server.address)
    samples = run_file(released.CLI, released_server.url, tmp_path / "then")
    assert run_file(paths.CLI, released_server.url, tmp_path / "now") == samples


@pytest.mark.parametrize("transport", ["url", "grpc_url"])
def test_todays_python_client_runs_on_its_server(released_server, client, transport):
    def story(any_client):
        with any_client.open("smooth = ewma(time_constant=0.1)") as session:
            replies = fixtures.feed(session, range(2))
            replies.append(session.update("smooth", time_constant=0.2))
            state, snapshot = session.read_state("smooth"), session.snapshot()
        with any_client.restore(snapshot) as session:
            replies += [*fixtures.feed(session, [2]), session.reset(), session.load_state("smooth", state)]
            replies += session.stream(fixtures.chunk_of(index, 0) for index in range(3, 20))
        return [
            (r.sequence, r.resets, [c.data.tobytes() for c in r.outputs.get("output", [])]) for r in replies
        ]

    with axdsp.connect(getattr(released_server, transport)) as old:
        assert story(old) == story(client)
        with old.open("abs") as session, pytest.raises(axdsp.Error, match="UNIMPLEMENTED"):
            session.finish()


def test_its_processors_and_settings_remain(released_client, client):
    today = {each.name: {setting.name: setting for setting in each.settings} for each in client.processors()}
    for processor in released_client.processors():
        settings = today[processor.name]
        for old in processor.settings:
            new = settings.pop(old.name)
            assert set(old.choices) <= set(new.choices), (processor.name, old.name)
            assert old.default in (None, new.default), (processor.name, old.name)
        assert all(added.default is not None for added in settings.values()), processor.name


@pytest.mark.parametrize("command", ["", "run", "check", "processors", "demo", "bench", "health", "token"])
def test_its_flags_remain(command):
    def flags(server, cli):
        return set(
            re.findall(r"(?<![\w-])--[a-z][\w-]+", sh(*([cli, command] if command else [server]), "--help"))
        )

    old = flags(released.SERVER, released.CLI)
    assert old and old - {"--help", "--version"} <= flags(paths.SERVER, paths.CLI)
    assert all(sh(program, "--version").startswith("axdsp") for program in (paths.SERVER, paths.CLI))


def test_its_routes_and_metrics_remain(start_server):
    def pages(**options):
        running = start_server(*ADMIN, **options)
        answers = {route: get(running, route) for route in ("/", "/healthz", "/readyz", "/metrics")}
        metrics = set(re.findall(r"^# TYPE (.*)", answers["/metrics"][2], re.MULTILINE))
        return {(route, page[0], page[1]["Content-Type"]) for route, page in answers.items()} | metrics

    old = pages(program=released.SERVER)
    assert len(old) > 20 and old <= pages()


def test_the_schema_has_no_breaking_change(tmp_path):
    need("buf")
    sh("buf", "breaking", paths.ROOT / "proto", "--against", released.SOURCE / "proto")
    broken = shutil.copytree(paths.ROOT / "proto", tmp_path / "proto") / "axdsp/v1/service.proto"
    broken.write_text(broken.read_text().replace("uint64 compute_nanos", "double compute_nanos"))
    assert sh(
        "buf", "breaking", tmp_path / "proto", "--against", released.SOURCE / "proto", check=False
    ).returncode


def library_of_header(header, folder):
    """A library with an empty function for each that the header declares, so that abidiff sees its types."""
    folder.mkdir()
    code = sh("cc", "-E", "-P", "-x", "c", "-", input=header)
    (folder / "axdsp.c").write_text(re.sub(r'(visibility\("default"\)[^;]*);', r"\1 {}", code))
    sh("cc", "-g", "-w", "-shared", "-fPIC", "axdsp.c", "-o", "libaxdsp.so", cwd=folder)
    return folder / "libaxdsp.so"


def abi_changes(header, folder):
    """What abidiff reports, but for new functions, and new fields at the end of structs that may grow."""
    old = (released.SOURCE / "client/include/axdsp.h").read_text()
    structs = re.findall(r"(/\*(?:(?!\*/).)*\*/\n)?typedef struct[^{;]*\{(.*?)\n\} (\w+);", old, re.DOTALL)
    growing = [
        name for comment, body, name in structs if re.search("struct_size|[Mm]ay grow", comment + body)
    ]
    rule = f"[suppress_type]\nname_regexp = ^({'|'.join(growing)})$\nhas_data_member_inserted_at = end\n"
    (folder / "allowed").write_text(rule)
    libraries = library_of_header(old, folder / "old"), library_of_header(header, folder / "new")
    options = ["--leaf-changes-only", "--no-added-syms", "--suppressions", folder / "allowed"]
    result = sh("abidiff", *options, *libraries, check=False)
    return result.stdout + result.stderr if result.returncode else ""


def test_the_library_keeps_its_abi(tmp_path):
    need("abidiff")
    sh("abidiff", "--no-added-syms", released.BUILD / LIBRARY, paths.BUILD_DIR / LIBRARY)
    assert abi_changes((paths.ROOT / "client/include/axdsp.h").read_text(), tmp_path) == ""


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"\} axdsp_notice;", "int more; } axdsp_notice;"),
        (r"size_t struct_size;", "size_t struct_size; double more;"),
        (r"AXDSP_API void axdsp_disconnect\(", "AXDSP_API void axdsp_disconnect(int more, "),
    ],
)
def test_a_planted_break_of_the_abi_is_found(tmp_path, pattern, replacement):
    need("abidiff")
    header, count = re.subn(pattern, replacement, (paths.ROOT / "client/include/axdsp.h").read_text())
    assert count and abi_changes(header, tmp_path)
