# SPDX-License-Identifier: MIT
"""What new interpreters run. It imports little, since that is slow in a guest."""
import shmgc


def answer(heap, data, counts, channel, results):
    counts.incr("seen")
    channel.send([data["rows"][0]["id"]])
    results.put((heap.put({"row": data["rows"][0], "large": data["large"]}),
                 shmgc.Heap(max_size="1M").put(["own"])))


def type_name(value):
    return type(value).__name__


def unlinked_channel(heap):
    channel = heap.channel("unlinked")
    channel.unlink()
    return channel
