/* SPDX-License-Identifier: MIT */
/* A client that uses the kernel's ABI without the library. */
#ifndef RAW_H
#define RAW_H

#include <sys/ioctl.h>

#include "test.h"

/* Makes an ioctl whose argument is a struct @type with the fields that follow. */
#define CALL(fd, name, type, ...) ioctl(fd, SHMGC_IOC_##name, &(struct type){ __VA_ARGS__ })

struct raw_client {
	int fd;
	struct shmgc_client_layout layout;
	struct shmgc_slot *slot;
};

/* Attaches with SHMGC_ATTACH_* @flags, makes both mappings and takes a slot. */
void raw_attach(struct raw_client *client, int heap_fd, uint32_t flags);
/* Maps the control or the data pages, and returns 0 or -1 with errno. */
int raw_map_control(struct raw_client *client);
int raw_map_data(struct raw_client *client, int protection);
void raw_detach(struct raw_client *client);

#endif /* RAW_H */
