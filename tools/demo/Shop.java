import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A sample service for the demo. With the argument "deadlock", two of its threads jam. */
public final class Shop {
    private static final int WORKERS = 4;
    private static final int CARTS_KEPT = 200;

    private static final class Ledger {}

    private static final class Stock {}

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

    private static void serve() {
        Deque<byte[]> carts = new ArrayDeque<>();
        for (;;) {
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
