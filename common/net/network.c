/* network.c: opens and accepts links. */
#include <arpa/inet.h>
#include <errno.h>
#include <event2/listener.h>
#include <netinet/tcp.h>

#include "common/base/log.h"
#include "common/net/link_state.h"
#include "common/net/socket.h"

static struct sockaddr_in loopback(uint16_t port) {
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void socket_skip_pacing(int socket) { setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno")); }

Network *network_new(Loop *loop, const char *secret, uint32_t node, LinkHandlers handlers) {
    Network *network = g_new(Network, 1);
    *network = (Network){.base = loop_base(loop),
                         .secret = secret,
                         .node = node,
                         .handlers = handlers,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .links = g_hash_table_new(NULL, NULL)};
    return network;
}

static void on_accept(struct evconnlistener *listener UNUSED, evutil_socket_t socket, struct sockaddr *address UNUSED,
                      int size UNUSED, void *network) {
    link_unref(link_new(network, socket, true));
}

bool network_listen(Network *network, uint16_t *port, Error *error) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    network->listener =
        evconnlistener_new_bind(network->base, on_accept, network, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
                                SOMAXCONN, (struct sockaddr *)&address, (int)size);
    if (!network->listener ||
        getsockname(evconnlistener_get_fd(network->listener), (struct sockaddr *)&address, &size) != 0)
        return error_set(error, ERR_SETUP, "Cannot listen for other nodes: %s.", g_strerror(errno));
    socket_skip_pacing(evconnlistener_get_fd(network->listener));
    *port = ntohs(address.sin_port);
    return true;
}

Link *network_connect(Network *network, uint16_t port) {
    struct sockaddr_in address = loopback(port);
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        log_line("Cannot make a socket: %s.", g_strerror(errno));
    socket_skip_pacing(descriptor);
    bool begun = connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0 || errno == EINPROGRESS;
    Link *link = link_new(network, descriptor, false);
    if (!begun)
        link_close(link);
    return link;
}

void network_free(Network *network) {
    if (network->listener)
        evconnlistener_free(network->listener);
    GList *links = g_hash_table_get_keys(network->links);
    g_list_free_full(links, (GDestroyNotify)link_tear_down);
    g_hash_table_destroy(network->links);
    g_free(network);
}
