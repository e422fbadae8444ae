/* The processors command: the list, one processor in full, or the manual's whole reference. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/common/connection_options.h"
#include "formats/common/table_view.h"
#include "usage/explanation.h"

typedef struct {
    char text[600];
} phrase;

/* Limits this far out only guard the server, and tell a reader nothing. */
static bool is_telling(double limit)
{
    return fabs(limit) < 1e9;
}

static phrase describe_values(const axdsp_setting_info *setting)
{
    phrase out = {""};
    for (size_t i = 0; i < setting->choices.count; i++)
        ax_text_append(out.text, sizeof out.text, "%s%s", i ? ", " : "", setting->choices.items[i]);
    if (setting->choices.count == 0)
        ax_text_append(out.text, sizeof out.text, "%s", setting->type);
    if (setting->has_range && is_telling(setting->min))
        ax_text_append(out.text, sizeof out.text,
                       setting->min > 0 && setting->min < 1e-9 ? " above 0" : " from %g", setting->min);
    if (setting->has_range && is_telling(setting->max))
        ax_text_append(out.text, sizeof out.text, " up to %.10g", setting->max);
    ax_text_append(out.text, sizeof out.text, "%s%s%s", *setting->unit ? ", in " : "", setting->unit,
                   setting->nullable ? ", or none" : "");
    return out;
}

static phrase describe_ports(const axdsp_processor_info *info)
{
    phrase out = {""};
    if (info->max_inputs > 1)
        ax_text_append(out.text, sizeof out.text,
                       info->min_inputs == info->max_inputs ? "Takes %u inputs. " : "Takes %u to %u inputs. ",
                       info->min_inputs, info->max_inputs);
    if (info->max_outputs > 1)
        ax_text_append(out.text, sizeof out.text, "Gives up to %u outputs. ", info->max_outputs);
    ax_text_append(out.text, sizeof out.text, "%s", info->stateless ? "Keeps no state." : "Keeps state.");
    return out;
}

static void print_processor(const axdsp_processor_info *info)
{
    ax_print_wrapped(info->summary, printf("%s: ", info->name), 0);
    putchar('\n');
    if (*info->details)
        ax_print_wrapped(info->details, 0, 0);
    ax_print_wrapped(describe_ports(info).text, 0, 0);
    if (*info->chunking)
        ax_print_wrapped(info->chunking, printf("Depends on chunking: "), 0);
    for (size_t i = 0; i < info->setting_count; i++) {
        const axdsp_setting_info *setting = &info->settings[i];
        printf("%s  %s%s%s (%s%s)\n", i ? "" : "\nSettings:\n", setting->name,
               *setting->default_value ? "=" : ", required", setting->default_value,
               describe_values(setting).text, setting->live ? "; live" : "");
        ax_print_wrapped(setting->help, printf("      "), 6);
    }
    for (size_t i = 0; i < info->examples.count; i++)
        printf("%s  %s\n", i ? "" : "\nExamples:\n", info->examples.items[i]);
}

/* Prose for Markdown, in which only code spans keep their meaning. */
static void print_markdown_text(const char *text, bool in_table)
{
    for (bool in_code = false; *text; text++) {
        in_code ^= *text == '`';
        if ((*text == '|' && in_table) || (!in_code && strchr("*<", *text)))
            putchar('\\');
        putchar(*text == '\n' && in_table ? ' ' : *text);
    }
}

static void print_markdown_setting(const axdsp_setting_info *setting)
{
    printf("| `%s` | %s", setting->name, *setting->default_value ? "`" : "required");
    fputs(setting->default_value, stdout);
    printf("%s | %s | ", *setting->default_value ? "`" : "", describe_values(setting).text);
    print_markdown_text(setting->help, true);
    printf("%s |\n", setting->live ? " Live." : "");
}

static void print_markdown_processor(const axdsp_processor_info *info)
{
    printf("\n### %s\n\n", info->name);
    print_markdown_text(info->summary, false);
    printf(" %s\n", describe_ports(info).text);
    if (*info->details) {
        putchar('\n');
        print_markdown_text(info->details, false);
        putchar('\n');
    }
    if (*info->chunking) {
        printf("\n**Depends on chunking:** ");
        print_markdown_text(info->chunking, false);
        putchar('\n');
    }
    if (info->setting_count > 0)
        printf("\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n");
    for (size_t i = 0; i < info->setting_count; i++)
        print_markdown_setting(&info->settings[i]);
    for (size_t i = 0; i < info->examples.count; i++)
        printf("%s%s\n%s", i ? "" : "\n```\n", info->examples.items[i],
               i + 1 == info->examples.count ? "```\n" : "");
}

static bool starts_family(const axdsp_processor_info *all, size_t index)
{
    return index == 0 || strcmp(all[index].family, all[index - 1].family) != 0;
}

static void print_markdown(const axdsp_processor_info *all, size_t count)
{
    printf(
        "# Processors\n\n"
        "`axdsp processors --markdown` writes this page from the settings tables; edit those, not the page.\n"
        "`axdsp processors NAME` prints one entry. A setting marked \"Live\" can change in a running "
        "session\n"
        "without a reset. Output is bit-identical for any chunking unless an entry says otherwise.\n\n"
        "| Family | Processors |\n|---|---|");
    for (size_t i = 0; i < count; i++) {
        if (starts_family(all, i))
            printf("%s\n| %s | ", i ? " |" : "", all[i].family);
        printf("%s[%s](#%s)", starts_family(all, i) ? "" : ", ", all[i].name, all[i].name);
    }
    printf(" |\n");
    for (size_t i = 0; i < count; i++) {
        if (starts_family(all, i))
            printf("\n## Family: %s\n", all[i].family);
        print_markdown_processor(&all[i]);
    }
}

static void print_list(const axdsp_processor_info *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (starts_family(all, i))
            printf("%s%s:\n", i ? "\n" : "", all[i].family);
        int at = printf("  %-27s ", all[i].name);
        ax_print_wrapped(all[i].summary, at, at);
    }
    printf("\nRun 'axdsp processors NAME' for its settings.\n");
}

static int compare_processors(const void *a, const void *b)
{
    const axdsp_processor_info *first = a, *second = b;
    int by_family = strcmp(first->family, second->family);
    return by_family ? by_family : strcmp(first->name, second->name);
}

static ax_status describe(const ax_arguments *arguments, axdsp_client *client, ax_error *error)
{
    const char *name = arguments->operand_count > 0 ? arguments->operands[0] : "";
    const axdsp_processor_list *list;
    axdsp_error failure;
    AX_TRY(ax_adopt(axdsp_list_processors(client, name, &list, &failure), &failure, error));
    axdsp_processor_info *all = ax_arena_copy(arguments->arena, list->items, list->count, sizeof *all, error);
    if (!all)
        return error->code;
    qsort(all, list->count, sizeof *all, compare_processors);
    bool as_markdown = ax_option_text(arguments, "markdown");
    if (*name && list->count == 1)
        (as_markdown ? print_markdown_processor : print_processor)(all);
    else
        (as_markdown ? print_markdown : print_list)(all, list->count);
    return AX_OK;
}

static ax_status run(const ax_arguments *arguments, ax_error *error)
{
    axdsp_client *client;
    AX_TRY(ax_connect(arguments, (axdsp_client_options){.addresses = ax_embedded}, &client, error));
    ax_status status = describe(arguments, client, error);
    axdsp_disconnect(client);
    return status;
}

static const ax_option options[] = {
    {"markdown", AX_OPTION_SWITCH, NULL, "Print the reference as the manual has it."},
    {0},
};

const ax_command ax_processors_command = {
    .name = "processors",
    .synopsis = "[NAME] [OPTION]...",
    .summary = "List the processors, or explain one",
    .description =
        "Lists the processors that a pipeline may use, or prints the settings and examples of one.",
    .max_operands = 1,
    .list_choices = "axdsp processors --timeout 2 2>/dev/null | grep -o \"^  [a-z][a-z0-9_]*\" | tr -d \" \"",
    .groups = {{"Options", options}, {"Connection", ax_connection_options}},
    .examples = {{"Look up a filter's settings", "axdsp processors butterworth_filter"}},
    .run = run,
};
