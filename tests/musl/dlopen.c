// SPDX-License-Identifier: MIT
/* A program that already has a thread loads the library, and uses it there and in a child. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <shmgc.h>

#define CALL(function, ...) (((__typeof__(&function))dlsym(library, #function))(__VA_ARGS__))

static pthread_barrier_t loaded;
static shmgc_heap *heap;
static void *library;

/* Registering uses all of the library's thread-local storage. */
static bool works(void)
{
	return CALL(shmgc_thread_lookup_, heap) && !CALL(shmgc_collect, heap);
}

static void *use_when_loaded(void *unused __attribute__((unused)))
{
	pthread_barrier_wait(&loaded);
	return works() ? heap : NULL;
}

static bool report(int number, bool ok, const char *name)
{
	dprintf(STDOUT_FILENO, "%s %d %s\n", ok ? "ok" : "not ok", number, name);
	return ok;
}

int main(void)
{
	pthread_t thread;
	void *result;
	int status;
	bool ok;

	dprintf(STDOUT_FILENO, "1..2\n");
	if (pthread_barrier_init(&loaded, NULL, 2) ||
	    pthread_create(&thread, NULL, use_when_loaded, NULL))
		errx(1, "cannot start a thread");
	library = dlopen("libshmgc.so.1", RTLD_NOW);
	if (!library)
		errx(1, "%s", dlerror());
	heap = CALL(shmgc_open, NULL, SHMGC_CREATE, NULL);
	pthread_barrier_wait(&loaded);
	pthread_join(thread, &result);
	ok = report(1, result, "an older thread uses the library");
	if (!fork())
		_exit(!works());
	return !(report(2, wait(&status) > 0 && !status, "so does a child") && ok);
}
