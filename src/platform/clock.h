/* The clocks that GLib lacks. */
#pragma once

#include <glib.h>

/* The processor time that this thread has used. */
gint64 clock_thread_ms(void);

/* The time that a file changed now would bear. It lags g_get_real_time() by up to a tick. */
gint64 clock_files_us(void);
