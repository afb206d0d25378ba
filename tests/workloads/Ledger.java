import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** Code to debug. The tests find its lines by the comments that begin with @. */
public final class Ledger {
    private static final AtomicLong DONE = new AtomicLong();
    private static final Ledger MAIN = new Ledger("main");
    private static volatile boolean isBusy;
    private static long sink;

    private final String owner;
    private final Map<String, Integer> limits = new HashMap<>();
    private final Fees fees = new Flat();
    private long balance;

    /** What a step into an interface's method must find. */
    interface Fees {
        int on(int amount);
    }

    static final class Flat implements Fees {
        @Override
        public int on(int amount) {
            int fee = amount / 10; // @fee
            return fee + 1;        // @feeResult
        }
    }

    static final class Late {
        private Late() {}

        static int twice(int number) {
            // @lateBlank
            return 2 * number; // @late
        }
    }

    static final class Account {
        private final int limit;

        Account(int limit) {
            check(limit); // @limit
            this.limit = limit;
        }
    }

    private static void open(int limit) {
        try {
            sink += mix(MAIN.fees.on(limit)); // @nested
            sink += new Account(limit).limit;
        } catch (IllegalArgumentException refused) { // @unopened
            sink++;
        }
        DONE.incrementAndGet();
    }

    private Ledger(String owner) {
        this.owner = owner; // @made
        limits.put("day.max", 500);
    }

    /** For jdb, which starts its JVM itself. */
    public static void main(String[] arguments) {
        MAIN.shapes(2);
    }

    public static Object obey(String[] words) throws InterruptedException {
        int number = words.length > 1 ? Integer.parseInt(words[1]) : 0;
        switch (words[0]) {
        case "post":
            return MAIN.post("now", number);
        case "start":
            Puppet.daemon("clerk-" + number, () -> work(number));
            return "started";
        case "virtual":
            Trouble.startVirtual(() -> work(number));
            return "started";
        case "shapes":
            return MAIN.shapes(number);
        case "draw":
            Puppet.daemon("drawer", () -> MAIN.shapes(number));
            return "started";
        case "open":
            Puppet.daemon("opener", () -> open(number));
            return "started";
        case "late":
            return Late.twice(number) + new Account(0).limit;
        case "kinds":
            return kinds(true, (byte)-2, 'x', (short)-4, 1L << 40, 0.1f, -2.25, new int[] {7, 8});
        case "spin":
            return spin(number);
        case "refuse":
            return refuse(number);
        case "tally":
            return tally(number);
        case "busy":
            for (int i = 0; i < number; i++) {
                Puppet.daemon("busy-" + i, Ledger::keepBusy);
            }
            isBusy = number > 0;
            return "busy";
        case "balance":
            return MAIN.balance;
        default:
            return DONE.get();
        }
    }

    private static void work(int amount) {
        try {
            MAIN.post("rent", amount);               // @work
        } catch (IllegalArgumentException refused) { // @caught
            sink++;
        }
        DONE.incrementAndGet(); // @done
    }

    private long post(String memo, int amount) {
        List<String> tags = new ArrayList<>(Arrays.asList("a", memo)); // @first
        // @blank
        int fee = fees.on(amount);    // @call
        check(amount);                // @check
        balance += amount - fee;      // @book
        return balance + tags.size(); // @result
    }

    private static void check(int amount) {
        if (amount < 0) {                                   // @test
            throw new IllegalArgumentException("negative"); // @throw
        }
    }

    private int shapes(int count) {
        int[] total = {0};                // @shapes
        for (int i = 0; i < count; i++) { // @head
            total[0] += i;                // @body
        }
        Arrays.asList(1, 2).forEach(item -> {
            total[0] += item * count; // @lambda
        });
        Runnable inner = new Runnable() {
            @Override
            public void run() {
                total[0] += count + owner.length(); // @inner
            }
        };
        inner.run();
        total[0] = Math.max( // @long
                Integer.signum(count), total[0]);
        synchronized (this) {
            try {
                check(-count);
            } catch (IllegalArgumentException refused) { // @clause
                total[0]++;
            } finally {
                total[0]++; // @finally
            }
        }
        return total[0]; // @shaped
    }

    private static int kinds(boolean z, byte b, char c, short s, long j, float f, double d, int[] array) {
        return (int)(b + c + s + j + f + d) + (z ? array[0] : 0); // @kinds
    }

    private static int mix(int number) {
        int mixed = number * 31;     // @mixing
        return mixed ^ number >>> 3; // @mix
    }

    /** Gives the nanoseconds that it took. */
    private static long spin(int count) {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            sink += mix(i);
        }
        return System.nanoTime() - start;
    }

    /** The same, for exceptions that are caught one frame up. */
    private static long refuse(int count) {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            try {
                check(-1 - i);
            } catch (IllegalArgumentException refused) {
                sink++;
            }
        }
        return System.nanoTime() - start;
    }

    /** The same, for small collections that are soon dropped. */
    private static long tally(int count) {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            sink += sum(Arrays.asList(i & 63, 2, 3));
        }
        return System.nanoTime() - start;
    }

    private static int sum(List<Integer> numbers) {
        int sum = 0;
        for (int number : numbers) {
            sum += number;
        }
        return sum;
    }

    private static void keepBusy() {
        do {
            spin(200_000);
            work(1); // @forever
            java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
        } while (isBusy);
    }
}
