/* Gives the engine the surroundings that it has in a server, whatever the calling program has chosen. */
#ifndef AX_EMBEDDED_THREAD_MODES_H
#define AX_EMBEDDED_THREAD_MODES_H

#include <fenv.h>
#include <locale.h>

typedef struct {
    fenv_t floating_point;
    locale_t locale;
} ax_environment;

/* Saves this thread's surroundings in `callers`. Numbers then round to nearest, keep their denormals and
 * never trap, and text is read in `plain`, the C locale, so that "0.5" is a number everywhere. */
static inline void ax_environment_enter(ax_environment *callers, locale_t plain)
{
    fegetenv(&callers->floating_point);
    fesetenv(FE_DFL_ENV);
    callers->locale = uselocale(plain);
}

/* Puts all of it back, the exception flags too. */
static inline void ax_environment_leave(const ax_environment *callers)
{
    uselocale(callers->locale);
    fesetenv(&callers->floating_point);
}

#endif
