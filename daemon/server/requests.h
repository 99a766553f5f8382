/* SPDX-License-Identifier: GPL-2.0 */
/* What each kind of request does. */
#ifndef DAEMON_REQUESTS_H
#define DAEMON_REQUESTS_H

#include "server/caller.h"

long request_serve(struct call *call);

#endif /* DAEMON_REQUESTS_H */
