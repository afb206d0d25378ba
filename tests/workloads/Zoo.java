import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import javax.management.ObjectName;

/** Objects of known shapes, and an MBean. */
public final class Zoo {
    static final Map<String, Order> ORDERS = new HashMap<>();
    static final List<Object> QUEUE = new LinkedList<>();
    static final Object[] SHAPES = {new ArrayList<>(Arrays.asList(1, "two", null)),
                                    new TreeMap<>(Collections.singletonMap("k", 2.5)),
                                    new ConcurrentHashMap<>(Collections.singletonMap(7, true)),
                                    Collections.unmodifiableSet(Collections.singleton('c')),
                                    new int[101],
                                    TimeUnit.DAYS};
    static final List<Object> WEAK = new ArrayList<>();
    static Object loose;

    private Zoo() {}

    interface Priced {
        int total(int each);
    }

    static final class Order implements Priced {
        final String customer;
        int items = 2;
        TimeUnit unit = TimeUnit.SECONDS;
        Order next;

        Order(String customer) {
            this.customer = customer;
        }

        @Override
        public int total(int each) {
            return Math.multiplyExact(items, each);
        }

        @Override
        public String toString() {
            throw new IllegalStateException("the application's code was called");
        }
    }

    static final class Deep {}

    static final class Local {}

    static final class Weak extends WeakReference<Object> implements java.io.ObjectStreamConstants {
        Weak(Object object) {
            super(object);
        }
    }

    /** Its field hides Throwable's. */
    static final class Fault extends IllegalStateException {
        private static final long serialVersionUID = 1;
        final int[] detailMessage = {1, 2};

        Fault() {
            super("out of order", new ArithmeticException("rust"));
        }
    }

    /** Its attributes and operations. */
    public interface TillMBean {
        int getLimit();
        void setLimit(int limit);
        String getOwner();
        int getBroken();
        String greet(String name, long times);
        void hang();
    }

    /** An application's bean. */
    public static final class Till implements TillMBean {
        private int limit = 5;

        @Override
        public int getLimit() {
            return limit;
        }

        @Override
        public void setLimit(int limit) {
            this.limit = limit;
        }

        @Override
        public String getOwner() {
            return "classified";
        }

        @Override
        public int getBroken() {
            throw new Fault();
        }

        @Override
        public String greet(String name, long times) {
            return name + " x" + times;
        }

        @Override
        public void hang() {
            Puppet.rest();
        }
    }

    public static Object obey(String[] words) throws Exception {
        switch (words[0]) {
        case "stock":
            stock();
            break;
        case "items":
            return ORDERS.get("ann").items + " " + ORDERS.get("ann").unit;
        case "total":
            try {
                return ORDERS.get("ann").total(Integer.parseInt(words[1]));
            } catch (ArithmeticException e) {
                return "too much";
            }
        case "twin":
            loose = Puppet.twin();
            break;
        case "plugins":
            for (int i = 0; i < 10; i++) {
                WEAK.add(Puppet.twin());
            }
            break;
        case "drop":
            loose = null;
            ORDERS.remove("bob");
            break;
        case "till":
            ManagementFactory.getPlatformMBeanServer().registerMBean(new Till(), new ObjectName("shop:type=Till"));
            break;
        default:
            System.setProperty(words[1], words[2]);
        }
        return "done";
    }

    private static void stock() {
        for (String name : new String[] {"ann", "bob", "cy"}) {
            ORDERS.put(name, new Order(name));
            WEAK.add(new Weak(ORDERS.get(name)));
        }
        for (int i = 0; i < 2001; i++) {
            QUEUE.add(i == 1000 ? new Deep() : "");
        }
        Puppet.await(Puppet.daemon("keeper", Zoo::keep), Thread.State.WAITING);
    }

    private static void keep() {
        Local local = new Local();
        WEAK.add(new Weak(local));
        loose = null;
        Puppet.rest();
        loose = local;
    }
}
