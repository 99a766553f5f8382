/* SPDX-License-Identifier: GPL-2.0 */
/* Ending a client whose process is alive. */
#ifndef DAEMON_EVICTION_H
#define DAEMON_EVICTION_H

#include "core/client.h"

bool eviction_would_kill(struct shmgc_client *client);
void eviction_take_away(struct shmgc_view *view);

#endif /* DAEMON_EVICTION_H */
