/* Our tools as an MCP server: finds the project for each call, and turns replies into results. */
#pragma once

#include "mcp/server/session.h"
#include "run/workspace.h"

struct service;

/* Their `app` is a service. */
extern const struct mcp_handlers service_handlers;

/* `flags` must outlive it. on_tools_changed fires when the configuration alters the list. */
struct service *service_new(const struct config_flags *flags, loop_fn *on_tools_changed,
                            void *user);

/* The same for a gateway's caller, whose project is fixed. Takes the workspace. */
struct service *service_new_in(struct workspace *workspace, loop_fn *on_tools_changed, void *user);

unsigned service_calls(const struct service *service); /* in progress */

/* For a gateway's caller. */
void service_stop_jobs(struct service *service, const char *reason);

/* Runs the loop until the calls in progress have ended, so cancel them first. */
void service_free(struct service *service);
