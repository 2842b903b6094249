#include "access/protected_names.h"

#include "base/text.h"

/* clang-format off */
const char *const protected_names[] = {
    ".git", ".sluice.json", ".mcp.json", ".claude", ".codex", ".cursor", ".gemini", ".qwen",
    ".kiro", ".roo", ".windsurf", ".opencode", "opencode.json", "opencode.jsonc", ".github/hooks",
    ".vscode", ".zed", ".idea", ".envrc", NULL,
};
/* clang-format on */

bool protected_names_cover(const char *path)
{
    g_autofree char *names = g_strconcat("/", path, "/", NULL);
    each_string(name, protected_names)
        for (const char *at = names; (at = strstr(at + 1, name));)
            if (at[-1] == '/' && at[strlen(name)] == '/')
                return true;
    return false;
}
