// SPDX-License-Identifier: MIT
// The workloads of programs/ for HotSpot, with the same arguments and the same figures.
//
// usage: java Bench trees DEPTH | pause NODES | compact NODES | young MIB
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

public final class Bench {
    static final class Node {
        final Node left, right;

        Node(Node left, Node right) {
            this.left = left;
            this.right = right;
        }
    }

    static final class Entry {
        long key, a, b, c, d, e;
    }

    // As programs/probe.h.
    static final class Probe extends Thread {
        static final long PERIOD = 1_000_000, STEPS = 64;
        volatile boolean stop;
        long stall, slowestStep, stepAt = System.nanoTime();

        @Override
        public void run() {
            for (long before = System.nanoTime(), after; !stop; before = after) {
                LockSupport.parkNanos(PERIOD);
                after = System.nanoTime();
                stall = Math.max(stall, after - before - PERIOD);
            }
        }

        void step(long step) {
            if (step % STEPS != 0)
                return;
            long now = System.nanoTime();
            slowestStep = Math.max(slowestStep, now - stepAt);
            stepAt = now;
        }

        void report() throws InterruptedException {
            stop = true;
            join();
            figure("stall_ms", stall / 1e6);
            figure("slowest_step_ms", slowestStep / 1e6);
        }
    }

    static Node kept;
    // Storing a dead node here keeps the compiler from leaving it out.
    static Node dead;

    static void figure(String name, double value) {
        System.out.println("figure " + name + " " + value);
    }

    static int treeNodes(int depth) {
        return (2 << depth) - 1;
    }

    static Node build(int nodes) {
        if (nodes == 1)
            return new Node(null, null);
        int left = nodes / 2 | 1;
        return new Node(build(left), build(nodes - 1 - left));
    }

    static Node buildSparse(int nodes) {
        int left = nodes / 2 | 1;
        Node leftTree = nodes == 1 ? null : buildSparse(left);
        Node rightTree = nodes == 1 ? null : buildSparse(nodes - 1 - left);
        Node node = new Node(leftTree, rightTree);
        dead = new Node(null, null);
        return node;
    }

    static long count(Node tree) {
        return tree.left == null ? 1 : 1 + count(tree.left) + count(tree.right);
    }

    static long churn(int depth) {
        long count = 0;
        for (int d = 4; d <= 16; d += 4)
            for (long trees = 1L << (depth + 4) >> d; trees > 0; trees--)
                count += count(build(treeNodes(d)));
        return count;
    }

    static long trees(int depth) {
        churn(depth - 2);
        long start = System.nanoTime();
        kept = build(treeNodes(depth));
        long count = churn(depth) + count(kept);
        figure("ns_per_node", (double) (System.nanoTime() - start) / count);
        return count;
    }

    static double timeCycle() {
        long start = System.nanoTime();
        System.gc();
        return (System.nanoTime() - start) / 1e6;
    }

    static long pause(int nodes) {
        kept = build(nodes);
        timeCycle();
        figure("ms", (timeCycle() + timeCycle()) / 2);
        return count(kept);
    }

    static long compact(int nodes) {
        kept = buildSparse(nodes);
        for (var collector : ManagementFactory.getGarbageCollectorMXBeans())
            if (collector.getCollectionCount() > 0)
                throw new IllegalStateException("a cycle came early; raise -Xmn");
        figure("ms", timeCycle());
        return count(kept);
    }

    static void replace(Entry[] table, int key) {
        Entry entry = new Entry();
        entry.key = key;
        table[key] = entry;
    }

    // The pauses are in the log, between the two markers.
    static long young(int mib) throws InterruptedException {
        Entry[] table = new Entry[(int) (((long) mib << 20) / 72)];
        long steps = table.length * 2L, count = 0, random = 1;
        for (int key = 0; key < table.length; key++)
            replace(table, key);
        System.gc();

        System.out.println("measuring");
        Probe probe = new Probe();
        probe.start();
        long start = System.nanoTime();
        for (long i = 0; i < steps; i++) {
            count += count(build(treeNodes(4)));
            random = random * 6364136223846793005L + 1442695040888963407L;
            replace(table, (int) ((random >>> 24) % table.length));
            probe.step(i);
        }
        figure("ns_per_step", (double) (System.nanoTime() - start) / steps);
        probe.report();
        System.out.println("measured");

        for (int key = 0; key < table.length; key++)
            count += table[key].key == key ? 1 : 0;
        return count;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        int size = Integer.parseInt(arguments[1]);
        figure("checksum", switch (arguments[0]) {
            case "trees" -> trees(size);
            case "pause" -> pause(size);
            case "compact" -> compact(size);
            case "young" -> young(size);
            default -> throw new IllegalArgumentException("no such workload: " + arguments[0]);
        });
        for (String line : Files.readAllLines(Path.of("/proc/self/status")))
            if (line.startsWith("VmHWM:"))
                figure("peak_mib", Long.parseLong(line.replaceAll("\\D", "")) / 1024.0);
    }
}
