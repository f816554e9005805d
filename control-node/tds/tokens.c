/* tokens.c: see tokens.h. */
#include "control-node/tds/tokens.h"

#include <stdio.h>

#include "common/types/collation.h"
#include "control-node/tds/utf16.h"

#define SERVER_NAME "Sixty"
#define SERVER_VERSION "\x10\x00\x03\xE8" /* 16.0.1000 */

static void put_bytes(GString *out, Text bytes) { g_string_append_len(out, bytes.data, (gssize)bytes.size); }

static void put_text(GString *out, const char *text, size_t count_bytes, size_t most_units) {
    Text utf8 = text_of(text);
    g_autofree char *buffer = g_malloc(2 * utf8.size + 2);
    Text utf16 = utf16_prefix((Text){buffer, utf16_encode_into(buffer, utf8)}, 2 * most_units);
    put_number(out, utf16.size / 2, count_bytes);
    put_bytes(out, utf16);
}

void put_name(GString *out, const char *name) { put_text(out, name, 1, UINT8_MAX); }

const char *collation_on_wire(Collation collation, bool utf8) {
    static const char *const bytes[][2] = {
        [COLLATION_CI_AS] = {"\x09\x04\xD0\x00\x34", "\x09\x04\xD0\x24\x00"},
        [COLLATION_CS_AS] = {"\x09\x04\xC0\x00\x33", "\x09\x04\xC0\x24\x00"},
        [COLLATION_CI_AI] = {"\x09\x04\xF0\x00\x36", "\x09\x04\xF0\x24\x00"},
        [COLLATION_CS_AI] = {"\x09\x04\xE0\x00\x00", "\x09\x04\xE0\x24\x00"},
        [COLLATION_BINARY] = {"\x09\x04\x00\x22\x00", "\x09\x04\x00\x26\x00"},
    };
    return bytes[collation][utf8];
}

/* Opens a token that states its own length. Pass what it returns to `end_token`. */
static size_t begin_token(GString *out, TdsToken token) {
    put_number(out, token, 1);
    put_number(out, 0, 2);
    return out->len;
}

static void end_token(GString *out, size_t start) {
    uint16_t size = (uint16_t)(out->len - start);
    memcpy(out->str + start - sizeof size, &size, sizeof size);
}

void token_done(GString *out, Done done) {
    put_number(out, done.token | (uint64_t)done.status << 8 | (uint64_t)done.command << 24, 5);
    put_number(out, done.count, 8);
}

void token_message(GString *out, const Error *error, const char *procedure) {
    size_t start = begin_token(out, error->severity > 10 ? TOKEN_ERROR : TOKEN_INFO);
    put_number(out, (uint32_t)error->number, 4);
    put_number(out, error->state, 1);
    put_number(out, error->severity, 1);
    put_text(out, error->message, 2, sizeof error->message);
    put_name(out, SERVER_NAME);
    put_name(out, procedure ? procedure : "");
    put_number(out, error->line, 4);
    end_token(out, start);
}

void token_return_status(GString *out, int32_t status) {
    put_number(out, TOKEN_RETURN_STATUS, 1);
    put_number(out, (uint32_t)status, 4);
}

void token_name_changed(GString *out, EnvironmentChange change, const char *name) {
    size_t start = begin_token(out, TOKEN_ENVIRONMENT);
    put_number(out, change, 1);
    put_name(out, name);
    put_name(out, "");
    end_token(out, start);
}

void token_bytes_changed(GString *out, EnvironmentChange change, Text new_value, Text old_value) {
    size_t start = begin_token(out, TOKEN_ENVIRONMENT);
    put_number(out, change, 1);
    put_number(out, new_value.size, 1);
    put_bytes(out, new_value);
    put_number(out, old_value.size, 1);
    put_bytes(out, old_value);
    end_token(out, start);
}

void token_prelogin(GString *out, Encryption encryption) {
    const Text values[] = {
        [PRELOGIN_VERSION] = TEXT(SERVER_VERSION "\x00\x06"),
        [PRELOGIN_ENCRYPTION] = {(char[]){(char)encryption}, 1},
        [PRELOGIN_INSTANCE] = TEXT("\x00"),
        [PRELOGIN_THREAD] = TEXT(""),
        [PRELOGIN_MARS] = TEXT("\x00"),
    };
    size_t offset = 5 * COUNT_OF(values) + 1;
    for (size_t option = 0; option < COUNT_OF(values); offset += values[option++].size) {
        put_number(out, option, 1);
        put_number(out, GUINT16_TO_BE(offset), 2);
        put_number(out, GUINT16_TO_BE(values[option].size), 2);
    }
    put_number(out, LIST_END, 1);
    for (size_t option = 0; option < COUNT_OF(values); option++)
        put_bytes(out, values[option]);
}

static void token_login_ack(GString *out, uint32_t version) {
    enum { SPEAKS_TSQL = 1 };
    size_t start = begin_token(out, TOKEN_LOGIN_ACK);
    put_number(out, SPEAKS_TSQL, 1);
    put_number(out, GUINT32_TO_BE(version), 4);
    put_name(out, SERVER_NAME);
    put_bytes(out, TEXT(SERVER_VERSION));
    end_token(out, start);
}

static void token_utf8_ack(GString *out) {
    put_number(out, TOKEN_FEATURE_ACK, 1);
    put_number(out, FEATURE_UTF8, 1);
    put_number(out, 1, 4);
    put_number(out, true, 1);
    put_number(out, LIST_END, 1);
}

void token_welcome(GString *out, Dialect dialect, uint32_t version, const char *database, uint32_t packet_bytes) {
    token_name_changed(out, CHANGE_DATABASE, database);
    Text collation = {collation_on_wire(COLLATION_CI_AS, dialect.utf8), COLLATION_BYTES};
    token_bytes_changed(out, CHANGE_COLLATION, collation, TEXT(""));
    token_name_changed(out, CHANGE_LANGUAGE, "us_english");
    token_login_ack(out, version);
    char digits[16];
    snprintf(digits, sizeof digits, "%u", packet_bytes);
    token_name_changed(out, CHANGE_PACKET_SIZE, digits);
    if (dialect.utf8)
        token_utf8_ack(out);
}
