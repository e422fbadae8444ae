"""Text as people save it: each form gives the clean file's result, or a message with the line and cause."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

VALUES = np.array([[1.5, -20.25], [1234.5, 0.125], [-3.0, 4.0], [0.001, 1e6], [7.75, -0.5], [2.0, 3.5]])
ROWS = "".join(f"{row / 250:.3f},{a:.3f},{b:.3f}\n" for row, (a, b) in enumerate(VALUES))
HEADER = "time,Fp1,µ2\n"
CLEAN = HEADER + ROWS
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def quoted(text, separator=","):
    return "".join('"' + line.replace(separator, f'"{separator}"') + '"\n' for line in text.splitlines())


def timed(header, stamp):
    return f"{header},Fp1,µ2\n" + "".join(f"{stamp(row)},{a},{b}\n" for row, (a, b) in enumerate(VALUES))


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "".join(f"  {line}  \n" for line in CLEAN.replace(",", "    ").splitlines()),
    "comma and space": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": quoted(GERMAN, ";").replace(";", ","),
    "thousands": CLEAN.replace("1234.", '"1,234.')
    .replace("4.500", '4.500"')
    .replace("1000000.000", '"1,000,000"'),
    "thousands with points": GERMAN.replace("1234,", "1.234,").replace("1000000", "1.000.000"),
    "thousands with spaces": GERMAN.replace("1234,", "1\u202f234,").replace("1000000", "1 000 000"),
    "exponents": CLEAN.replace("1000000.000", "1.0E+06").replace("0.001", "1e-3"),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "dos end": CLEAN + "\x1a",
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "comments": "# made by 2 of us, today\n% more\n" + CLEAN.replace("0.008", "# a pause\n0.008"),
    "titles": 'Subject 12, session 3\nA 3.5" disk\n\n' + CLEAN,
    "padded titles": "Report,,\nSubject,12,\n2024,,\n,,\n" + CLEAN,
    "excel hint": "sep=;\n" + GERMAN,
    "commented header": "# " + CLEAN,
    "units row": HEADER + "s,µV,µV\n" + ROWS,
    "dashes among units": HEADER + "s,-,\N{EN DASH}\n" + ROWS,
    "a dash for the time's unit": HEADER + "-,uV,-\n" + ROWS,
    "text that starts with digits": HEADER.replace("\n", ",task,id,flicker,file\n")
    + ROWS.replace("\n", ",2back,3f2a-11,10Hz,01_rest.edf\n"),
    "other units": HEADER + "s,lux,furlongs\n" + ROWS,
    "a title for each column": "when,left,right\n" + CLEAN,
    "units in names": "Time (s),Fp1 (µV),µ2 [µV]\n" + ROWS,
    "quoted": quoted(CLEAN),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": HEADER + ROWS.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": "".join(
        f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())
    ),
    "text column": HEADER.replace("\n", ",state\n") + ROWS.replace("\n", ',"eyes, ""open""\nnow"\n'),
    "marker column": HEADER.replace("\n", ",Marker\n") + ROWS.replace("\n", ",0\n"),
    "milliseconds": timed("time_ms", lambda row: 4 * row),
    "camel case": timed("elapsedTimeMs", lambda row: 4 * row),
    "capitals in a unit": timed("DateTime (mSec)", lambda row: 4 * row),
    "hours": timed("Time (h)", lambda row: row / 250 / 3600),
    "openvibe": timed("Time:250Hz,Epoch,Event Id", lambda row: f"{row / 250},0,"),
    "physionet": timed("'Elapsed time'", lambda row: f"'0:00.{4 * row:03}'").replace(
        "2\n", "2\n'hh:mm:ss.mmm','mV','mV'\n", 1
    ),
    "r with row numbers": HEADER.replace(",", " ")
    + "".join(f'"{row + 1}" {line.replace(",", " ")}\n' for row, line in enumerate(ROWS.splitlines())),
    "dates and times": timed("when", lambda row: f"2024-03-01T12:00:00.{4 * row:03}Z"),
    "month names": timed("when", lambda row: f"5 Mar 2024 1:00:00.{4 * row:03} PM"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "midnight": timed(
        "clock", lambda row: f"23:59:59.{992 + 4 * row}" if row < 2 else f"0:00:00.{4 * row - 8:03}"
    ),
}


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "in.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return "in.csv"

    return write


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(axdsp, save, form):
    result = axdsp.read(save(FORMS[form]))
    assert_array_equal(result["data"], VALUES)
    assert list(result["ch"]) == ["Fp1", "µ2"]
    assert result["rate"] == 250
    assert_allclose(result["time"], np.arange(6) / 250)
    assert not result["summary"]["gaps"]


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("1\n2\n3\n", [], [[1], [2], [3]]),
        ("0,1,2\n3,4,5\n", [], [[0, 1, 2], [3, 4, 5]]),
        ("a,b\n1,5\n2,5\n", [], [[1, 5], [2, 5]]),
        ("1,-5\n2,5\n", [], [[1, -5], [2, 5]]),
        ("1,05\n2,5\n3\n", [], [[1.05], [2.5], [3]]),
        ("1,5\n2,5\n", ["--decimal", ","], [[1.5], [2.5]]),
        ("1,5\n2,5\n", ["--separator", ","], [[1, 5], [2, 5]]),
        ("1,234;2\n5,678;3\n", ["--decimal", "."], [[1234, 2], [5678, 3]]),
        ("100 200\n300 400\n", [], [[100, 200], [300, 400]]),
        ("0,1\n1.5,2.5\n", ["--header", "yes"], [[1.5, 2.5]]),
        ("0,1\n1.5,2.5\n", ["--header", "no"], [[0, 1], [1.5, 2.5]]),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n", [], [[1.5, 2.5], [3.5, 4.5]]),
        ("0,1,2,3,4\n7,-5,3,3,9\n", [], [[7, -5, 3, 3, 9]]),
        ("0,1,2,3,4\n7,-5,3,3,9\n", ["--header", "no"], [[0, 1, 2, 3, 4], [7, -5, 3, 3, 9]]),
        ("0,1,2,3,4\n5,6,7,8,9\n", [], [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]),
        ("'sample #','V5'\n0,995\n1,990\n", [], [[995], [990]]),
        ("go,1,2\nstop,3,4\n", ["--header", "no"], [[1, 2], [3, 4]]),
        ("a,b\n1.5,2\n#3,4\n#WHAT A ROW!\n####\n#####,,\n5,6\n", [], [[1.5, 2], [5, 6]]),
        ("a,b\n1.5,2\n3,4\n5", ["--allow-truncated"], [[1.5, 2], [3, 4]]),
        ("a,b\n1.5,2\n3,4\n5,-", ["--allow-truncated"], [[1.5, 2], [3, 4]]),
        ("9,9,9\na,b\n1.5,2\n", ["--skip-lines", 1], [[1.5, 2]]),
        (
            "a,b,c\n,1.5,NA\n#N/A,nan,-inf\n2,,3\n",
            [],
            [[np.nan, 1.5, np.nan], [np.nan, np.nan, -np.inf], [2, np.nan, 3]],
        ),
        ('x\n1.5\n""\n2\n', [], [[1.5], [np.nan], [2]]),
        ("1.5\n\n2\n\n", [], [[1.5], [2]]),
        ("1.5\n\n2\n\n", ["--empty-rows", "nan"], [[1.5], [np.nan], [2]]),
        ("0.0,5.5\n0.1,6\n0.2,4\n", [], [[5.5], [6], [4]]),
        ("0.0,5.5\n0.1,6\n0.2,4\n", ["--time-column", "none"], [[0, 5.5], [0.1, 6], [0.2, 4]]),
        ("time,1,2\n0,5,6\n100,7,8\n200,1,1\n", [], [[5, 6], [7, 8], [1, 1]]),
    ],
)
def test_small_tables(axdsp, save, text, words, expected):
    assert_array_equal(axdsp.read(save(text), "--rate", 10, *words)["data"], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5\n2,5\n", r"line 1: .*two columns or one number"),
        ("1,234;2\n5,678;3\n", r"line 1: .*decimals or thousands"),
        ("a;b\n1.234;2\n5.678;3\n", r"line 2: .*decimals or thousands"),
        ("0,1\n1.5,2.5\n", r"line 1: .*header or a row"),
        (CLEAN.replace("-3.000", "oops"), r'line 4, column 2: "oops" is not a number'),
        (CLEAN.replace("1.500", "1.5x"), r'line 2, column 2: "1.5x" is not a number'),
        (CLEAN.replace("-3.000,", ""), r"line 4 has 2 cells"),
        (CLEAN.replace("1.500,", ""), r"line 2 has 2 cells"),
        (CLEAN.replace("-3.000", "1,2"), r"line 4, column 4"),
        (CLEAN + "Total,12,13\n", r"line 8, column 1"),
        (CLEAN.replace("0.008", ""), r"line 4 has no time"),
        (CLEAN.replace("-3.000", '"3'), r"line 4: a quote is never closed"),
        (GERMAN.replace("7,750", "7.75"), r"line 6, column 2: .*decimal mark"),
        (HEADER + ROWS.replace("\n", " mV\n"), r'line 2, column 3: "-20.250 mV"'),
        (HEADER + ROWS.replace(".", ","), r"line 1 has 3 names, but the rows have 6 cells"),
        (timed("time", lambda row: 4 * row), r"line 2: .*--time-unit"),
        (timed("time", lambda row: [0, 0.1, 0.13, 0.5, 0.52, 0.9][row]), r"line 2: .*uneven"),
        ("a,b\n1.5,2\n", r"--rate"),
        ("a,b\n" + "1.5,2\n" * 3 + "1.5,2,3\n" * 9, r"line 5 has 3 cells, but the rows before it have 2"),
        ("1.5,2,3\n" * 3 + "1.5,2\n" * 9, r"line 4 has 2 cells, but the rows before it have 3"),
        ("10:00:00,1.5\n" * 3 + "10:00:01,1.5,2\n" * 9, r"line 4 has 3 cells"),
        ("# fs=10\na,b\n(1.5),(2.5)\n(3.5),4\n5,6.5\n7,8\n", r'line 3, column 1: "\(1.5\)"'),
        (timed("timestamp", lambda row: f"{45356 + row / 86400:.9f}"), r"line 2: .*--time-unit"),
        (HEADER, r"no row of numbers"),
        ("0,1,2\n1.5,2,3.5\n", r"line 1: .*header or a row"),
        (CLEAN + "0.024,1", r"line 8 has 2 cells.*--allow-truncated"),
        ("Time\t0\t4\t8\t12\nFz\t1.5\t2.5\t3.5\t1\n", r"line 1 .*each row seems to be a channel"),
        (
            "time,ch,value\n" + "".join(f"{row // 2 / 100},{'ab'[row % 2]},1\n" for row in range(400)),
            r"line 3 .*column 2 seems to name the channel",
        ),
        *(
            (f"# fs=10\na,b\n1.5,2\n{error},2\n3,4\n", "line 4, column 1")
            for error in ["#NAME?", "#NULL!", "#ZAHL!", "#ДЕЛ/0!", "#NV", "#N/D", "######"]
        ),
    ],
)
def test_what_is_ambiguous_or_faulty_is_named(axdsp, save, text, message):
    assert re.search(message, axdsp.refusal(save(text)))


@pytest.mark.parametrize(
    ("comment", "rate"),
    [
        ("Sample Rate = 250 Hz", 250),
        ("Sampling Rate (Hz):= 1000.00", 1000),
        ("Sampling frequency [kHz]: 2.5", 2500),
        ("fs=250 Hz, low-pass 1 kHz", 250),
        ("fs: 1 MHz", 1e6),
        ("sample rate 30 kS/s", 30000),
        ("fs=30k", 30000),
        ("fs=1e3; gain=24", 1000),
        ("Sample Rate: 4 ms", None),
        ("Sample Rate (ms): 4", None),
        ("fs: 100 mHz", None),
        ("fs=1000/3", None),
        ("range FS 10 V", None),
        ("Sample Rate: 1,000 Hz", None),
        ("Sample Rate: 1.000 Hz", None),  # where the rows have decimal commas
    ],
)
def test_a_stated_rate_is_read_only_if_it_is_certain(axdsp, save, comment, rate):
    name = save(f"# {comment}\na;b\n1,5;2\n2,5;3\n")
    if rate:
        assert axdsp.read(name)["rate"] == rate
    else:
        assert "give it with --rate" in axdsp.refusal(name)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("frame,x\n0,5\n1,7\n2,4\n3,4\n", "only counts up"),
        ("1.5," * 99 + "2\n" + "2.5," * 99 + "7\n", "is read as 100 channels"),
        ("a,b\nlux,furlongs\n1.5,2\n", "line 2 is taken as the header"),
        ("0,1,2,3,4\n7,-5,3,3,9\n", "line 1 numbers the columns"),
    ],
)
def test_a_guess_is_told(axdsp, save, text, note):
    assert note in axdsp.read(save(text), "--rate", 10)["notes"]


def test_a_fault_far_beyond_the_sample_is_found(axdsp, save):
    assert "line 9001, column 1" in axdsp.refusal(save("1;2\n" * 9000 + "1,234;2\n"), "--rate", 10)


def test_numbers_are_rounded_correctly(axdsp, tmp_path):
    random = np.random.default_rng(3)
    values = random.standard_normal((3000, 2)) * 10.0 ** random.integers(-30, 30, (3000, 2))
    for form in ["%.18e", "%.9g", "%.4f"]:
        np.savetxt(tmp_path / "in.txt", values, form)
        assert_array_equal(axdsp.read("in.txt", "--rate", 1)["data"], np.loadtxt(tmp_path / "in.txt"))


@pytest.mark.parametrize("rate", [256, 250, 1000 / 3, 2048, 30000, 0.5])
def test_the_rate_comes_from_rounded_times(axdsp, save, rate):
    digits = 3 if rate <= 2048 else 6
    text = "time (s),x\n" + "".join(f"{row / rate:.{digits}f},1\n" for row in range(9000))
    result = axdsp.read(save(text))
    assert result["rate"] == pytest.approx(rate, rel=1e-12)
    assert not result["summary"]["gaps"]


def test_missing_rows_are_a_gap_whatever_the_chunks(axdsp, save):
    times = np.delete(np.arange(6000), [100, *range(5000, 5050)]) / 100
    name = save("t,x\n" + "".join(f"{time},1\n" for time in times))
    for rows in [7, 10000]:
        result = axdsp.read(name, "--chunk", rows)
        assert_allclose(result["time"], times)
        assert_allclose([gap["jump"] for gap in result["summary"]["gaps"]], [0.01, 0.5])


def test_muse_lsl(axdsp, save):
    values = np.random.default_rng(4).normal(0, 50, (3000, 5)).round(3)
    times = 1700000000.123 + np.arange(3000) / 256
    rows = [
        ",".join(f"{cell:.3f}" for cell in [time, *row]) + ",0\n"
        for time, row in zip(times, values, strict=True)
    ]
    result = axdsp.read(save("timestamps,TP9,AF7,AF8,TP10,Right AUX,Marker0\n" + "".join(rows)))
    assert_array_equal(result["data"], values)
    assert_allclose(result["time"], times, rtol=0, atol=1e-3)
    assert result["rate"] == 256 and not result["summary"]["gaps"]


def test_times_that_are_stamped_a_packet_at_a_time(axdsp, save):
    text = "timestamp,x\n" + "".join(f"{row // 10 * 0.04 + row % 10 * 1e-5:.6f},1\n" for row in range(5000))
    for options in [(), ("--rate", 250)]:
        result = axdsp.read(save(text), *options)
        assert result["rate"] == 250 and not result["summary"]["gaps"]
    trials = "timestamp,x\n" + "".join(f"{row // 50 * 3 + row % 50 / 250:.3f},1\n" for row in range(1000))
    assert "--rate" in axdsp.refusal(save(trials))
    assert len(axdsp.json("info", "in.csv", "--rate", 250)["gaps"]) == 19
    result = axdsp.read(save("timestamp,x\n" + "".join(f"{row // 100 * 0.4:.6f},1\n" for row in range(5000))))
    assert result["rate"] == 250 and not result["summary"]["gaps"]


@pytest.mark.parametrize("has_names", [True, False])
def test_openbci_gui(axdsp, save, has_names):
    values = np.random.default_rng(5).normal(0, 5e4, (300, 8)).round(2)
    names = [
        "Sample Index",
        *(f"EXG Channel {i}" for i in range(8)),
        *(f"Accel Channel {i}" for i in range(3)),
    ]
    text = "%OpenBCI Raw EXG Data\n%Number of channels = 8\n%Sample Rate = 250 Hz\n"
    text += ", ".join([*names, "Timestamp", "Timestamp (Formatted)"]) + "\n" if has_names else ""
    for row, cells in enumerate(values):
        text += f"{row % 256}.0, {', '.join(map(str, cells))}, 0.0, 0.1, 0.9, "
        text += f"1.6{row // 120:010}E9, 2020-09-13 12:26:40.{row:03}\n"
    result = axdsp.read(save(text))
    assert_array_equal(result["data"], values)
    assert result["rate"] == 250 and not result["summary"]["gaps"]


def test_channels_in_different_units_get_a_note(axdsp, tmp_path):
    (tmp_path / "in.csv").write_text("C3 (uV),C4 (mV),Cz (µV),Pz\n" + "1.5,2.5,3.5,4.5\n" * 5)
    assert "different units: uV (C3 and 1 more), mV (C4);" in axdsp.read("in.csv", "--rate", 10)["notes"]
    assert not axdsp.read("in.csv", "--rate", 10, "--select", "C3,Cz,Pz")["notes"]


@pytest.mark.parametrize(
    ("rate", "form", "lost"),
    [(1024, "g", 0), (1024, "g", 3), (1024, ".5e", 3), (1000, "g", 1), (1000, ".3f", 1)],
)
def test_times_that_get_coarser_as_they_grow_show_only_real_gaps(axdsp, tmp_path, rate, form, lost):
    rows = np.arange(90 * rate, 110 * rate)
    rows += lost * ((rows >= 103 * rate).astype(int) + (rows >= 107 * rate))
    (tmp_path / "in.csv").write_text("time,a\n" + "".join(f"{row / rate:{form}},1.5\n" for row in rows))
    result = axdsp.read("in.csv")
    assert result["rate"] == rate
    assert [round(gap["time"], 1) for gap in result["summary"]["gaps"]] == ([103, 107] if lost else [])


def test_a_first_line_of_whole_numbers_above_fractions_gets_a_note(axdsp, tmp_path):
    rows = "1.5,-2.25,3.5\n" * 9
    (tmp_path / "in.csv").write_text("101,102,107\n" + rows)
    assert "--header yes" in axdsp.read("in.csv", "--rate", 10)["notes"]
    assert list(axdsp.read("in.csv", "--rate", 10, "--header", "yes")["ch"]) == ["101", "102", "107"]
    assert not axdsp.read("in.csv", "--rate", 10, "--header", "no")["notes"]
    for text in ["0,0,0\n" + rows, "101,102,107\n" * 9]:
        assert not axdsp.read("-", "--rate", 10, stdin=text.encode())["notes"]


@pytest.mark.parametrize(
    "comments",
    ["# original sample rate = 1000 Hz\n# downsampled, sample rate = 250 Hz\n", "# fs=1k; now fs=250\n"],
)
def test_stated_rates_must_agree(axdsp, comments):
    text = (comments + "a,b\n" + "1.5,2.5\n" * 9).encode()
    assert "both 1000 Hz and 250 Hz" in axdsp.refusal("-", stdin=text)
    assert axdsp.read("-", "--rate", 250, stdin=text)["rate"] == 250
    assert axdsp.read("-", stdin=text.replace(b"250", b"1000"))["rate"] == 1000


def test_trigger_channels_are_left_out_and_electrodes_are_not(axdsp):
    triggers = ["STI101", "STI014", "STI 014", "TRIG1", "Trigger-1", "DIN1", "MKR1+", "Stimulus", "Event2"]
    electrodes = ["STN1", "STI2", "ST101", "Trigeminal", "TRI1", "DINS1", "M1"]
    text = ",".join(triggers + electrodes) + "\n" + (",".join(["1.5"] * 16) + "\n") * 30
    result = axdsp.read("-", "--rate", 10, stdin=text.encode())
    assert list(result["ch"]) == electrodes
    assert ", ".join(triggers) in result["notes"]
