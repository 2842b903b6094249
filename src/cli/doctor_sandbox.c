#include "cli/doctor.h"

#include "base/files.h"
#include "base/loop.h"
#include "base/text.h"
#include "sandbox/rule_warnings.h"
#include "sandbox/sandbox.h"

/* The first whose file holds that text, or just exists, is the likely cause. */
static const struct obstacle {
    const char *file;
    const char *text;
    const char *remedy;
} obstacles[] = {
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n",
     "AppArmor restricts user namespaces. Install Sluice where only root can write, and load its\n"
     "profile:\n"
     "  sudo make install\n"
     "  sluice doctor --apparmor | sudo tee /etc/apparmor.d/sluice\n"
     "  sudo apparmor_parser -r /etc/apparmor.d/sluice\n"
     "Then run /usr/local/bin/sluice install again, so that agents start that copy."},
    {"/proc/sys/user/max_user_namespaces", "0\n",
     "User namespaces are turned off; an administrator can raise user.max_user_namespaces."},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0\n",
     "User namespaces are turned off; an administrator can set kernel.unprivileged_userns_clone."},
    {"/.dockerenv", NULL,
     "The container denies namespaces or a fresh /proc. If it is confinement enough, set\n"
     "sandbox.mode to \"host\"; else run it with a profile that allows them."},
    {"/run/.containerenv", NULL,
     "The container denies namespaces or a fresh /proc. If it is confinement enough, set\n"
     "sandbox.mode to \"host\"; else run it with --security-opt unmask=ALL."},
};

static const char *find_remedy(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++) {
        g_autoptr(GString) text = files_read(obstacles[i].file, 4096, NULL);
        if (text && (!obstacles[i].text || g_str_equal(text->str, obstacles[i].text)))
            return obstacles[i].remedy;
    }
    return "The jail needs Linux 5.14 or later, and leave to create user namespaces.";
}

struct sandbox_trial {
    struct doctor *doctor;
    const char *kind;
    bool is_over;
};

static void on_end(const struct process_end *end, void *user)
{
    struct sandbox_trial *trial = user;
    trial->is_over = true;
    if (end->error)
        doctor_add(trial->doctor, VERDICT_PROBLEM, "%s", end->error->message);
    else if (end->signal || end->exit_code)
        doctor_add(trial->doctor, VERDICT_PROBLEM, "a trial %s failed", trial->kind);
    else
        doctor_add(trial->doctor, VERDICT_OK, "a trial %s ran", trial->kind);
}

/* The script does nothing: for the isolate, it is the empty input. */
static void try_script(struct doctor *doctor, bool is_isolate)
{
    struct launch launch = {
        .is_isolate = is_isolate,
        .mode = doctor->config->sandbox.mode == SANDBOX_HOST ? SANDBOX_HOST : SANDBOX_JAIL,
        .config = doctor->config,
        .argv = (char *[]){"/bin/sh", "-c", ":", NULL},
        .cwd = doctor->workspace->project->folder,
        .fds = {-1, -1, -1, -1},
    };
    struct sandbox_trial trial = {doctor, is_isolate ? "query" : "script"};
    g_autoptr(GError) error = NULL;
    if (sandbox_launch(doctor->workspace->sandbox, &launch,
                       &(struct process_events){.on_end = on_end}, &trial, &error))
        loop_run_until(&trial.is_over);
    else
        doctor_add(doctor, VERDICT_PROBLEM, "%s", error->message);
}

static void check_confinement(struct doctor *doctor)
{
    struct sandbox *sandbox = doctor->workspace->sandbox;
    g_autoptr(GError) no_jail = NULL;
    g_autoptr(GError) no_landlock = NULL;
    if (sandbox_has_jail(sandbox, &no_jail)) {
        doctor_add(doctor, VERDICT_OK, "jail: namespaces and seccomp, with no capabilities");
        return;
    }
    if (sandbox_has_landlock(sandbox, &no_landlock))
        doctor_add(
            doctor, VERDICT_NOTE,
            "Landlock with seccomp, which is weaker: no sockets, no drafts, and a writable .git");
    else
        doctor_add(doctor, VERDICT_PROBLEM, "none: %s", no_landlock->message);
    doctor_add(doctor, VERDICT_NOTE, "no jail: %s\n%s", no_jail->message, find_remedy());
}

void doctor_sandbox(struct doctor *doctor)
{
    const struct config *config = doctor->config;
    if (config && config->sandbox.mode == SANDBOX_HOST)
        doctor_add(doctor, VERDICT_NOTE, "host: scripts run unconfined, as configured");
    else
        check_confinement(doctor);
    if (!config)
        return;

    try_script(doctor, false);
    try_script(doctor, true);
    g_auto(GStrv) warnings = rule_warnings_add(doctor->workspace->project, config);
    each_string(warning, warnings)
        doctor_add(doctor, VERDICT_NOTE, "%s", warning);
    g_autofree char *hosts =
        config->sandbox.network ? g_strjoinv(", ", config->sandbox.network) : NULL;
    if (config->sandbox.mode != SANDBOX_HOST)
        doctor_add(doctor, VERDICT_OK, "network: %s", hosts ?: "nothing is allowed");
}
