/* socket.h: options that the links and the TDS server share. */
#pragma once

/* For a loopback socket that is not yet connected, or that listens. Where the system's default is BBR, its pacing
 * halves the speed of a burst. */
void socket_skip_pacing(int socket);
