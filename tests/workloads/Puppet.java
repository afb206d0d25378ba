import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The JVM under test. It takes one command a line on standard input, answers each with a line that
 * begins with "= " once the effect is in place, and exits when the input ends. A command that is
 * the name of another class here goes to its `obey`.
 */
public final class Puppet {
    private static final AtomicLongArray TICKS = new AtomicLongArray(2);
    private static final Set<String> RAN = ConcurrentHashMap.newKeySet();
    private static final List<Object> KEPT = new ArrayList<>();
    private static Object[] ballast;
    /** Its threads would keep the JVM running. */
    static boolean hasServer;

    private Puppet() {}

    /** Loaded again by other loaders, for classes that share a name. */
    public static final class Twin implements Runnable {
        static final java.util.BitSet CACHE = new java.util.BitSet(0);

        @Override
        public void run() {
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Runs the body while it holds a monitor or a lock. */
    interface Guard {
        void hold(Runnable body);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < TICKS.length(); i++) {
            int index = i;
            daemon("worker-" + (i + 1), () -> tick(index));
        }
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.out.println("= ready");
        for (String line; (line = input.readLine()) != null;) {
            String[] words = (line + " ").split(" ", 2);
            System.out.println("= " + obey(words[0], words[1].trim()));
        }
        if (hasServer) {
            System.exit(0);
        }
    }

    private static Object obey(String command, String argument) throws Exception {
        switch (command) {
        case "collections":
            return collections();
        case "memory":
            return memory();
        case "ticks":
            return TICKS.get(0) + TICKS.get(1);
        case "ran":
            return RAN.contains(argument);
        case "moving":
            awaitTicks();
            break;
        case "gc":
            System.gc();
            break;
        case "start":
            daemon(argument, () -> RAN.add(argument));
            break;
        case "rest":
            await(daemon(argument, Puppet::rest), Thread.State.WAITING);
            break;
        case "churn":
            for (int i = Integer.parseInt(argument); i > 0; i--) {
                daemon("churn-" + i, () -> {}).join();
            }
            break;
        case "odd":
            await(daemon("\033[2J\"'\\\n\0 \u00e9\ud83d\ude00\u200f<b>", Puppet::rest), Thread.State.WAITING);
            break;
        case "deadlock":
            deadlock(argument);
            break;
        case "contend":
            contend();
            break;
        case "twins":
            KEPT.add(twin());
            KEPT.add(twin());
            break;
        case "reload":
            daemon("reloader", Puppet::reload);
            break;
        case "deep":
            deep(argument);
            break;
        case "objects":
            ballast = new Object[Integer.parseInt(argument)];
            java.util.Arrays.setAll(ballast, i -> new Object());
            break;
        case "direct":
            KEPT.add(java.nio.ByteBuffer.allocateDirect(Integer.parseInt(argument) << 20));
            break;
        case "fill":
            fill();
            break;
        case "exhaust":
            exhaust();
            break;
        case "compress":
            daemon("compressor", Puppet::compress);
            break;
        case "exit":
            System.exit(Integer.parseInt(argument));
            break;
        default:
            return Class.forName(command).getMethod("obey", String[].class).invoke(null, (Object)argument.split(" "));
        }
        return "done";
    }

    static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) {
            Thread.yield();
        }
    }

    private static void tick(int index) {
        long pause = Long.getLong("pause", 10) * 1_000_000;
        for (;;) {
            TICKS.incrementAndGet(index);
            LockSupport.parkNanos(pause);
        }
    }

    private static void awaitTicks() {
        for (int i = 0; i < TICKS.length(); i++) {
            for (long goal = TICKS.get(i) + 2; TICKS.get(i) < goal;) {
                LockSupport.parkNanos(1_000_000);
            }
        }
    }

    static void rest() {
        for (;;) {
            LockSupport.park();
        }
    }

    private static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
        }
        return count;
    }

    private static String memory() {
        MemoryMXBean bean = ManagementFactory.getMemoryMXBean();
        return bean.getHeapMemoryUsage().getUsed() + " " + bean.getHeapMemoryUsage().getCommitted() + " " +
                bean.getHeapMemoryUsage().getMax() + " " + bean.getHeapMemoryUsage().getInit() + " " +
                bean.getNonHeapMemoryUsage().getUsed();
    }

    private static void runSynchronized(Object monitor, Runnable body) {
        synchronized (monitor) {
            body.run();
        }
    }

    static Guard guard(char kind) {
        if (kind == 'm') {
            Object monitor = new Object();
            return body -> runSynchronized(monitor, body);
        }
        ReentrantLock lock = new ReentrantLock();
        return body -> {
            lock.lock();
            try {
                body.run();
            } finally {
                lock.unlock();
            }
        };
    }

    /** A ring with a thread for each letter: m holds a monitor, and l a lock. */
    private static void deadlock(String kinds) {
        int size = kinds.length();
        CountDownLatch holding = new CountDownLatch(size);
        Guard[] guards = new Guard[size];
        Thread[] threads = new Thread[size];
        java.util.Arrays.setAll(guards, i -> guard(kinds.charAt(i)));
        for (int i = 0; i < size; i++) {
            Guard own = guards[i];
            Guard next = guards[(i + 1) % size];
            threads[i] = daemon(kinds + "-" + i, () -> own.hold(() -> {
                holding.countDown();
                while (holding.getCount() > 0) {
                    Thread.yield();
                }
                next.hold(() -> {});
            }));
        }
        while (holding.getCount() > 0) {
            Thread.yield();
        }
        for (int i = 0; i < size; i++) {
            await(threads[i], kinds.charAt((i + 1) % size) == 'm' ? Thread.State.BLOCKED : Thread.State.WAITING);
        }
    }

    /** Threads that always wait for each other, and never deadlock: each takes its locks in one order. */
    private static void contend() {
        Guard[] guards = {guard('m'), guard('l'), guard('m')};
        for (int i = 0; i < 6; i++) {
            int first = i % 2;
            daemon("contender-" + i, () -> {
                for (;;) {
                    guards[first].hold(() -> guards[2].hold(() -> LockSupport.parkNanos(20_000)));
                }
            });
        }
    }

    static Runnable twin() throws IOException, ReflectiveOperationException {
        URL[] path = {Puppet.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            return (Runnable)loader.loadClass("Puppet$Twin").getConstructor().newInstance();
        }
    }

    private static void reload() {
        try {
            for (int round = 0;; round++) {
                twin().run();
                if (round % 20 == 0) {
                    System.gc();
                }
            }
        } catch (IOException | ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        }
        rest();
    }

    /** "COUNT DEPTH": that many threads, parked that deep. */
    private static void deep(String argument) {
        String[] numbers = argument.split(" ");
        for (int i = 0; i < Integer.parseInt(numbers[0]); i++) {
            await(daemon("deep-" + i, () -> descend(Integer.parseInt(numbers[1]))), Thread.State.WAITING);
        }
    }

    /** Leaves about 2 MiB of the heap free. It needs the serial collector: under the parallel one it runs out. */
    private static void fill() {
        Runtime runtime = Runtime.getRuntime();
        for (;;) {
            System.gc();
            long room = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
            if (room < 3 << 20) {
                return;
            }
            for (long taken = 0; taken < room / 4; taken += 4096) {
                ballast = new Object[] {ballast, new byte[4096]};
            }
        }
    }

    /** Runs out of memory, answers with no allocation, and stays full until an empty line comes. */
    private static void exhaust() throws IOException {
        byte[] answer = "= full\n".getBytes(StandardCharsets.UTF_8);
        System.out.write(answer, 0, 0);
        FileInputStream unbuffered = new FileInputStream(FileDescriptor.in);
        KEPT.add(unbuffered);
        try {
            for (;;) {
                ballast = new Object[] {ballast, new byte[4096]};
            }
        } catch (OutOfMemoryError expected) {
            System.out.write(answer, 0, answer.length);
            unbuffered.read();
            ballast = null;
        }
    }

    /** Spends nearly all its time in a JNI critical region, where it holds up collections. */
    private static void compress() {
        byte[] input = new byte[1 << 20];
        byte[] output = new byte[2 << 20];
        new java.util.Random(1).nextBytes(input);
        for (java.util.zip.Deflater deflater = new java.util.zip.Deflater(9);;) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
        }
    }
}
