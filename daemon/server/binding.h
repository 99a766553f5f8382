/* SPDX-License-Identifier: GPL-2.0 */
/* A client's two mappings. This does the work of the module's files/mapping.c. */
#ifndef DAEMON_BINDING_H
#define DAEMON_BINDING_H

#include "core/client.h"

struct shmgc_client *client_of(struct file *file);
int binding_map(struct file *file, u64 address, u64 size, bool writable);
int bindings_ended(void);
void bindings_end_unmapped(u64 (*count)(struct shmgc_client *client));

#endif /* DAEMON_BINDING_H */
