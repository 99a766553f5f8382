// SPDX-License-Identifier: MIT
// Boost.Interprocess with plain pointers, which are faster than its offset pointers.
#include <string>
#include <unistd.h>

#include <boost/interprocess/managed_shared_memory.hpp>

namespace ipc = boost::interprocess;

static ipc::fixed_managed_shared_memory segment;

extern "C" void heap_open(size_t limit)
{
	std::string name = "shmgc-bench-" + std::to_string(getpid());

	segment = ipc::fixed_managed_shared_memory(ipc::create_only, name.c_str(), limit);
	ipc::shared_memory_object::remove(name.c_str());
}

extern "C" void *segment_allocate(size_t size)
{
	return segment.allocate(size, std::nothrow);
}

extern "C" void segment_release(void *memory)
{
	segment.deallocate(memory);
}
