/* console.c: see console.h. */
#include "control-node/console/console.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netinet/tcp.h>

#include "common/base/daemon.h"
#include "common/net/loop.h"
#include "control-node/console/assets.h"
#include "control-node/console/health.h"
#include "control-node/console/visits.h"

enum { MOST_HEADER_BYTES = 32 << 10, MOST_BODY_BYTES = 4 << 20, SILENT_SECONDS = 30, EXPIRE_EVERY_MS = 60000 };

struct Console {
    const Warehouse *warehouse;
    Loop *loop;
    struct evhttp *http;
    Visits *visits;
};

static void serve_get(Console *console, Request *request, const char *path) {
    Text content;
    const char *type;
    if (strcmp(path, "/health") == 0)
        health_serve(console->warehouse, request);
    else if (strcmp(path, "/metrics") == 0)
        metrics_serve(console->warehouse, request);
    else if (asset_find(path, &content, &type))
        http_reply(request, HTTP_OK, type, content);
    else
        http_refuse(request, HTTP_NOTFOUND, "There is no such page.");
}

static void serve_post(Console *console, Request *request, const char *path) {
    static const struct {
        const char *path;
        VisitsRoute *serve;
    } routes[] = {{"/api/login", visits_log_in},
                  {"/api/logout", visits_log_out},
                  {"/api/sql", visits_run},
                  {"/api/cancel", visits_cancel}};
    json_auto_t *body = http_json_body(request);
    for (size_t i = 0; body && i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            routes[i].serve(console->visits, request, body);
            return;
        }
    }
    http_refuse(request, body ? HTTP_NOTFOUND : HTTP_BADREQUEST,
                body ? "There is no such call." : "The body must be a JSON object, sent as application/json.");
}

static void on_request(Request *request, void *console) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    if (!path || !http_is_our_own(request))
        http_refuse(request, HTTP_FORBIDDEN, "The console answers only its own pages, at 127.0.0.1 or localhost.");
    else if (evhttp_request_get_command(request) == EVHTTP_REQ_POST)
        serve_post(console, request, path);
    else
        serve_get(console, request, path);
}

static void on_tick(void *console) { visits_expire(((Console *)console)->visits); }

static uint16_t listen_on(struct evhttp *http, uint16_t port) {
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, "127.0.0.1", port);
    if (!bound || getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address, &size) != 0)
        return 0;
    setsockopt(evhttp_bound_socket_get_fd(bound), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return ntohs(address.sin_port);
}

Console *console_start(const Warehouse *warehouse, Error *error) {
    Console *console = g_new(Console, 1);
    Loop *loop = loop_new("console");
    *console = (Console){warehouse, loop, evhttp_new(loop_base(loop)), visits_new(warehouse, loop_base(loop))};
    evhttp_set_allowed_methods(console->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_max_headers_size(console->http, MOST_HEADER_BYTES);
    evhttp_set_max_body_size(console->http, MOST_BODY_BYTES);
    evhttp_set_timeout(console->http, SILENT_SECONDS);
    evhttp_set_gencb(console->http, on_request, console);
    loop_every(loop, EXPIRE_EVERY_MS, on_tick, console);
    uint16_t port = listen_on(console->http, console_port_read(warehouse->settings));
    port = port ? port : listen_on(console->http, 0);
    bool listens = port ? console_port_write(warehouse->settings, port, error)
                        : error_set(error, ERR_SETUP, "The console cannot listen: %s.", g_strerror(errno));
    loop_start(loop);
    if (listens)
        return console;
    console_stop(console);
    return NULL;
}

void console_stop(Console *console) {
    loop_halt(console->loop);
    visits_free(console->visits);
    evhttp_free(console->http);
    loop_free(console->loop);
    g_free(console);
}
