#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(sluice, sluice_error)

static const char *const code_names[] = {
#define X(name) #name,
    ERROR_CODES(X)
#undef X
};

bool fail(GError **error, enum error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_propagate_error(error, g_error_new_valist(SLUICE_ERROR, code, format, args));
    va_end(args);
    return false;
}

bool fail_errno(GError **error, enum error_code code, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    g_autofree char *action = g_strdup_vprintf(format, args);
    va_end(args);

    fail(error, code, "%s: %s", action, g_strerror(cause));
    errno = cause;
    return false;
}

bool error_is(const GError *error, enum error_code code)
{
    return g_error_matches(error, SLUICE_ERROR, code);
}

const char *error_code_name(const GError *error)
{
    return code_names[error->domain == SLUICE_ERROR ? error->code : ERROR_FAILED];
}

char *error_describe(const GError *error)
{
    return g_strdup_printf("%s: %s", error_code_name(error), error->message);
}

enum error_code error_code_named(const char *name)
{
    for (size_t code = 0; code < G_N_ELEMENTS(code_names); code++)
        if (g_strcmp0(name, code_names[code]) == 0)
            return code;
    return ERROR_FAILED;
}
