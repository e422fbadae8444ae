/* What the compiler checks about a call. */
#ifndef AX_BASE_ATTRIBUTES_H
#define AX_BASE_ATTRIBUTES_H

#define AX_PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define AX_MUST_CHECK __attribute__((warn_unused_result))

#endif
