/* SPDX-License-Identifier: GPL-2.0 */
/* Connections. Each has a thread, so that the module's code can block as it does in the kernel. */
#ifndef DAEMON_CONNECTION_H
#define DAEMON_CONNECTION_H

int server_init(void);
void connection_start(int socket);
void connection_refuse(int socket, int err);

#endif /* DAEMON_CONNECTION_H */
