#include "check.h"

#include "base/text.h"
#include "config/secrets.h"
#include "policy/classify.h"
#include "policy/safe_display.h"
#include "signature/description_trim.h"

static yyjson_doc *parse(const char *text)
{
    yyjson_doc *doc = json_parse(text, strlen(text), NULL);
    assert_non_null(doc);
    return doc;
}

static void test_what_could_disguise_text_is_escaped(void **state)
{
    static const char *const cases[][2] = {
        {"plain é 数据 👍", "plain é 数据 👍"},
        {"a\nb\x1b[2K\x7f", "a\\u000ab\\u001b[2K\\u007f"},
        {"\xe2\x80\xae\xe2\x80\xac\xe2\x80\x8b", "\\u202e\\u202c\\u200b"},
        {"\u00a0\u2028\u3164\ufe0f", "\\u00a0\\u2028\\u3164\\ufe0f"},
        {"\U000e0041", "\\udb40\\udc41"},
        {"e\u0301\u0301\u0301\u0301", "e\u0301\u0301\u0301\\u0301"},
        {"\xff", "\ufffd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *shown = safe_display_text(cases[i][0]);
        assert_string_equal(shown, cases[i][1]);
    }
}

static void test_what_is_shown_means_exactly_what_is_sent(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 12; i++) {
            gunichar c = g_rand_int_range(random, 0, i % 3 ? 0x100 : 0x110000);
            g_string_append_unichar(text, g_unichar_validate(c) ? c : '"');
        }
        g_autoptr(yyjson_doc) sent =
            json_new("{%S: [%S, 1.5], b: {}}", text->str, text->len, text->str, text->len);
        g_autofree char *shown = safe_display_json(yyjson_doc_get_root(sent));
        g_autoptr(yyjson_doc) read = parse(shown);
        assert_true(yyjson_equals(yyjson_doc_get_root(read), yyjson_doc_get_root(sent)));

        int controls = 0;
        for (const char *at = shown; *at; at = g_utf8_next_char(at))
            controls += !g_unichar_isprint(g_utf8_get_char(at));
        assert_int_equal(controls, 3); /* the line breaks between its members */
    }
}

static struct secrets *secrets_of(const char *setting, const char *next)
{
    struct upstream_config entry = {.name = "shop",
                                    .definition = "{}",
                                    .args = (char *[]){(char *)setting, (char *)next, NULL}};
    struct secrets *secrets = secrets_new();
    secrets_learn(secrets, &entry, &(struct project){"/", "/"});
    return secrets;
}

static void test_credentials_are_told_from_settings(void **state)
{
    static const struct {
        const char *setting, *next, *said, *masked;
    } cases[] = {
        {"GITHUB_TOKEN=abcdef", NULL, "xabcdefabcdef!", "x[secret][secret]!"},
        {"Authorization=Bearer abc/def", NULL, "abc%2Fdef abc/def", "[secret] [secret]"},
        {"TOKEN=a/b c!d", NULL, "a%2Fb%20c!d a/b%20c%21d a%2Fb+c%21d a%2fb+c!d",
         "[secret] [secret] [secret] [secret]"},
        {"X-Api-Key: opensesame", NULL, "opensesame", "[secret]"},
        {"--password", "hunter2", "hunter2", "[secret]"},
        {"--key=k3y-k3y", NULL, "k3y-k3y", "[secret]"},
        {"https://u:p%40ssword@h/?page=123456", NULL, "p@ssword 123456", "[secret] 123456"},
        {"https://h/mcp?api_key=opensesame", NULL, "opensesame", "[secret]"},
        {"A_TOKEN=abcdef", "B_TOKEN=abcdefgh", "abcdefgh", "[secret]"},
        {"ODD=a1b2c3d4e5f6g7h8i9j0", NULL, "a1b2c3d4e5f6g7h8i9j0", "[secret]"},
        {"GH=ghp_a1b2c3d4e5f6g7h8i9j0", NULL, "ghp_a1b2c3d4e5f6g7h8i9j0", "[secret]"},
        {"--sheetId=a1b2c3d4e5f6g7h8i9j0", NULL, "a1b2c3d4e5f6g7h8i9j0"},
        {"PROJECT_REF=a1b2c3d4e5f6g7h8i9j0", NULL, "a1b2c3d4e5f6g7h8i9j0"},
        {"SERVER=db01.internal.example.com", NULL, "db01.internal.example.com"},
        {"DATASET=analytics_production_2024", NULL, "analytics_production_2024"},
        {"SITE=0f8fad5b-d9cb-469f-a165-70867728950e", NULL, "0f8fad5b-d9cb-469f-a165-70867728950e"},
        {"ZONE=023e105f4ecef8ad9ca31a8372d0c353", NULL, "023e105f4ecef8ad9ca31a8372d0c353"},
        {"PARTITION_KEY=tenant42", NULL, "tenant42"},
        {"AUTH_PROVIDER=oauth2", NULL, "oauth2"},
        {"TEAM_ID=a1b2c3d4e5f6g7h8i9j0", NULL, "a1b2c3d4e5f6g7h8i9j0"},
        {"PROJECT_KEY=ENGINEERING", NULL, "ENGINEERING"},
        {"MAX_TOKENS=100000", NULL, "100000"},
        {"TOKEN_URL=https://h/token", NULL, "https://h/token"},
        {"CREDENTIALS=/dev/null", NULL, "/dev/null"},
        {"TOKEN=true", NULL, "true"},
        {"--no-token", "--verbose", "--verbose"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct secrets *secrets = secrets_of(cases[i].setting, cases[i].next);
        g_autofree char *masked = secrets_mask(secrets, cases[i].said);
        assert_string_equal(masked, cases[i].masked ?: cases[i].said);
        secrets_unref(secrets);
    }
}

static void test_masking_reaches_any_depth_and_keeps_the_rest(void **state)
{
    g_autofree char *open = g_strnfill(100000, '[');
    g_autofree char *close = g_strnfill(100000, ']');
    g_autofree char *said = g_strconcat(
        open, "{\"123456\":\"a\\u0000123456\",\"n\":1234567890123456789012}", close, NULL);
    g_autofree char *expected = g_strconcat(
        open, "{\"[secret]\":\"a\\u0000[secret]\",\"n\":1234567890123456789012}", close, NULL);
    struct secrets *secrets = secrets_of("TOKEN=123456", NULL);
    g_autoptr(yyjson_doc) doc = parse(said);
    g_autofree char *masked = secrets_write_json(secrets, yyjson_doc_get_root(doc));
    assert_string_equal(masked, expected);
    secrets_unref(secrets);
}

static void test_masked_base64_still_decodes_and_cannot_be_written_back(void **state)
{
    static const char *const cases[][2] = {
        {"canary-token>>>123 ends", "[secret]********** ends"},
        {"=canary-token>>>123 ends", "=ca[secret]*******3 ends"},
        {"K=canary-token>>>123 ends", "K=c[secret]*******23 ends"},
    };
    struct secrets *secrets = secrets_of("TOKEN=canary-token>>>123", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *said = g_base64_encode((const guchar *)cases[i][0], strlen(cases[i][0]));
        g_autofree char *expected =
            g_base64_encode((const guchar *)cases[i][1], strlen(cases[i][1]));
        g_autoptr(yyjson_doc) result = json_new("%s", said);
        g_autoptr(yyjson_doc) masked = secrets_mask_data(secrets, yyjson_doc_get_root(result));
        assert_non_null(masked);
        assert_string_equal(yyjson_get_str(yyjson_doc_get_root(masked)), expected);
        g_autofree char *for_url = secrets_mask(secrets, g_strdelimit(said, "+", '-'));
        assert_string_equal(for_url, expected);

        g_autofree char *edited = g_base64_encode((const guchar *)"ab[secret]**" + i, 10);
        g_autoptr(yyjson_doc) written = json_new("[%s]", edited);
        assert_true(secrets_has_mask(yyjson_doc_get_root(written)));
        assert_false(secrets_has_mask(yyjson_doc_get_root(result)));
    }
    secrets_unref(secrets);
}

static void test_condensing_never_adds_and_keeps_what_is_new(void **state)
{
    static const char *const pieces[] = {"the ", "The ", "a ", "'",   "\"",      "`",
                                         " (",   ")",    ". ", ":",   " - ",     "é",
                                         " ",    "1",    "B",  " id", " zebra ", "e.g. "};
    g_autoptr(yyjson_doc) one = json_new("1");
    struct description_context context = {.name = "id", .fallback = yyjson_doc_get_root(one)};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(GString) prose = g_string_new(NULL);
        for (int i = round % 16; i > 0; i--)
            g_string_append(prose, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        size_t length = prose->len;
        guint news = g_string_replace(prose, "zebra", "zebra", 0);
        description_trim(prose, &context);
        assert_true(prose->len <= length && g_utf8_validate(prose->str, prose->len, NULL));
        assert_int_equal(g_string_replace(prose, "zebra", "zebra", 0), news);
    }
}

static void test_guesses(void **state)
{
    static const struct {
        const char *name, *description, *parameter;
        enum guess guess;
    } cases[] = {
        {"list_issues", NULL, "state", GUESS_READ},
        {"jiraGetIssue", NULL, "country_code", GUESS_READ},
        {"get-commit", NULL, "sha", GUESS_READ},
        {"search_nodes", "Search the graph", "query", GUESS_READ},
        {"weather", "Returns the forecast.", "city", GUESS_READ},
        {"weather", NULL, "city", GUESS_NONE},
        {"update_status", NULL, "id", GUESS_NONE},
        {"commit_status", NULL, "id", GUESS_NONE},
        {"get_or_create_user", NULL, "id", GUESS_NONE},
        {"get_and_set", NULL, "id", GUESS_NONE},
        {"get_message", "Fetches and deletes the oldest", "id", GUESS_NONE},
        {"target", NULL, "id", GUESS_NONE},
        {"read_query", NULL, "query", GUESS_OPEN_ENDED},
        {"search", "Search a table of the database", "query", GUESS_OPEN_ENDED},
        {"get_rows", NULL, "rawSql", GUESS_OPEN_ENDED},
        {"get_rows", "Gets what some SQL selects", "text", GUESS_OPEN_ENDED},
        {"get_output", NULL, "cmd", GUESS_OPEN_ENDED},
        {"get_result", NULL, "code", GUESS_OPEN_ENDED},
        {"fetch", NULL, "targetURL", GUESS_OPEN_ENDED},
        {"text_diff", "Compares two files", "outputDir", GUESS_NONE},
        {"text_diff", "Compares two files", "outputFormat", GUESS_READ},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(yyjson_doc) tool = json_new(
            "{name: %s, description: %s, inputSchema: {properties: {a: {properties: {%s: {}}}}}}",
            cases[i].name, cases[i].description, cases[i].parameter);
        const char *takes = NULL;
        if (classify_guess(yyjson_doc_get_root(tool), &takes) != cases[i].guess)
            assert_string_equal(cases[i].name, "a tool that is guessed rightly");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_could_disguise_text_is_escaped),
        cmocka_unit_test(test_what_is_shown_means_exactly_what_is_sent),
        cmocka_unit_test(test_credentials_are_told_from_settings),
        cmocka_unit_test(test_masking_reaches_any_depth_and_keeps_the_rest),
        cmocka_unit_test(test_masked_base64_still_decodes_and_cannot_be_written_back),
        cmocka_unit_test(test_condensing_never_adds_and_keeps_what_is_new),
        cmocka_unit_test(test_guesses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
