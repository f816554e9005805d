/* http.c: see http.h. */
#include "control-node/console/http.h"

#include <event2/buffer.h>
#include <glib.h>

static const char *header(Request *request, const char *name) {
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

bool http_is_our_own(Request *request) {
    const char *host = header(request, "Host"), *origin = header(request, "Origin");
    /* Any port will do, since a tunnel may have changed it. */
    if (!host || !g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:\\d+)?$", host, G_REGEX_CASELESS, 0))
        return false;
    return !origin || (g_str_has_prefix(origin, "http://") && strcmp(origin + strlen("http://"), host) == 0);
}

json_t *http_json_body(Request *request) {
    const char *type = header(request, "Content-Type");
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    /* Another site's form cannot send this type. */
    if (!type || !g_str_has_prefix(type, "application/json") || !evbuffer_get_length(input))
        return NULL;
    json_auto_t *body = json_loadb((const char *)evbuffer_pullup(input, -1), evbuffer_get_length(input), 0, NULL);
    return json_is_object(body) ? json_incref(body) : NULL;
}

const char *http_bearer_token(Request *request) {
    const char *value = header(request, "Authorization");
    return value && g_str_has_prefix(value, "Bearer ") ? value + strlen("Bearer ") : "";
}

static void send_reply(Request *request, int status, const char *content_type) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Content-Security-Policy",
                      "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_reply(Request *request, int status, const char *content_type, Text body) {
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data, body.size);
    send_reply(request, status, content_type);
}

static int append(const char *bytes, size_t size, void *buffer) { return evbuffer_add(buffer, bytes, size); }

void http_reply_json(Request *request, int status, json_t *body) {
    json_dump_callback(body, append, evhttp_request_get_output_buffer(request), JSON_COMPACT);
    json_decref(body);
    send_reply(request, status, "application/json");
}

void http_refuse(Request *request, int status, const char *message) {
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    http_reply_json(request, status, json_pack("{ss}", "error", valid));
}
