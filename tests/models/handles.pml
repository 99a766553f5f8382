/* SPDX-License-Identifier: MIT */
/*
 * Handles during a trace: kmod/gc/mutator/handles.c and walk.c.
 *
 * One old object starts in a root. A writer moves it between that, a variable and its handle, and
 * can be stopped anywhere. It forks once. A hostile reader writes its own handle and dirty byte as
 * it likes. Growing a table empties the kernel's copy of it.
 *
 * The object must not be freed while the writer or its child has it, and a cycle must never take
 * a freed object from a handle. Each WITHOUT_ macro takes away one step.
 */
#define PARENT 0
#define CHILD 1
#define READER 2
#define CLIENTS 3

mtype = { MARKING, SWEEPING, FREED };

mtype state = MARKING;
bit root = 1, pointer, inside, forked, traced, walked_root;
bit entry[CLIENTS], copy[CLIENTS], dirty[CLIENTS], walked[CLIENTS];

hidden byte i;

#define SHADE(holds) traced = traced || holds && state == MARKING
#ifdef WITHOUT_CHECKING_TRACE_BITS
#define EXISTS (state != FREED)
#else
#define EXISTS (state == MARKING || traced)
#endif
#ifdef WITHOUT_KEEPING_CHUNKS
#define STRAGGLES(client) false
#else
#define STRAGGLES(client) (client == PARENT && inside)
#endif

active proctype writer() {
	do
	:: d_step { inside = !inside; pointer = 0 }
	:: d_step { inside -> pointer = root || entry[PARENT] }
	:: d_step { inside -> root = 0 }
	:: d_step { inside -> dirty[PARENT] = 1 }
	   entry[PARENT] = pointer
	:: entry[PARENT] = 0
	:: d_step {
		!forked ->
		forked = 1;
		entry[CHILD] = entry[PARENT];
#ifndef WITHOUT_NOTING_FORKS
		SHADE(entry[CHILD])
#endif
	   }
	od
}

active proctype reader() {
	do
	:: entry[READER] = !entry[READER]
	:: dirty[READER] = !dirty[READER]
	:: copy[READER] = 0
	od
}

active proctype tracer() {
	byte client;

	do
	:: d_step { !walked_root -> walked_root = 1; SHADE(root) }
	:: atomic {
		select(client : 0 .. CLIENTS - 1);
		if
		:: !walked[client] ->
			walked[client] = 1;
			SHADE(entry[client]);
#ifndef WITHOUT_FORGETTING_COPIES
			copy[client] = copy[client] && entry[client]
#endif
		:: else
		fi;
		client = 0
	   }
	:: d_step {
		state == SWEEPING && !traced ->
		assert(!root && !pointer && !entry[PARENT] && !entry[CHILD]);
		state = FREED
	   }
	od
}

inline snapshot() {
	if
	:: i == READER && entry[i] && !copy[i] && !EXISTS -> entry[i] = 0
	:: else
	fi;
	copy[i] = entry[i];
	dirty[i] = STRAGGLES(i);
	assert(!copy[i] || state != FREED);
#ifndef WITHOUT_REPORTING_CHUNKS
	SHADE(copy[i])
#endif
}

/* An earlier cycle may have copied the reader's handle. */
active proctype coordinator() {
	if
	:: d_step { !walked[READER] -> copy[READER] = 1 }
	:: skip
	fi;
	do
	:: d_step {
		for (i : 0 .. CLIENTS - 1) {
			if
			:: dirty[i] -> snapshot()
			:: else
			fi
		}
		if
		:: state == MARKING && walked_root && walked[0] && walked[1] && walked[2] && !inside ->
			state = SWEEPING
		:: else
		fi
	   }
	od
}
