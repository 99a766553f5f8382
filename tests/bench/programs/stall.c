// SPDX-License-Identifier: MIT
/*
 * The machine's own stall: the probe beside a thread that only reads the clock.
 *
 * usage: stall SECONDS
 */
#include "probe.h"

static void visit_nothing(void)
{
}

int main(int argc, char **argv)
{
	double end = now_ns() + argument(argc, argv, 1, 10) * 1e9;
	struct probe *probe = probe_start(visit_nothing);

	for (long step = 0; now_ns() < end; step++)
		probe_step(probe, step);
	probe_report(probe);
	figure("checksum", 0);
	return 0;
}
