/* Writes the status page. Every string of a client's goes through ax_page_escape. */
#include "fronts/admin/status_page.h"

#include <inttypes.h>

#include "platform/metrics.h"

enum {
    MAX_SESSIONS_SHOWN = 500,
    MAX_TEXT_SHOWN = 240,
};

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><title>axdsp status</title>\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"refresh\" content=\"3\"><link rel=\"icon\" href=\"data:,\">\n<style>\n"
    ":root { color-scheme: light dark; --faint: #5c6570; --line: #d9dde3; --tile: #f4f6f8; }\n"
    "@media (prefers-color-scheme: dark) { :root { --faint: #9ba5b0; --line: #363c44; --tile: #1e2227; } }\n"
    "body { font: 14px/1.45 system-ui, sans-serif; max-width: 1400px; margin: 0 auto; padding: 24px; }\n"
    "header { display: flex; flex-wrap: wrap; gap: 6px 14px; align-items: baseline; }\n"
    "h1 { font-size: 24px; margin: 0; }\n"
    "h2 { font-size: 16px; margin: 28px 0 4px; }\n"
    "nav { margin-left: auto; }\n"
    "small, dt, th, .faint { color: var(--faint); font-weight: normal; }\n"
    "small { display: block; }\n"
    ".ready, .draining { color: white; background: #1a7f37; border-radius: 10px; padding: 1px 10px; }\n"
    ".draining { background: #9a6700; }\n"
    "dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 10px; }\n"
    "dl div { background: var(--tile); border-radius: 8px; padding: 10px 14px; }\n"
    "dd { font-size: 22px; margin: 0; }\n"
    "section { overflow-x: auto; }\n"
    "table { border-collapse: collapse; width: 100%; min-width: 900px; }\n"
    "th, td { border-bottom: 1px solid var(--line); padding: 8px 10px; text-align: left; }\n"
    "td { vertical-align: top; overflow-wrap: anywhere; }\n"
    ".number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }\n"
    "code { font: 12.5px/1.5 ui-monospace, monospace; white-space: pre-wrap; }\n"
    "ul { list-style: none; margin: 0; padding: 0; }\n"
    "</style></head><body>\n";

static const char table_head[] =
    "<table><thead><tr><th class=\"number\">Session</th><th style=\"width: 34%\">Pipeline and layout</th>"
    "<th class=\"number\">Rate</th><th class=\"number\">Load</th><th class=\"number\">Latency</th>"
    "<th class=\"number\">Memory</th><th style=\"width: 28%\">Recent resets</th></tr></thead><tbody>\n";

typedef struct {
    const char *name;
    double size;
} unit;

static const unit time_units[] = {{"&micro;s", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60},
                                  {"h", 3600},        {"d", 86400}, {0}};
static const unit byte_units[] = {{"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                  {"GiB", 0x1p30}, {"TiB", 0x1p40}, {0}};
static const unit rate_units[] = {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {0}};

/* Writes `before`, and then the value in the largest unit that it fills. */
static void print_quantity(ax_page *page, const char *before, double value, const unit *units)
{
    while (units[1].name && value >= units[1].size)
        units++;
    value /= units->size;
    ax_page_print(page, value >= 100 && value < 1e6 ? "%s%.0f&nbsp;%s" : "%s%.3g&nbsp;%s", before, value,
                  units->name);
}

static void print_tile(ax_page *page, const char *title, ax_metric metric)
{
    ax_page_print(page, "<div><dt>%s</dt><dd>%" PRId64 "</dd></div>\n", title, ax_metrics_read(metric));
}

ax_status_page ax_status_page_begin(ax_page *page, const ax_server_summary *server)
{
    const char *state = server->is_ready ? "ready" : "draining";
    ax_page_print(page, "%s<header><h1>axdsp</h1><span class=\"%s\">%s</span>", head, state, state);
    ax_page_print(page, "<span class=\"faint\">version %s &middot; %s &middot; %zu worker%s", AX_VERSION,
                  server->simd, server->workers, server->workers == 1 ? "" : "s");
    print_quantity(page, " &middot; up ", server->age, time_units);
    ax_page_print(page, "</span><nav><a href=\"metrics\">metrics</a></nav></header>\n<dl>");
    print_tile(page, "Sessions", AX_METRIC_SESSIONS);
    print_tile(page, "Connections", AX_METRIC_CONNECTIONS);
    print_tile(page, "Lanes", AX_METRIC_LANES);
    print_tile(page, "Chunks processed", AX_METRIC_CHUNKS);
    print_tile(page, "Requests waiting", AX_METRIC_QUEUE_DEPTH);
    print_quantity(page, "<div><dt>Memory, of ", (double)server->max_memory_bytes, byte_units);
    print_quantity(page, "</dt><dd>", (double)server->memory_bytes, byte_units);
    ax_page_print(page, "</dd></div></dl>\n<h2>Sessions</h2><section>\n");
    return (ax_status_page){.page = page};
}

static void print_figures(ax_page *page, const ax_session_summary *session)
{
    ax_page_print(page, "<td class=\"number\">");
    if (session->sample_rate > 0)
        print_quantity(page, "", session->sample_rate, rate_units);
    ax_page_print(page, "<small>%.1f chunks/s</small><small>%" PRIu64 " in all</small></td>",
                  session->chunk_rate, session->chunks);
    ax_page_print(page, "<td class=\"number\">%.1f%%<small>of a core</small><small>%zu waiting</small></td>",
                  100 * session->load, session->queued);
    ax_page_print(page, "<td class=\"number\">");
    if (session->latency > 0) {
        print_quantity(page, "", session->latency, time_units);
        print_quantity(page, "<small>worst ", session->worst_latency, time_units);
        ax_page_print(page, "</small>");
    }
    print_quantity(page, "</td><td class=\"number\">", (double)session->memory_bytes, byte_units);
    ax_page_print(page, "</td>");
}

static void print_resets(ax_page *page, const ax_session_summary *session)
{
    ax_page_print(page, "<td><ul>");
    for (size_t i = 0; i < session->reset_count; i++) {
        const ax_reset_summary *reset = &session->resets[i];
        ax_page_print(page, "<li><b>%s</b> in ", ax_reset_reason_name(reset->reason));
        ax_page_escape(page, reset->stage, MAX_TEXT_SHOWN);
        print_quantity(page, ", ", reset->age, time_units);
        ax_page_print(page, " ago<small>");
        ax_page_escape(page, reset->detail, MAX_TEXT_SHOWN);
        ax_page_print(page, "</small></li>");
    }
    ax_page_print(page, "</ul>");
    if (session->total_resets > session->reset_count)
        ax_page_print(page, "<small>and %" PRIu64 " earlier</small>",
                      session->total_resets - session->reset_count);
    if (session->remaps)
        ax_page_print(page, "<small>%" PRIu64 " remapped by label</small>", session->remaps);
    if (*session->uncalibrated) {
        ax_page_print(page, "<b>uncalibrated</b> in ");
        ax_page_escape(page, session->uncalibrated, MAX_TEXT_SHOWN);
    }
    ax_page_print(page, "</td>");
}

void ax_status_page_add_session(void *context, const ax_session_summary *session)
{
    ax_status_page *status = context;
    ax_page *page = status->page;
    if (++status->session_count > MAX_SESSIONS_SHOWN)
        return;
    ax_page_print(page, "%s<tr><td class=\"number\">%" PRIu64, status->session_count == 1 ? table_head : "",
                  session->number);
    print_quantity(page, "<small>open ", session->age, time_units);
    print_quantity(page, "</small><small>idle ", session->idle, time_units);
    ax_page_print(page, "</small></td><td><code>");
    ax_page_escape(page, session->pipeline && *session->pipeline ? session->pipeline : "(no stages)",
                   AX_PIPELINE_SHOWN);
    ax_page_print(page, "</code><small>");
    ax_page_escape(page, session->layout, MAX_TEXT_SHOWN);
    ax_page_print(page, "</small></td>");
    print_figures(page, session);
    print_resets(page, session);
    ax_page_print(page, "</tr>\n");
}

void ax_status_page_end(ax_status_page *status)
{
    ax_page_print(status->page, status->session_count > 0 ? "</tbody></table>"
                                                          : "<p class=\"faint\">No session is open.</p>");
    if (status->session_count > MAX_SESSIONS_SHOWN)
        ax_page_print(status->page, "<p class=\"faint\">%zu newer sessions are not shown.</p>",
                      status->session_count - MAX_SESSIONS_SHOWN);
    ax_page_print(status->page, "</section></body></html>\n");
}
