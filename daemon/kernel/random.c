// SPDX-License-Identifier: GPL-2.0
/* Random bytes and keyed hashes. */
#include <sys/random.h>
#include <unistd.h>

#include <linux/bitops.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/siphash.h>

/* A request for up to 256 bytes is never cut short. */
void get_random_bytes(void *bytes, size_t size)
{
	WARN_ON_ONCE(TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) != size);
}

void host_random_once(void *bytes, size_t size, bool *done)
{
	static DEFINE_MUTEX(lock);

	mutex_lock(&lock);
	if (!*done)
		get_random_bytes(bytes, size);
	*done = true;
	mutex_unlock(&lock);
}

/*
 * This is not cryptographic. The module hashes tickets so that other users cannot
 * time its searches, and the daemon has one user.
 */
u64 siphash(const void *data, size_t size, const siphash_key_t *key)
{
	u64 hash = key->words[0];

	for (const u8 *byte = data; size--; byte++)
		hash = host_scramble(hash ^ *byte);
	return host_scramble(hash ^ key->words[1]);
}
