/* The run command's options. The folder run/ does its work. */
#include "cli/common/connection_options.h"
#include "cli/common/input_options.h"
#include "cli/common/pipeline_options.h"
#include "cli/run/input_wiring.h"
#include "cli/run/run.h"

static const ax_option output_options[] = {
    {"output", AX_OPTION_FILE, "[NAME=]FILE",
     "Where to write: .npy, .npz, .csv, .tsv, .vhdr or .raw, or - for standard output. Several outputs go to "
     "FILE.NAME.EXT, unless each is given its own.",
     .letter = 'o', .repeats = true},
    {"output-format", AX_OPTION_CHOICE, "npy|npz|csv|tsv|raw", "The format, whatever the file's name."},
    {"unit", AX_OPTION_NAME, "UNIT",
     "The unit of the output, where axdsp cannot tell it from the recording and the stages."},
    {"sparse", AX_OPTION_CHOICE, "dense|table",
     "Write events with all their zeros, as by default, or as a table of time, channel and value."},
    {"plot", AX_OPTION_FILE, "FILE.svg", "Draw the input and the output, with resets and gaps marked."},
    {"json", AX_OPTION_SWITCH, NULL, "Print the summary to standard output as JSON."},
    {"quiet", AX_OPTION_SWITCH, NULL, "Print no progress, events or summary.", .letter = 'q'},
    {0},
};

static const ax_option stream_options[] = {
    {"start", AX_OPTION_NUMBER, "SECONDS", "The time of the first sample, if the file's times count from 0.",
     -1e12, 1e12},
    {"realtime", AX_OPTION_SWITCH, NULL, "Send no faster than a device would."},
    {"threads", AX_OPTION_COUNT, "COUNT",
     "How many threads share the heavy stages. Without --server, by default one for each CPU.", 1, 1024},
    {"update", AX_OPTION_TEXT, "RECORDING:STAGE.SETTING=FILE",
     "Give a setting a new array, or true or false, together with the first chunk of that recording.",
     .repeats = true},
    {"save-state", AX_OPTION_FILE, "FILE", "Save the session at the end, in place of finishing its stream."},
    {"load-state", AX_OPTION_FILE, "FILE", "Go on from a saved session, with its pipeline, state and time."},
    {0},
};

static const ax_option calibration_options[] = {
    {"fit", AX_OPTION_SWITCH, NULL, "Train the pipeline's learners on the recordings, with a pass for each."},
    {"save-calibration", AX_OPTION_FILE, "FILE", "Save what the stages have learned."},
    {"load-calibration", AX_OPTION_FILE, "FILE",
     "Start with what the stages of this pipeline learned before."},
    {0},
};

const ax_command ax_run_command = {
    .name = "run",
    .synopsis = "INPUT... (-p TEXT | -f FILE) [-o OUTPUT] [OPTION]...",
    .summary = "Stream recordings through a pipeline",
    .description =
        "Streams recordings through a pipeline, one after another in one session. An INPUT is EDF, "
        "BDF, BrainVision (.vhdr), WAV, WFDB (.hea), SpikeGLX, Open Ephys, .npy, .npz, raw binary, CSV or "
        "other text, or - for "
        "standard input. Resets, gaps and non-finite channels are reported as they happen. Files "
        "appear only when they are whole; after Ctrl-C, as FILE.partial.EXT.",
    .max_operands = SIZE_MAX,
    .groups = {{"Pipeline", ax_pipeline_options},
               {"Output", output_options},
               {"Input", ax_input_options},
               {"Text input, where it is ambiguous", ax_text_options},
               {"Several inputs, and events", ax_wiring_options},
               {"Streams and state", stream_options},
               {"Calibration", calibration_options},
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
