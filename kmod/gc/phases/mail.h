/* SPDX-License-Identifier: GPL-2.0 */
/* Sending messages between the workers of a cycle. */
#ifndef _SHMGC_GC_MAIL_H
#define _SHMGC_GC_MAIL_H

#include "gc/util/base.h"

struct shmgc_cycle;
struct shmgc_worker;

/* A message other than marked or move, waiting in its sender's outbox for room in a ring. */
struct shmgc_outgoing {
	u8 id;
	u8 to;
	u64 words[3];
};

/*
 * The most that can wait at once, among @workers. Worker 0 may have a broadcast, a query
 * and an answer for each. A worker's task runs only while its outbox is empty.
 */
static inline unsigned int shmgc_outbox_size(unsigned int workers)
{
	return roundup_pow_of_two(3 * workers + 4);
}

bool shmgc_mail_send(struct shmgc_worker *worker, u8 id, unsigned int to, const u64 *words,
		     unsigned int count);
void shmgc_mail_post(struct shmgc_worker *worker, u8 id, unsigned int to, u64 a, u64 b, u64 c);
void shmgc_mail_broadcast(struct shmgc_cycle *cycle, u8 id, u64 word);
bool shmgc_mail_drain(struct shmgc_worker *worker);

#endif /* _SHMGC_GC_MAIL_H */
