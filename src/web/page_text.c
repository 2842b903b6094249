#include "web/page_text.h"

#include "base/charset.h"
#include "base/text.h"
#include "platform/child.h"
#include "platform/fd.h"
#include "platform/this_process.h"
#include "preview/output_cleaner.h"
#include "web/html_to_markdown.h"

#include <stdlib.h>

enum {
    SAMPLE_BYTES = 4096,
    MAX_TEXT_BYTES = 4 * PAGE_MAX_BYTES,
    BASE_CPU_SECONDS = 3,
    BYTES_PER_CPU_SECOND = 1 << 20,
};

int page_converter_main(const char *url)
{
    g_autoptr(GString) html = this_process_read_input(MAX_TEXT_BYTES, NULL);
    if (!html)
        return EXIT_FAILURE;
    this_process_limit_cpu(BASE_CPU_SECONDS + html->len / BYTES_PER_CPU_SECOND);
    g_autoptr(GString) text = html_to_markdown(html, url);
    return fputs(text->str, stdout) < 0 || fflush(stdout) != 0;
}

static GString *convert(const GString *html, const char *url, GError **error)
{
    auto_fd int input = fd_from_bytes(html->str, html->len);
    if (input < 0) {
        fail_errno(error, ERROR_FAILED, "cannot hand the page to its converter");
        return NULL;
    }
    char *argv[] = {PAGE_CONVERTER_NAME, (char *)url, NULL}, *no_secrets[] = {NULL};
    struct child_options converter = {argv, .is_self = true, .env = no_secrets, .fds = &input,
                                      .fd_count = 1};
    int status;
    g_autoptr(GString) text = child_output(&converter, MAX_TEXT_BYTES, "the page", &status, error);
    if (!text || status == 0)
        return g_steal_pointer(&text);
    fail(error, ERROR_TOO_LARGE,
         "the page's HTML is too deeply nested or tangled to convert; fetch it with "
         "ctx_execute");
    return NULL;
}

/* The first group of a match in the start of some text, or NULL. */
static char *find_in_start(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, text, strnlen(text, SAMPLE_BYTES), 0, 0, &match, NULL);
    return g_match_info_matches(match) ? g_match_info_fetch(match, 1) : NULL;
}

/* In the order that browsers follow: the header, then a <meta>. */
static char *declared_charset(const GString *body, const char *content_type, bool is_html)
{
#define CHARSET "charset\\s*=\\s*[\"']?([\\w.:-]{1,40})"
    char *declared = find_in_start(CHARSET, content_type);
    return declared || !is_html ? declared : find_in_start("<meta[^>]*" CHARSET, body->str);
}

/* The web uses these names for larger sets than iconv does. */
static const char *widen(const char *charset)
{
    static const char *const wider[][2] = {{"iso-8859-1", "CP1252"}, {"latin1", "CP1252"},
                                           {"us-ascii", "CP1252"},   {"shift_jis", "CP932"},
                                           {"gb2312", "GB18030"},    {"gbk", "GB18030"},
                                           {"euc-kr", "CP949"},      {"utf8", "UTF-8"}};
    for (size_t i = 0; i < G_N_ELEMENTS(wider); i++)
        if (g_ascii_strcasecmp(charset, wider[i][0]) == 0)
            return wider[i][1];
    return charset;
}

GString *page_text(const GString *body, const char *content_type, const char *url, bool *is_mended,
                   GError **error)
{
    g_autofree char *html_sign =
        content_type ? find_in_start("^\\s*(text/html|application/xhtml)", content_type)
                     : find_in_start("^\\W*(<!doctype html|<html)", body->str);
    g_autofree char *charset = declared_charset(body, content_type ?: "", html_sign);
    bool is_pdf = g_str_has_prefix(body->str, "%PDF-");
    if (is_pdf || (!charset && !html_sign && !charset_is_utf16(body->str) &&
                   output_cleaner_sees_binary(body->str, MIN(body->len, SAMPLE_BYTES)))) {
        g_autofree char *type = text_excerpt(content_type ?: "binary", 60);
        fail(error, ERROR_BAD_ARGUMENTS,
             "the page is %s, not text; fetch and convert it with ctx_execute", type);
        return NULL;
    }
    g_autoptr(GString) text = charset_decode(body, widen(charset ?: "UTF-8"), is_mended);
    if (!text)
        fail(error, ERROR_FAILED,
             "the page is in the unknown charset %s; fetch it with ctx_execute", charset);
    return text && html_sign ? convert(text, url, error) : g_steal_pointer(&text);
}
