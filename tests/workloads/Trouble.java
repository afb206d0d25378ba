import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;
import java.util.concurrent.locks.LockSupport;

/** What goes wrong in production. */
public final class Trouble {
    private static final List<Object> KEPT = new ArrayList<>();
    private static final Object GATE = new Object();
    static volatile long sink;

    /** A lock with a field of its own that has the name of the JDK's. */
    @SuppressWarnings("serial")
    private static final class Namesake extends AbstractQueuedSynchronizer {
        final long exclusiveOwnerThread = -1;

        @Override
        protected boolean tryAcquire(int unused) {
            return false;
        }

        void contend() {
            setExclusiveOwnerThread(Thread.currentThread());
            Puppet.await(Puppet.daemon("namesake", () -> acquire(1)), Thread.State.WAITING);
        }
    }

    private Trouble() {}

    public static Object obey(String[] words) throws Exception {
        int count = words.length > 1 && Character.isDigit(words[1].charAt(0)) ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
        case "spin":
            Puppet.daemon("spinner", Trouble::spin);
            break;
        case "thrash":
            Puppet.daemon("thrasher", Trouble::thrash);
            break;
        case "stick":
            stick();
            break;
        case "convoy":
            convoy(count);
            break;
        case "bump":
            bump(words.length > 1);
            break;
        case "namesake":
            new Namesake().contend();
            break;
        case "rewait":
            rewait();
            break;
        case "relay":
            relay();
            break;
        case "descriptors":
            openFiles(count);
            break;
        case "keep":
            for (int i = 0; i < count * 256; i++) {
                KEPT.add(new byte[4080]);
            }
            break;
        case "release":
            KEPT.clear();
            break;
        case "direct":
            KEPT.add(java.nio.ByteBuffer.allocateDirect(count << 20));
            break;
        case "classes":
            for (int i = 0; i < count; i++) {
                KEPT.add(Puppet.twin());
            }
            break;
        case "metaspace":
            return exhaustMetaspace();
        case "overreach":
            return overreach();
        case "crowd":
            crowd(count);
            break;
        case "pause":
            return pause();
        case "idle":
            Puppet.await(Puppet.daemon("idle-1", Trouble::idle), Thread.State.TIMED_WAITING);
            break;
        default:
            if (words[1].equals("spin")) {
                startVirtual(Trouble::spin).setName("virtual-spinner");
            } else {
                embrace(words[1].charAt(0));
            }
        }
        return "done";
    }

    private static void spin() {
        for (;;) {
            sink++;
        }
    }

    private static void thrash() {
        for (;;) {
            System.gc();
            LockSupport.parkNanos(2_000_000);
        }
    }

    private static long count(int rounds) {
        long sum = sink;
        for (int i = 0; i < rounds; i++) {
            for (int k = 0; k < rounds; k++) {
                sum = sum * 31 + (sum >>> 7) + k;
            }
        }
        return sum;
    }

    /** With -Xbatch, counted loops that are compiled with no safepoint poll. */
    private static void stick() {
        for (int i = 0; i < 20_000; i++) {
            sink = count(20 + i % 7);
        }
        Thread looper = Puppet.daemon("looper", () -> sink = count(Integer.MAX_VALUE - 1));
        Puppet.daemon("collector", () -> {
            while (looper.isAlive()) {
                LockSupport.parkNanos(50_000_000);
                System.gc();
            }
        });
    }

    // clang-format off
	private static void holdTwice() {
		synchronized (GATE) {
			synchronized (GATE) {
				Puppet.rest();
			}
		}
	}

	private static void awaitNotice() {
		synchronized (GATE) {
			try {
				GATE.wait();
			} catch (InterruptedException e) {
				throw new IllegalStateException(e);
			}
		}
	}
    
	private static void notifyAndEnter(Puppet.Guard other) {
		synchronized (GATE) {
			GATE.notify();
			other.hold(() -> {});
		}
	}
    // clang-format on

    /** One thread waits for a notice, one holds the monitor twice, and the rest queue for it. */
    private static void convoy(int count) {
        Puppet.await(Puppet.daemon("listener", Trouble::awaitNotice), Thread.State.WAITING);
        Puppet.await(Puppet.daemon("holder", Trouble::holdTwice), Thread.State.WAITING);
        for (int i = 0; i < count; i++) {
            Puppet.await(Puppet.daemon("queued-" + i, Trouble::holdTwice), Thread.State.BLOCKED);
        }
    }

    /** A thread waits 20 ms for a monitor, and then stays. */
    private static void bump(boolean isVirtual) {
        Puppet.Guard guard = Puppet.guard('m');
        Thread[] bumper = new Thread[1];
        Runnable body = () -> {
            guard.hold(() -> {});
            Puppet.rest();
        };
        guard.hold(() -> {
            bumper[0] = isVirtual ? startVirtual(body) : Puppet.daemon("bumper", body);
            Puppet.await(bumper[0], Thread.State.BLOCKED);
            for (long end = System.nanoTime() + 20_000_000; System.nanoTime() < end;) {
                LockSupport.parkNanos(1_000_000);
            }
        });
        Puppet.await(bumper[0], Thread.State.WAITING);
    }

    private static void openFiles(int count) throws IOException {
        while (KEPT.size() < count) {
            KEPT.add(new FileInputStream("/dev/null"));
        }
    }

    /** Stays full until an empty line comes. */
    private static String exhaustMetaspace() throws IOException, ReflectiveOperationException {
        System.out.print("");
        try {
            for (;;) {
                KEPT.add(Puppet.twin());
            }
        } catch (OutOfMemoryError expected) {
            System.out.println("= full");
            System.in.read();
            KEPT.clear();
            return "done";
        }
    }

    private static String overreach() {
        try {
            return "got " + new byte[1 << 30].length;
        } catch (OutOfMemoryError expected) {
            return "done";
        }
    }

    private static int crowded;

    private static void crowd(int count) {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(null, Puppet::rest, "crowd-" + crowded++, 256 << 10);
            thread.setDaemon(true);
            thread.start();
        }
    }

    private static volatile long longest;
    private static Thread watch;

    /** The longest that a thread has overslept, in nanoseconds, since the last call. */
    private static long pause() {
        long result = longest;
        longest = 0;
        if (watch == null) {
            watch = Puppet.daemon("watch", () -> {
                for (long last = System.nanoTime(), now;; last = now) {
                    LockSupport.parkNanos(1_000_000);
                    now = System.nanoTime();
                    longest = Math.max(longest, now - last);
                }
            });
        }
        return result;
    }

    private static void idle() {
        try {
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException expected) {
            Thread.currentThread().setName("interrupted");
            Puppet.rest();
        }
    }

    /** By reflection, since this is Java 8. */
    static Thread startVirtual(Runnable body) {
        try {
            return (Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    /** A virtual thread comes back from Object.wait into a deadlock with the one that notified it. */
    private static void rewait() {
        Puppet.Guard outer = Puppet.guard('m');
        Thread waiter = startVirtual(() -> outer.hold(Trouble::awaitNotice));
        Puppet.await(waiter, Thread.State.WAITING);
        Puppet.await(startVirtual(() -> notifyAndEnter(outer)), Thread.State.BLOCKED);
    }

    /** Once a line comes, a thread that has long been waiting gets its monitor, and closes a cycle at once. */
    private static void relay() {
        Puppet.Guard[] guards = {Puppet.guard('m'), Puppet.guard('m'), Puppet.guard('m')};
        guards[0].hold(() -> {
            Puppet.await(
                    Puppet.daemon("first", () -> guards[1].hold(() -> guards[0].hold(() -> guards[2].hold(() -> {})))),
                    Thread.State.BLOCKED);
            Puppet.await(Puppet.daemon("second", () -> guards[2].hold(() -> guards[1].hold(() -> {}))),
                         Thread.State.BLOCKED);
            System.out.println("= waiting");
            new java.util.Scanner(System.in).nextLine();
        });
    }

    /** Two virtual threads take two monitors or locks in opposite orders. */
    private static void embrace(char kind) {

        Puppet.Guard[] guards = {Puppet.guard(kind), Puppet.guard(kind)};
        CountDownLatch holding = new CountDownLatch(2);
        Thread[] threads = new Thread[2];
        for (int i = 0; i < 2; i++) {
            Puppet.Guard own = guards[i];
            Puppet.Guard next = guards[1 - i];
            Runnable body = () -> own.hold(() -> {
                holding.countDown();
                while (holding.getCount() > 0) {
                    LockSupport.parkNanos(1_000_000);
                }
                next.hold(() -> {});
            });
            threads[i] = startVirtual(body);
            threads[i].setName("virtual-" + kind + i);
        }
        for (Thread thread : threads) {
            Puppet.await(thread, kind == 'm' ? Thread.State.BLOCKED : Thread.State.WAITING);
        }
    }
}
