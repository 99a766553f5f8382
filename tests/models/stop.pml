/* SPDX-License-Identifier: MIT */
/*
 * Stopping, revoking and thawing: safepoint.c, section.c and revoke.c in kmod/gc/mutator/,
 * kmod/host/view.c and <shmgc/section.h>, with sequentially consistent memory and an atomic
 * observe().
 *
 * A thread can lose its CPU between any two of its steps, for any time. The coordinator
 * makes ATTEMPTS attempts. It may give each up at any time, and may run around any section that
 * has a horizon, which covers every choice of grace periods. STALLED is PARKED here. Regions
 * are reduced to their times of birth: a cycle moves all that are younger than its horizon.
 *
 * No thread may touch an object during a pause, or through a pointer that a cycle has made
 * stale, or stay revoked. Each WITHOUT_ macro takes away one step.
 */
#ifndef THREADS
#define THREADS 1
#endif
#ifndef SECTIONS
#define SECTIONS 2
#endif
#ifndef ATTEMPTS
#define ATTEMPTS 4
#endif

mtype = { IDLE, STOPPING, REVOKING, COLLECTING }; /* enum shmgc_safepoint_state */
mtype = { CLOSED, ACTIVE, PARKED }; /* enum shmgc_section_state */

mtype safepoint = IDLE;
byte newest_region = 1;

/* Each thread is a client of its own. Its slot, its mappings and its task: */
bit inside[THREADS], poll[THREADS];
byte sequence[THREADS];
bit mapped[THREADS] = 1, revoked[THREADS];
bit on_cpu[THREADS];
bit has_switched[THREADS]; /* since the count of its switches was recorded */

/* struct shmgc_section; @seen is its sequence number */
mtype section[THREADS] = CLOSED;
byte seen[THREADS], horizon[THREADS];

/* The youngest region that the thread points into, and whether a cycle has moved that. */
byte holds[THREADS];
bit stale[THREADS];

hidden byte i, newest_horizon;

/* Any access to a mapping faults if need be, and the fault waits while it is revoked. */
#ifdef WITHOUT_HOLDING_FAULTS
#define CAN_ACCESS on_cpu[me]
#else
#define CAN_ACCESS (on_cpu[me] && (mapped[me] || !revoked[me]))
#endif
#define ACCESS(step) d_step { CAN_ACCESS -> mapped[me] = 1; step }

/* shmgc_section_look() */
inline look_at(thread) {
	if
	:: !inside[thread] || seen[thread] != sequence[thread] ->
		section[thread] = (inside[thread] -> ACTIVE : CLOSED);
		seen[thread] = (inside[thread] -> sequence[thread] : 0);
		horizon[thread] = 0
	:: else
	fi
}

inline use_heap() {
	assert(safepoint != COLLECTING && !stale[me]);
	holds[me] = newest_region
}

active [THREADS] proctype thread() {
	byte me = _pid, sections;
	bit polled;

	do
	:: sections < SECTIONS ->
		ACCESS(inside[me] = 1; sequence[me]++);
#ifndef WITHOUT_POLLING
		ACCESS(polled = poll[me]);
#endif
		if
		:: polled ->
			ACCESS(inside[me] = 0; polled = 0);
			/* SHMGC_IOC_SYNC; this uses up a section, so that the model ends. */
			d_step { on_cpu[me] && safepoint == IDLE -> look_at(me); poll[me] = 0 }
		:: else ->
			ACCESS(use_heap());
			ACCESS(use_heap());
			ACCESS(inside[me] = 0; holds[me] = 0; stale[me] = 0)
		fi;
		sections++
	:: else -> break
	od
}

/* A thread whose fault can never end stays off its CPU, so that Spin sees a deadlock. */
active [THREADS] proctype scheduler() {
	byte me = _pid - THREADS;

end:	do
	:: d_step { on_cpu[me] -> on_cpu[me] = 0; has_switched[me] = 1 }
	:: d_step { !on_cpu[me] && (mapped[me] || !revoked[me] || safepoint != IDLE) -> on_cpu[me] = 1 }
	od
}

#ifdef WITHOUT_ON_CPU
#define IS_RUNNING(thread) false
#else
#define IS_RUNNING(thread) on_cpu[thread]
#endif

#ifdef WITHOUT_COUNTING_SWITCHES
#define HAS_SWITCHED(thread) false
#else
#define HAS_SWITCHED(thread) has_switched[thread]
#endif

/* shmgc_section_observe(), in one step with the GC lock held. Sets @moved at a new horizon. */
inline observe(who) {
	if
	:: section[who] != CLOSED && IS_RUNNING(who) -> section[who] = ACTIVE
	:: section[who] != CLOSED && !IS_RUNNING(who) &&
	   (section[who] == ACTIVE || HAS_SWITCHED(who)) ->
		section[who] = PARKED;
		has_switched[who] = 0;
#ifdef WITHOUT_MOVING_THE_HORIZON
		horizon[who] = (horizon[who] -> horizon[who] : newest_region);
#else
		horizon[who] = newest_region;
#endif
		moved = 1
	:: else
	fi
}

/* The coordinator looks at one thread at a time, and the others run on meanwhile. */
#define for_each_thread for (t : 0 .. THREADS - 1)

/* shmgc_revoke_undo() */
inline restore_all() {
#ifndef WITHOUT_RESTORING
	for_each_thread { revoked[t] = 0 }
#else
	skip
#endif
}

/* step_stopping(); sets @obstacle if there is a holdout */
inline look_at_all() {
	for_each_thread {
		d_step { look_at(t) }
		d_step { observe(t); moved = 0; obstacle = obstacle || section[t] == ACTIVE }
	}
}

/* step_revoking(); sets @obstacle if it has to open the gate again */
inline revoke() {
	safepoint = REVOKING;
#ifndef WITHOUT_REVOKING
	for_each_thread {
		if
		:: section[t] != CLOSED ->
			revoked[t] = 1;
			mapped[t] = 0
		:: section[t] != CLOSED -> obstacle = 1 /* a fault holds the lock */
		:: else
		fi
	}
#endif
#ifndef WITHOUT_LOOKING_AGAIN
	for_each_thread {
		d_step { observe(t); obstacle = obstacle || section[t] == ACTIVE || moved; moved = 0 }
	}
#endif
	skip
}

inline collect() {
	d_step {
		safepoint = COLLECTING;
		newest_horizon = 0;
#ifndef WITHOUT_FREEZING
		for (i : 0 .. THREADS - 1) {
			newest_horizon = (horizon[i] > newest_horizon -> horizon[i] : newest_horizon)
		}
#endif
		for (i : 0 .. THREADS - 1) {
			stale[i] = stale[i] || holds[i] > newest_horizon
		}
		skip
	}
	safepoint = REVOKING /* the threads can run before their faults are let go */
}

active proctype coordinator() {
	byte attempts, t;
	bit obstacle, moved, grown;

	do
	:: attempts < ATTEMPTS ->
		d_step { attempts++; grown = 0; safepoint = STOPPING }
		for_each_thread { poll[t] = 1 }
		do
		/* Between two steps the GC lock is free, and others may start a region. */
		:: d_step { !grown -> grown = 1; newest_region++ }
		:: obstacle = 0;
			look_at_all();
			if
			:: !obstacle -> revoke()
			:: skip -> obstacle = 1 /* it prefers to wait */
			fi;
			if
			:: !obstacle ->
				collect();
				restore_all();
				break
			:: else ->
				restore_all();
				safepoint = STOPPING
			fi;
			if
			:: break /* give_up() */
			:: skip
			fi
		od;
		/* end_attempt(). A straggler's poll stays set, so that it reports back. */
		safepoint = IDLE;
		for_each_thread { poll[t] = section[t] != CLOSED }
	:: else -> break
	od
}
