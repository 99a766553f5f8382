// SPDX-License-Identifier: MIT
/* RapidJSON prints doubles too, but its Grisu2 does not always find the fewest digits. */
#include <dragonbox/dragonbox.h>

#include "json/shortest.h"

decimal shmgc__shortest(double number)
{
	if (number == 0)
		return { 0, 0 };

	auto result = jkj::dragonbox::to_decimal(number);

	return { result.significand, result.exponent };
}
