/* The isolate's end of the bridge, which is descriptor 3. */
#pragma once

#include <quickjs.h>

/* Queues a line. What does not fit the socket goes out during bridge_port_receive(). */
void bridge_port_send(const char *line, size_t length);

/* The next reply as an object, or undefined once timeout_ms has passed; -1 waits for ever. */
JSValue bridge_port_receive(JSContext *js, int timeout_ms);
