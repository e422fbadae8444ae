/* Finds a processor by its name, and suggests others for a name that none has. */
#include "engine/text/catalog.h"

#include <string.h>

#include "base/text.h"

/* Whether a name is this keyword, but for capitals and underscores. */
static bool is_keyword(const char *name, const char *keyword)
{
    for (; *name; name++) {
        int letter = *name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name;
        if (letter != '_' && letter != *keyword++)
            return false;
    }
    return *keyword == '\0';
}

static bool answers_to(const ax_processor *processor, const char *name)
{
    for (const char *const *keyword = processor->keywords; keyword && *keyword; keyword++) {
        if (is_keyword(name, *keyword))
            return true;
    }
    return false;
}

ax_status ax_catalog_find(ax_catalog catalog, const char *name, int *position, ax_error *error)
{
    for (*position = 0; (size_t)*position < catalog.count; ++*position) {
        if (strcmp(catalog.entries[*position].processor->name, name) == 0)
            return AX_OK;
    }
    ax_suggestion by_spelling = {.typed = name};
    char by_meaning[240] = "";
    for (size_t i = 0; i < catalog.count; i++) {
        const ax_processor *processor = catalog.entries[i].processor;
        ax_suggestion_consider(&by_spelling, processor->name);
        if (answers_to(processor, name))
            ax_text_append(by_meaning, sizeof by_meaning, "%s\"%s\"",
                           by_meaning[0] ? " or " : "; did you mean ", processor->name);
    }
    return ax_error_set(error, AX_INVALID_ARGUMENT, "unknown_processor",
                        "there is no processor called \"%.64s\"%s%s", name, by_meaning,
                        by_meaning[0] ? "?" : by_spelling.hint);
}
