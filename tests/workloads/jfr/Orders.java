import java.nio.file.Paths;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** For Puppet: an application with its own events, and its own recording. */
public final class Orders {
    private static final Object TILL = new Object();
    private static long last;
    private static Recording own;

    private Orders() {}

    @Name("shop.Order")
    static final class Order extends Event {
        long number;
        String customer;
    }

    static void place() {
        Order order = new Order();
        order.number = ++last;
        order.customer = last % 2 == 0 ? "even" : "odd";
        order.commit();
    }

    static void enter() {
        synchronized (TILL) {
            TILL.notifyAll();
        }
    }

    private static void queue(String name, long milliseconds) throws InterruptedException {
        Thread waiter = new Thread(Orders::enter, name);
        synchronized (TILL) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) {
                Thread.yield();
            }
            Thread.sleep(milliseconds);
        }
        waiter.join();
    }

    /** With the JDK's own reader: the values of a field, in every event of a type. */
    private static String read(String file, String type, String field) throws Exception {
        StringBuilder values = new StringBuilder();
        for (RecordedEvent event : RecordingFile.readAllEvents(Paths.get(file))) {
            if (event.getEventType().getName().equals(type)) {
                Object value = event.getValue(field);
                values.append('|').append(String.valueOf(value).replace('\n', ' '));
            }
        }
        return values.append('|').toString();
    }

    public static Object obey(String[] words) throws Exception {
        switch (words[0]) {
        case "place":
            for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                place();
            }
            return last;
        case "queue":
            queue(words[1], Long.parseLong(words[2]));
            return "done";
        case "record":
            own = new Recording();
            own.setName("own");
            own.setToDisk(words.length == 1);
            own.start();
            return "done";
        case "rotate":
            try (Recording other = new Recording()) {
                other.start();
            }
            return "done";
        case "read":
            return read(words[1], words[2], words[3]);
        default:
            return own.getState() + " " + own.getSettings() + " " + own.getMaxAge() + " " + own.getMaxSize();
        }
    }
}
