// SPDX-License-Identifier: MIT
/* Checks that the daemon's mutex, like the kernel's, does not starve a waiter. Prints TAP. */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include <linux/mutex.h>

#define TRIES 1000

static DEFINE_MUTEX(lock);
static sem_t delayed, resumed;

/* Stands for a waiter that has been woken, and has no CPU yet. */
static void delay(int number)
{
	sem_post(&delayed);
	sem_wait(&resumed);
}

static void *wait_for_lock(void *unused)
{
	mutex_lock(&lock);
	mutex_unlock(&lock);
	return NULL;
}

/* Does as a collector does between its steps. Returns how often it got the lock. */
static int take_repeatedly(void)
{
	int taken = 0;

	for (; taken < TRIES && mutex_trylock(&lock); taken++)
		mutex_unlock(&lock);
	return taken;
}

int main(void)
{
	int overtakes, afterwards;
	pthread_t waiter;

	sem_init(&delayed, 0, 0);
	sem_init(&resumed, 0, 0);
	signal(SIGUSR1, delay);

	mutex_lock(&lock);
	if (pthread_create(&waiter, NULL, wait_for_lock, NULL))
		return 1;
	while (!atomic_read(&lock.waiters))
		sched_yield();
	pthread_kill(waiter, SIGUSR1);
	sem_wait(&delayed);
	mutex_unlock(&lock);
	overtakes = take_repeatedly();

	sem_post(&resumed);
	pthread_join(waiter, NULL);
	afterwards = take_repeatedly();

	printf("1..2\n");
	printf("%sok 1 a waiter is overtaken only a few times: %d\n",
	       overtakes <= MUTEX_OVERTAKES_MAX ? "" : "not ", overtakes);
	printf("%sok 2 after its turn the lock can always be had\n",
	       afterwards == TRIES ? "" : "not ");
	return 0;
}
