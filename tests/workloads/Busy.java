import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Work whose profile is known beforehand. */
public final class Busy {
    private static final Object MONITOR = new Object();
    private static final ReentrantLock LOCK = new ReentrantLock();
    private static volatile long rounds;
    private static volatile Object sink;
    private static Thread spinner;

    private Busy() {}

    /** Each step needs the last one's result, so time goes by the count of steps. All three are inlined. */
    static final class Split {
        static long result;

        static long sixty(long x) {
            for (int i = 0; i < 600; i++) {
                x = x * 6364136223846793005L + (x >>> 7);
            }
            return x;
        }

        static long thirty(long x) {
            for (int i = 0; i < 300; i++) {
                x = x * 6364136223846793005L + (x >>> 7);
            }
            return x;
        }

        static long ten(long x) {
            for (int i = 0; i < 100; i++) {
                x = x * 6364136223846793005L + (x >>> 7);
            }
            return x;
        }

        static void spin() {
            for (long x = 1;; rounds++) {
                for (int i = 0; i < 100; i++) {
                    x = ten(thirty(sixty(x)));
                }
                result = x;
            }
        }
    }

    static void small() {
        sink = new long[14];
    }

    static void large() {
        sink = new byte[100_000];
    }

    /** Gives what the JVM itself has counted. A quarter is in large arrays. */
    private static long allocate(int count) {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean)ManagementFactory.getThreadMXBean();
        long id = Thread.currentThread().getId();
        long before = threads.getThreadAllocatedBytes(id);
        for (int i = 0; i < count; i++) {
            large();
            for (int k = 0; k < 2344; k++) {
                small();
            }
        }
        return threads.getThreadAllocatedBytes(id) - before;
    }

    static void enter() {
        synchronized (MONITOR) {
            rest();
        }
    }

    static void acquire() {
        LOCK.lock();
    }

    static void rest() {
        for (;;) {
            LockSupport.park();
        }
    }

    static long dive(int depth) {
        return depth > 0 ? dive(depth - 1) + 1 : Split.sixty(rounds);
    }

    /** Its time goes into one loop, since the JVM can seldom walk a stack in the middle of a call. */
    static void plumb(int depth) {
        if (depth > 0) {
            plumb(depth - 1);
            return;
        }
        for (int i = 0; i < 50_000; i++) {
            Split.result += Split.sixty(i);
        }
    }

    /** It is loaded again and again, and is hot until it is unloaded. */
    public static final class Mayfly implements Runnable {
        static Object kept;

        @Override
        public void run() {
            for (int i = 0; i < 100_000; i++) {
                kept = new Mayfly[i & 7];
            }
        }
    }

    private static void shed() {
        URL[] classes = {Busy.class.getProtectionDomain().getCodeSource().getLocation()};
        for (;; rounds++) {
            try (URLClassLoader loader = new URLClassLoader(classes, null)) {
                ((Runnable)loader.loadClass("Busy$Mayfly").getConstructor().newInstance()).run();
            } catch (IOException | ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
            if (rounds % 16 == 0) {
                System.gc();
            }
        }
    }

    /** Each has less work than one interval of a profile. */
    private static void flit(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            Puppet.daemon("brief", Busy::burn).join();
        }
    }

    static void burn() {
        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 12_000_000) {
            Split.result += Split.sixty(rounds);
        }
    }

    public static Object obey(String[] words) throws InterruptedException {
        switch (words[0]) {
        case "spin":
            spinner = Puppet.daemon("spinner", Split::spin);
            break;
        case "cpu":
            return ManagementFactory.getThreadMXBean().getThreadCpuTime(spinner.getId());
        case "allocate":
            return allocate(Integer.parseInt(words[1]));
        case "queue":
            LOCK.lock();
            Puppet.await(Puppet.daemon("owner", Busy::enter), Thread.State.WAITING);
            Puppet.await(Puppet.daemon("blocked", Busy::enter), Thread.State.BLOCKED);
            Puppet.await(Puppet.daemon("parked", Busy::acquire), Thread.State.WAITING);
            break;
        case "dive":
            plumb(1500);
            break;
        case "work":
            for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                Split.result += dive(30);
                small();
            }
            break;
        case "shed":
            Puppet.daemon("shedder", Busy::shed);
            break;
        case "flit":
            flit(Integer.parseInt(words[1]));
            break;
        default:
            break;
        }
        return rounds;
    }
}
