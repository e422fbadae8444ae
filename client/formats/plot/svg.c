/* The pieces that every plot is drawn from. */
#include "formats/plot/svg.h"

#include <math.h>
#include <sodium.h>
#include <string.h>
#include <zlib.h>

#include "base/arena.h"
#include "base/text.h"

/* Distinct to people with any common kind of colour blindness. */
const char *const ax_line_colours[AX_LINE_COLOURS] = {"#1f63a8", "#d9740f", "#14866d", "#a8449a",
                                                      "#4aa6d9", "#8a6d1b", "#555c66", "#c23b4b"};

double ax_scale_place(const ax_scale *scale, double value)
{
    double share = scale->logarithmic ? log(value / scale->low) / log(scale->high / scale->low)
                                      : (value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
    return scale->start + (isnan(share) ? 0.5 : fmax(0, fmin(1, share))) * (scale->end - scale->start);
}

static void write_escaped(ax_sink *sink, const char *text, size_t limit)
{
    for (size_t characters = 0; *text; text++) {
        characters += (*text & 0xC0) != 0x80;
        if (characters > limit) {
            ax_sink_print(sink, "…");
            return;
        }
        if (strncmp(text, "\xEF\xBF\xBE", 3) == 0 || strncmp(text, "\xEF\xBF\xBF", 3) == 0)
            text += 2; /* XML has no way to write these two */
        else if (strchr("<>&\"'", *text))
            ax_sink_print(sink, "&#%d;", *text);
        else
            ax_sink_write(sink, (unsigned char)*text < ' ' ? " " : text, 1);
    }
}

void ax_svg_begin(ax_sink *sink, double height, const char *title)
{
    ax_sink_print(sink,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" "
                  "width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %d %.0f\" role=\"img\">\n<title>",
                  AX_PAGE_WIDTH, height, AX_PAGE_WIDTH, height);
    write_escaped(sink, title, SIZE_MAX);
    ax_sink_print(sink, "</title>\n<style>\n"
                        "text{font:12px sans-serif;font-family:sans-serif;font-size:12px;fill:#24292f}\n"
                        ".end{text-anchor:end}.middle,.upright{text-anchor:middle}\n"
                        ".title{font-size:14px;font-weight:bold}.faint{font-size:11px;fill:#656d76}\n"
                        ".alert{font-size:11px;fill:#c62828}\n"
                        ".grid{stroke:#e4e7eb}.tick{stroke:#656d76;fill:none}\n"
                        ".mark{stroke:#c62828;stroke-width:1.5;stroke-dasharray:5 3}\n"
                        "path{fill:none;stroke-linejoin:round;stroke-linecap:round}\n"
                        "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n");
}

void ax_svg_end(ax_sink *sink)
{
    ax_sink_print(sink, "</svg>\n");
}

void ax_svg_text(ax_sink *sink, double x, double y, const char *style, size_t limit, const char *format, ...)
{
    char text[600];
    va_list arguments;
    va_start(arguments, format);
    ax_text_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    ax_sink_print(sink, "<text x=\"%.1f\" y=\"%.1f\" class=\"%s\"", x, y, style);
    if (strstr(style, "upright"))
        ax_sink_print(sink, " transform=\"rotate(-90 %.1f %.1f)\"", x, y);
    ax_sink_print(sink, ">");
    write_escaped(sink, text, limit);
    ax_sink_print(sink, "</text>\n");
}

void ax_svg_line(ax_sink *sink, const char *style, double x1, double y1, double x2, double y2)
{
    ax_sink_print(sink, "<line class=\"%s\" x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\"/>\n", style, x1,
                  y1, x2, y2);
}

static void write_box(ax_sink *sink, const ax_scale *x, const ax_scale *y)
{
    ax_sink_print(sink, " x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"", x->start, y->end,
                  x->end - x->start, y->start - y->end);
}

void ax_svg_frame(ax_sink *sink, const ax_scale *x, const ax_scale *y)
{
    ax_sink_print(sink, "<rect class=\"tick\"");
    write_box(sink, x, y);
    ax_sink_print(sink, "/>\n");
}

enum {
    MOST_TICKS = 32
};

/* Multiples of 1, 2 or 5 times a power of ten, at least `spacing` pixels apart. Returns how many. */
static size_t find_ticks(const ax_scale *scale, double spacing, double ticks[MOST_TICKS])
{
    static const double leads[] = {1, 2, 5, 10};
    size_t count = 0;
    if (scale->logarithmic) {
        double decade_pixels = fabs(scale->end - scale->start) / log10(scale->high / scale->low);
        int step = decade_pixels < 80 ? 3 : 1; /* with little room, the powers of ten alone */
        for (int i = 0; i < 60 && count < MOST_TICKS; i += step) {
            int decade = i / 3;
            double tick = leads[i % 3] * pow(10, floor(log10(scale->low)) + decade);
            if (tick >= scale->low && tick <= scale->high)
                ticks[count++] = tick;
        }
        return count;
    }
    double least = (scale->high - scale->low) * spacing / fabs(scale->end - scale->start);
    double power = pow(10, floor(log10(least))), step = power;
    for (size_t i = 0; step < least && i < AX_COUNT(leads); i++)
        step = leads[i] * power;
    for (; count < MOST_TICKS && step > 0 && isfinite(step); count++) {
        ticks[count] = (ceil(scale->low / step - 1e-9) + (double)count) * step + 0.0;
        if (ticks[count] > scale->high + 1e-9 * step)
            break;
    }
    return count;
}

void ax_svg_bottom_axis(ax_sink *sink, const ax_scale *x, const ax_scale *y, const char *name, bool grid)
{
    double ticks[MOST_TICKS];
    for (size_t i = 0, count = find_ticks(x, fmin(60, (x->end - x->start) / 6), ticks); i < count; i++) {
        double place = ax_scale_place(x, ticks[i]);
        if (grid)
            ax_svg_line(sink, "grid", place, y->start, place, y->end);
        ax_svg_line(sink, "tick", place, y->start, place, y->start + 4);
        ax_svg_text(sink, place, y->start + 17, "middle", 20, "%.9g", ticks[i]);
    }
    ax_svg_text(sink, (x->start + x->end) / 2, y->start + 34, "middle", 80, "%s", name);
}

void ax_svg_left_axis(ax_sink *sink, const ax_scale *x, const ax_scale *y, const char *name, bool grid)
{
    double ticks[MOST_TICKS];
    for (size_t i = 0, count = find_ticks(y, 24, ticks); i < count; i++) {
        double place = ax_scale_place(y, ticks[i]);
        if (grid)
            ax_svg_line(sink, "grid", x->start, place, x->end, place);
        ax_svg_line(sink, "tick", x->start - 4, place, x->start, place);
        ax_svg_text(sink, x->start - 7, place + 4, "end", 14, "%.8g", ticks[i]);
    }
    ax_svg_text(sink, x->start - 64, (y->start + y->end) / 2, "upright", 32, "%s", name);
}

/* From dark blue through green to yellow, growing lighter all the way. Entry 0 is the page's white. */
static void make_palette(uint8_t palette[256][3])
{
    static const double stops[][3] = {
        {36, 16, 78}, {52, 78, 148}, {30, 142, 146}, {104, 198, 96}, {250, 232, 60}};
    memset(palette[0], 255, 3);
    for (int shade = 1; shade < 256; shade++) {
        double place = (shade - 1) * 4 / 254.001;
        const double *below = stops[(int)place], *above = stops[(int)place + 1];
        for (int i = 0; i < 3; i++)
            palette[shade][i] = (uint8_t)lround(below[i] + (above[i] - below[i]) * (place - floor(place)));
    }
}

static uint8_t *put_word(uint8_t *out, size_t word)
{
    for (int shift = 24; shift >= 0; shift -= 8)
        *out++ = (uint8_t)(word >> shift);
    return out;
}

static uint8_t *put_png_chunk(uint8_t *out, const char type[4], const void *contents, size_t size)
{
    out = put_word(out, size);
    for (int i = 0; i < 4; i++)
        out[i] = (uint8_t)type[i];
    memcpy(out + 4, contents, size);
    return put_word(out + 4 + size, crc32_z(0, out, 4 + size));
}

/* An indexed PNG in base64, or NULL with an error. */
static const char *encode_picture(ax_arena *arena, const uint8_t *shades, size_t rows, size_t columns,
                                  ax_error *error)
{
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1A, '\n'};
    uint8_t header[13] = {[8] = 8, [9] = 3}, palette[256][3];
    uLongf packed_size = compressBound(rows * (columns + 1));
    size_t room = packed_size + sizeof palette + 100, text_size = 2 * room;
    uint8_t *lines = ax_arena_zeroed(arena, rows, columns + 1, error);
    uint8_t *packed = ax_arena_alloc(arena, packed_size, 1, error),
            *png = ax_arena_alloc(arena, room, 1, error);
    char *text = ax_arena_alloc(arena, text_size, 1, error);
    if (!lines || !packed || !png || !text)
        return NULL;
    for (size_t row = 0; row < rows; row++)
        memcpy(lines + row * (columns + 1) + 1, shades + row * columns, columns);
    if (compress(packed, &packed_size, lines, rows * (columns + 1)) != Z_OK) {
        ax_error_no_memory(error);
        return NULL;
    }
    put_word(put_word(header, columns), rows);
    make_palette(palette);
    memcpy(png, signature, sizeof signature);
    uint8_t *end = put_png_chunk(png + sizeof signature, "IHDR", header, sizeof header);
    end = put_png_chunk(end, "PLTE", palette, sizeof palette);
    end = put_png_chunk(end, "IDAT", packed, packed_size);
    end = put_png_chunk(end, "IEND", "", 0);
    return sodium_bin2base64(text, text_size, png, (size_t)(end - png), sodium_base64_VARIANT_ORIGINAL);
}

ax_status ax_svg_picture(ax_sink *sink, const ax_scale *x, const ax_scale *y, const uint8_t *shades,
                         size_t rows, size_t columns, ax_error *error)
{
    ax_arena arena = {0};
    const char *text = encode_picture(&arena, shades, rows, columns, error);
    if (text) {
        ax_sink_print(sink, "<image");
        write_box(sink, x, y);
        ax_sink_print(sink, " preserveAspectRatio=\"none\" xlink:href=\"data:image/png;base64,%s\"/>\n",
                      text);
    }
    ax_arena_free(&arena);
    return text ? AX_OK : error->code;
}
