import java.util.concurrent.locks.LockSupport;

/** Gives most kinds of event several times a second, at little cost, and keeps nothing. */
public final class Restless {
    private static final long PAUSE_NANOS = 100_000_000;
    private static final Object GATE = new Object();
    static volatile Order latest = new Order(0);

    private Restless() {}

    static final class Order {
        final String customer;
        final byte[] receipt = new byte[16 << 10];

        Order(int number) {
            customer = "customer-" + number;
        }

        int total(int price) {
            if (price % 2 == 0) {
                throw new ArithmeticException(customer);
            }
            return price + customer.length();
        }
    }

    public static Object obey(String[] words) {
        Puppet.daemon("restless", Restless::stir);
        return "done";
    }

    private static void stir() {
        for (int round = 1;; round++) {
            int number = round;
            synchronized (GATE) {
                Puppet.daemon("sale-" + number, () -> sell(number));
                LockSupport.parkNanos(PAUSE_NANOS);
            }
            LockSupport.parkNanos(PAUSE_NANOS / 10);
        }
    }

    private static void sell(int number) {
        synchronized (GATE) {
            latest = new Order(number);
        }
        try {
            latest.total(number);
        } catch (ArithmeticException expected) {
            return;
        }
    }
}
