/* Takes the input as a file for the readers of the axdsp program. Its first byte chooses the options. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/read/label_list.h"
#include "formats/read/recording.h"
#include "formats/read/trigger_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MOST_BLOCKS = 1000
};

/* A header can name only files beside its own, and here there are none but ours. */
static const ax_read_options choices[] = {
    {.events = true},
    {.rate = 250, .allow_truncated = true},
    {.format = "text", .rate = 10, .header = "yes", .empty_rows = "nan", .select = "1,*", .events = true},
    {.format = "text", .decimal = ",", .time_column = "0", .time_unit = "ms", .precision = "float32"},
    {.format = "edf", .allow_truncated = true, .events = true},
    {.format = "npy", .rate = 1, .dims = "a,time,b"},
    {.format = "wfdb", .allow_truncated = true},
    {.format = "brainvision", .allow_truncated = true, .events = true},
    {.format = "raw", .rate = 1, .dtype = ">i3", .channels = 3, .dims = "ch,time"},
    {.format = "spikeglx", .allow_truncated = true, .events = true, .exclude = "0"},
    {.format = "openephys", .allow_truncated = true, .events = true},
};

/* A recording may be several files. SEPARATOR parts the input into these, of which the first is opened. */
static const char SEPARATOR[] = "\n==>";
static const char *const names[] = {"in.meta",
                                    "in.bin",
                                    "in.hea",
                                    "continuous/continuous.dat",
                                    "continuous/sample_numbers.npy",
                                    "events/sample_numbers.npy",
                                    "events/states.npy",
                                    "events/text.npy"};
static char folder[] = "/tmp/axdsp-fuzz-XXXXXX", path[64];

static const char *path_of(const char *name)
{
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static void clear_away(void)
{
    for (size_t i = 0; i < AX_COUNT(names); i++)
        unlink(path_of(names[i]));
    rmdir(path_of("continuous"));
    rmdir(path_of("events"));
    rmdir(folder);
}

/* Leaves `path` at the first file. */
static void write_files(const uint8_t *data, size_t size)
{
    if (!*path && (!mkdtemp(folder) || atexit(clear_away) != 0 || mkdir(path_of("continuous"), 0700) != 0 ||
                   mkdir(path_of("events"), 0700) != 0))
        abort();
    for (size_t i = 0; i < AX_COUNT(names); i++) {
        unlink(path_of(names[i]));
        if (!data)
            continue;
        const uint8_t *end = memmem(data, size, SEPARATOR, strlen(SEPARATOR));
        size_t length = end ? (size_t)(end - data) : size;
        FILE *file = fopen(path, "wb");
        if (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0)
            abort();
        data = end ? end + strlen(SEPARATOR) : NULL;
        size -= end ? length + strlen(SEPARATOR) : length;
    }
    path_of(names[0]);
}

/* Touches every byte that the reader says is there, so that the sanitizer can check it. */
static void read_all(ax_recording *reader, size_t rows)
{
    ax_sample_block block;
    ax_error error;
    volatile uint8_t sum = 0;
    for (int i = 0; i < MOST_BLOCKS && ax_recording_read(reader, rows, true, &block, &error) == AX_OK; i++) {
        if (block.rows > rows)
            abort();
        if (block.rows == 0)
            break;
        for (size_t at = 0; at < block.rows * reader->width * ax_dtype_size(reader->dtype); at++)
            sum += ((const uint8_t *)block.data)[at];
        for (size_t at = 0; at < block.event_count; at++)
            sum += (uint8_t)strlen(block.events[at].label);
    }
    (void)sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    write_files(data + 1, size - 1);
    size_t choice = data[0] % 16;
    ax_error error;
    ax_recording *reader;
    ax_arena arena = {0};
    if (choice == AX_COUNT(choices)) {
        (void)!ax_read_trigger_table(path, &arena, &(ax_trigger_table){0}, &error);
    } else if (choice == AX_COUNT(choices) + 1) {
        (void)!ax_read_labels(path, &arena, &(axdsp_value){0}, &error);
        (void)!ax_read_array(path, &arena, &(ax_tensor){0}, &error);
    } else if (ax_recording_open(path, &choices[choice % AX_COUNT(choices)], &reader, &error) == AX_OK) {
        (void)ax_recording_place_time(reader, 1, true);
        read_all(reader, 1 + data[0] / 16);
        ax_recording_close(reader);
    }
    ax_arena_free(&arena);
    return 0;
}
