import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A sample service for the demo. With the argument "deadlock", two of its threads jam. */
public final class Shop {
    private static final int WORKERS = 4;
    private static final int CARTS_KEPT = 200;
    private static final String[] OWNERS = {"web", "mobile", "kiosk"};

    private static final class Ledger {}

    private static final class Stock {}

    private static final class Refusal extends IllegalArgumentException {
        private static final long serialVersionUID = 1;

        Refusal(String message) {
            super(message);
        }
    }

    /** Large ones are slow. */
    private static final class Cart {
        final String owner;
        final int items;

        Cart(String owner, int items) {
            this.owner = owner;
            this.items = items;
        }

        long total(int each) {
            if (each < 0) {
                throw new Refusal("no price for " + owner);
            }
            return (long)each * items - discount();
        }

        private int discount() {
            pause(items > 100 ? 8 : 0);
            return items / 10;
        }
    }

    private Shop() {}

    public static void main(String[] arguments) {
        for (int i = 1; i <= WORKERS; i++) {
            start("worker-" + i, Shop::serve);
        }
        start("scheduler", Shop::schedule);
        if (arguments.length > 0 && arguments[0].equals("deadlock")) {
            Object ledger = new Ledger();
            Object stock = new Stock();
            CountDownLatch both = new CountDownLatch(2);
            start("refund", () -> transfer(ledger, stock, both));
            start("restock", () -> transfer(stock, ledger, both));
        }
        System.out.println("open");
        pause(TimeUnit.DAYS.toMillis(1));
    }

    private static void start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
    }

    private static void pause(long milliseconds) {
        long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(milliseconds);
        for (long left; (left = end - System.nanoTime()) > 0;) {
            LockSupport.parkNanos(left);
        }
    }

    private static long sell(Random random) {
        try {
            return new Cart(OWNERS[random.nextInt(OWNERS.length)], 1 + random.nextInt(105))
                    .total(random.nextInt(50) - 1);
        } catch (Refusal swallowed) {
            return 0;
        }
    }

    private static void serve() {
        Deque<byte[]> carts = new ArrayDeque<>();
        for (;;) {
            sell(ThreadLocalRandom.current());
            carts.add(new byte[16 * 1024]);
            if (carts.size() > CARTS_KEPT) {
                carts.remove();
            }
            pause(20);
        }
    }

    private static void schedule() {
        for (int order = 1;; order++) {
            start("order-" + order, () -> pause(100));
            pause(1000);
        }
    }

    private static void transfer(Object from, Object to, CountDownLatch both) {
        synchronized (from) {
            both.countDown();
            while (both.getCount() > 0) {
                pause(1);
            }
            synchronized (to) {
                System.out.println("transferred");
            }
        }
    }
}
