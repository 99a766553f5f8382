/* SPDX-License-Identifier: GPL-2.0 */
/* The socket that programs find the daemon by. Failures here end the process with a message. */
#ifndef DAEMON_ADDRESS_H
#define DAEMON_ADDRESS_H

#include <stdbool.h>

int address_listen(const char *path, bool owns_folder);

#endif /* DAEMON_ADDRESS_H */
