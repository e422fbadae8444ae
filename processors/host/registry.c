/* Lists the processors that were built in. */
#include "host/registry.h"

#include "processor_list.h"

#define DECLARE_PROCESSOR(family, name) extern const ax_processor ax_processor_##name;
#define REGISTER_PROCESSOR(family, name) {#family, &ax_processor_##name},

AX_EACH_PROCESSOR(DECLARE_PROCESSOR)

ax_catalog ax_registry(void)
{
    static const ax_registration entries[] = {AX_EACH_PROCESSOR(REGISTER_PROCESSOR)};
    return (ax_catalog){AX_COUNT(entries), entries};
}
