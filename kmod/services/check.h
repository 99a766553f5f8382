/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's half of the checking mode.
 *
 * A checking client has its objects unmapped at each leave. So its faults show
 * which pages a section touches, and which are touched outside one. The library
 * decides what is a misuse; a client that lies here misleads only checking
 * clients, and only if it may write anyway.
 */
#ifndef _SHMGC_CHECK_H
#define _SHMGC_CHECK_H

#include "core/client.h"

extern struct shmgc_service shmgc_check_service;

int shmgc_check_access(struct shmgc_client *client, u64 address);
int shmgc_check_unwatch(struct shmgc_client *client);
int shmgc_ioctl_check(struct shmgc_client *client, void *data);

#endif /* _SHMGC_CHECK_H */
