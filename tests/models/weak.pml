/* SPDX-License-Identifier: MIT */
/*
 * Reading a weak reference while a trace closes, clears and sweeps: userlib/src/runtime/weak.c
 * and kmod/gc/trace/trace.c, with sequentially consistent memory.
 *
 * Nothing else leads to the target. The reader can be stopped at each instruction, and a trace that
 * closes meanwhile spares the target. Once the target has been freed, another object can get its
 * address without a cycle.
 *
 * The reader must never get a target that has been found dead. Each WITHOUT_ macro takes away
 * one step.
 */
mtype = { ALIVE, DEAD, FREE, REUSED };

mtype target = ALIVE;
bit slot = 1, is_stale, inside;

active proctype reader() {
	bit stale, ref;

	do
	:: inside = 1;
#ifdef WITHOUT_READING_THE_FLAG_FIRST
	   ref = slot;
	   stale = is_stale;
#else
	   stale = is_stale;
	   ref = slot;
#endif
#ifndef WITHOUT_ASKING
	   if
	   :: ref && stale ->
		ref = target == ALIVE || target == REUSED;
#ifndef WITHOUT_READING_AGAIN
		ref = ref && slot
#endif
	   :: else
	   fi;
#endif
	   assert(!ref || target == ALIVE);
	   d_step { inside = 0; stale = 0; ref = 0 }
	od
}

active proctype collector() {
	do
#ifndef WITHOUT_SPARING
	:: d_step { inside -> is_stale = 1 }
	   is_stale = 0
	:: d_step { !inside -> target = DEAD; is_stale = 1 }
#else
	:: d_step { target = DEAD; is_stale = 1 }
#endif
	   break
	od;
#ifdef WITHOUT_CLEARING_FIRST
	target = FREE;
	target = REUSED;
#endif
	slot = 0;
	is_stale = 0;
	target = FREE;
	target = REUSED
}
