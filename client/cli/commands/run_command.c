/* The run command's options. The folder run/ does its work. */
#include "cli/common/connection_options.h"
#include "cli/run/run.h"

static const ax_option output_options[] = {
    {"output", AX_OPTION_FILE, "[NAME=]FILE",
     "Where to write: .npy, .npz, .csv, .tsv or .raw, or - for standard output. Several outputs go to "
     "FILE.NAME.EXT, unless each is given its own.",
     .letter = 'o', .repeats = true},
    {"output-format", AX_OPTION_CHOICE, "npy|npz|csv|tsv|raw", "The format, whatever the file's name."},
    {"plot", AX_OPTION_FILE, "FILE.svg", "Draw the input and the output, with resets and gaps marked."},
    {"json", AX_OPTION_SWITCH, NULL, "Print the summary to standard output as JSON."},
    {"quiet", AX_OPTION_SWITCH, NULL, "Print no progress, events or summary.", .letter = 'q'},
    {0},
};

static const ax_option stream_options[] = {
    {"input", AX_OPTION_FILE, "NAME=FILE", "A recording for one of several inputs.", .repeats = true},
    {"triggers", AX_OPTION_FILE, "[NAME=]FILE", "A table of trigger times for an input, by default the last.",
     .repeats = true},
    {"start", AX_OPTION_NUMBER, "SECONDS", "The time of the first sample, if the file's times count from 0.",
     -1e12, 1e12},
    {"realtime", AX_OPTION_SWITCH, NULL, "Send no faster than a device would."},
    {"save-state", AX_OPTION_FILE, "FILE", "Save the session at the end."},
    {"load-state", AX_OPTION_FILE, "FILE", "Go on from a saved session, with its pipeline, state and time."},
    {0},
};

const ax_command ax_run_command = {
    .name = "run",
    .synopsis = "INPUT... (-p TEXT | -f FILE) [-o OUTPUT] [OPTION]...",
    .summary = "Stream recordings through a pipeline",
    .description =
        "Streams recordings through a pipeline, one after another in one session. An INPUT is EDF, "
        "BDF, BrainVision (.vhdr), WAV, WFDB (.hea), .npy, raw binary, CSV or other text, or - for "
        "standard input. Resets, gaps and non-finite channels are reported as they happen. Files "
        "appear only when they are whole; after Ctrl-C, as FILE.partial.EXT.",
    .max_operands = SIZE_MAX,
    .groups = {{"Pipeline", ax_pipeline_options},
               {"Output", output_options},
               {"Input", ax_input_options},
               {"Text input, where it is ambiguous", ax_text_options},
               {"Streams and state", stream_options},
               {"Session", ax_policy_options},
               {"Connection", ax_connection_options}},
    .examples = {{"Filter a recording, and draw the result",
                  "axdsp run rest.edf -p 'butterworth_filter(order=4, "
                  "cuton=8, cutoff=13)' -o alpha.csv --plot alpha.svg"},
                 {"Raw samples from another program", "cat spikes.bin | axdsp run - --dtype int16 --channels "
                                                      "64 --rate 30000 -f spikes.axdsp -o rates.npy"},
                 {"Convert a file", "axdsp run rest.edf -p '' -o rest.npz"}},
    .run = ax_run_recordings,
};
