// SPDX-License-Identifier: MIT
// The workloads of programs/ for HotSpot, with the same arguments and the same figures.
//
// usage: java Bench trees DEPTH | pause NODES | compact NODES | shift MIB
//                   young MIB STEPS | rewire MIB STEPS | shuffle MIB STEPS
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

public final class Bench {
    static final class Node {
        final Node left, right;

        Node(Node left, Node right) {
            this.left = left;
            this.right = right;
        }
    }

    static class Entry {
        long key, a, b, c, d, e;
    }

    static final class LargeEntry extends Entry {
        long f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v;
    }

    static class Cell {
        Cell next;
        long key, a;
    }

    static class Cell48 extends Cell {
        long b, c;
    }

    static class Cell64 extends Cell48 {
        long d, e;
    }

    static class Cell80 extends Cell64 {
        long f, g;
    }

    static final class Cell96 extends Cell80 {
        long h, i;
    }

    static final class Random {
        long state = 1;

        int below(int limit) {
            state = state * 6364136223846793005L + 1442695040888963407L;
            return (int) ((state >>> 24) % limit);
        }
    }

    // As programs/probe.h.
    static final class Probe extends Thread {
        static final long PERIOD = 1_000_000, STEPS = 64;
        volatile boolean stop;
        long stall, slowestStep, startedAt = System.nanoTime(), stepAt = startedAt;

        // G1's pauses are in the log, between the two markers.
        static Probe begin() {
            System.out.println("measuring");
            Probe probe = new Probe();
            probe.start();
            return probe;
        }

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

        void report(long steps) throws InterruptedException {
            figure("ns_per_step", (double) (System.nanoTime() - startedAt) / steps);
            stop = true;
            join();
            System.out.println("measured");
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

    static void replace(Entry[] table, int key, Entry entry) {
        if (entry != null)
            entry.key = key;
        table[key] = entry;
    }

    static Entry[] fillTable(int mib) {
        Entry[] table = new Entry[(int) (((long) mib << 20) / 72)];
        for (int key = 0; key < table.length; key++)
            replace(table, key, new Entry());
        System.gc();
        return table;
    }

    static long countTable(Entry[] table) {
        long count = 0;
        for (int key = 0; key < table.length; key++)
            count += table[key] != null && table[key].key == key ? 1 : 0;
        return count;
    }

    static long young(int mib, long steps) throws InterruptedException {
        Entry[] table = fillTable(mib);
        Random random = new Random();
        long count = 0;

        Probe probe = Probe.begin();
        for (long i = 0; i < steps; i++) {
            count += count(build(treeNodes(4)));
            replace(table, random.below(table.length), new Entry());
            probe.step(i);
        }
        probe.report(steps);
        return count + countTable(table);
    }

    static Cell newCell(Random random, long key, Cell next) {
        Cell cell = switch (random.below(5)) {
            case 0 -> new Cell();
            case 1 -> new Cell48();
            case 2 -> new Cell64();
            case 3 -> new Cell80();
            default -> new Cell96();
        };
        cell.key = key;
        cell.next = next;
        return cell;
    }

    static long rewire(int mib, long steps) throws InterruptedException {
        Cell[] first = new Cell[(int) (((long) mib << 20) / (4 * 64 + 8))];
        Random random = new Random();
        long sum = 0;
        for (int key = 0; key < 4 * first.length; key++)
            first[key / 4] = newCell(random, key, first[key / 4]);
        System.gc();

        Probe probe = Probe.begin();
        for (long i = 0; i < steps; i++) {
            int one = random.below(first.length), other = random.below(first.length);
            Cell a = first[one], b = first[other];
            Cell second = newCell(random, a.next.key, a.next.next);
            a.next = b.next;
            b.next = second;
            first[one] = b;
            first[other] = a;
            probe.step(i);
        }
        probe.report(steps);

        for (Cell list : first)
            for (Cell cell = list; cell != null; cell = cell.next)
                sum += cell.key;
        return sum;
    }

    static long shuffle(int mib, long steps) throws InterruptedException {
        Entry[] table = fillTable(mib), recent = new Entry[1 << 18];
        AtomicLong swaps = new AtomicLong();
        Thread shuffler = new Thread(() -> {
            Random random = new Random();
            for (long count = 1; !Thread.currentThread().isInterrupted(); count++) {
                int a = random.below(table.length), b = random.below(table.length);
                Entry entry = table[a];
                table[a] = table[b];
                table[b] = entry;
                swaps.setOpaque(count);
            }
        });
        shuffler.start();
        Thread.sleep(1000);
        long alone = swaps.get(), sum = 0;

        Probe probe = Probe.begin();
        for (long i = 0; i < steps; i++) {
            replace(recent, (int) (i % recent.length), new Entry());
            probe.step(i);
        }
        figure("shuffler_slowdown",
               alone * ((System.nanoTime() - probe.startedAt) / 1e9) / (swaps.get() - alone));
        probe.report(steps);
        shuffler.interrupt();
        shuffler.join();

        for (Entry entry : table)
            sum += entry.key;
        return sum;
    }

    static long shift(int mib) throws InterruptedException {
        Entry[] table = fillTable(mib);
        long step = 0;

        Probe probe = Probe.begin();
        for (int every = 3; every <= 30; every *= 10) {
            for (long i = 0; i < table.length; i++) {
                int key = (int) (i * 2654435761L % table.length);
                replace(table, key, key % every == 0 ? new LargeEntry() : null);
                probe.step(step++);
            }
        }
        probe.report(step);
        return countTable(table);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        int size = Integer.parseInt(arguments[1]);
        figure("checksum", switch (arguments[0]) {
            case "trees" -> trees(size);
            case "pause" -> pause(size);
            case "compact" -> compact(size);
            case "young" -> young(size, Long.parseLong(arguments[2]));
            case "rewire" -> rewire(size, Long.parseLong(arguments[2]));
            case "shuffle" -> shuffle(size, Long.parseLong(arguments[2]));
            case "shift" -> shift(size);
            default -> throw new IllegalArgumentException("no such workload: " + arguments[0]);
        });
        for (String line : Files.readAllLines(Path.of("/proc/self/status")))
            if (line.startsWith("VmHWM:"))
                figure("peak_mib", Long.parseLong(line.replaceAll("\\D", "")) / 1024.0);
    }
}
