/* SPDX-License-Identifier: GPL-2.0 */
/* The sockets that stand for the module's open files in programs. */
#ifndef DAEMON_DESCRIPTOR_H
#define DAEMON_DESCRIPTOR_H

#include <linux/fs.h>

struct descriptor;

int descriptors_init(void);
struct descriptor *descriptor_create(int *programs_end);
void descriptor_install(struct descriptor *descriptor, struct file *file, int programs_end);
struct file *descriptor_get_file(int programs_end);
void descriptor_update(int programs_end);
void descriptors_announce(void);
void descriptors_release_closed(void);

#endif /* DAEMON_DESCRIPTOR_H */
