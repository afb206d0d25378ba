import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import jdk.jfr.Configuration;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Percentage;
import jdk.jfr.Recording;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;
import jdk.jfr.Timestamp;
import jdk.jfr.Unsigned;

/** Makes a recording of itself: Flight varied|planted|bulk|live FILE */
public final class Flight {
    private static final String[] TEXTS = {null,          "",
                                           "short",       "long enough for the pool of strings",
                                           "café 世界 😀", "\033[2J\"quoted\"\\\n\tsecond line"};
    private static final Gate GATE = new Gate();
    static volatile Object sink;

    private Flight() {}

    static final class Gate {}

    @Name("test.Everything")
    static final class Everything extends Event {
        boolean truth;
        byte tiny;
        short small;
        int number;
        long large;
        char letter;
        float single;
        double real;
        String text;
        Class<?> type;
        Thread thread;
        @Unsigned int unsigned;
        @DataAmount long size;
        @Percentage float share;
        @Timespan(Timespan.MILLISECONDS) long timeout;
        @Timespan(Timespan.MICROSECONDS) int lag;
        @Timestamp long deadline;
    }

    @Name("test.Beat")
    @StackTrace(false)
    static final class Beat extends Event {
        long number;
    }

    @Name("test.Late")
    static final class Late extends Event {
        String text;
    }

    private static void emit(int i) {
        Everything event = new Everything();
        event.begin();
        event.truth = i % 2 == 0;
        event.tiny = (byte)(i * 37);
        event.small = (short)(i * 9973);
        event.number = i == 0 ? Integer.MIN_VALUE : -i * 1000003;
        event.large = i == 0 ? Long.MIN_VALUE : Long.MAX_VALUE >> i;
        event.letter = "aé世".charAt(i % 3);
        event.single = i == 1 ? Float.NaN : i / 7f;
        event.real = i == 1 ? Double.NEGATIVE_INFINITY : Math.pow(-3.3, i);
        event.text = TEXTS[i % TEXTS.length];
        event.type = new Class<?>[] {null, Flight.class, String[].class}[i % 3];
        event.thread = i % 2 == 0 ? Thread.currentThread() : null;
        event.unsigned = -i;
        event.size = 1024L * i;
        event.share = i / 64f;
        event.timeout = 1500L * i;
        event.lag = -i;
        event.deadline = 1_700_000_000_123L + i;
        event.commit();
    }

    /** Another recording's start and stop each end a chunk. */
    private static void varied() {
        try (Recording other = new Recording()) {
            for (int i = 0; i < 60; i++) {
                emit(i);
                sink = new byte[200_000];
                if (i == 20) {
                    other.start();
                } else if (i == 40) {
                    System.gc();
                    other.stop();
                }
            }
        }
    }

    private static long spin(long seed) {
        for (int i = 0; i < 20_000; i++) {
            seed = seed * 6364136223846793005L + (seed >>> 29);
        }
        return seed;
    }

    /** Lasts over two of JFR's 200 ms sampling windows, since what follows a thread's last sample has no weight. */
    private static void churn() {
        long end = System.nanoTime() + 500_000_000L;
        for (int i = 0; i < 20_000 || System.nanoTime() < end; i++) {
            sink = new long[8192];
        }
    }

    private static void enter() {
        synchronized (GATE) {
            sink = GATE;
        }
    }

    private static void planted() throws InterruptedException {
        Thread waiter = new Thread(Flight::enter, "waiter");
        synchronized (GATE) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) {
                Thread.yield();
            }
            for (long end = System.nanoTime() + 1_500_000_000L; System.nanoTime() < end;) {
                sink = spin(end);
            }
        }
        waiter.join();
        Thread churner = new Thread(Flight::churn, "churner\033[2J");
        churner.start();
        churner.join();
        System.gc();
    }

    private static void beat(long from, long count) {
        for (long i = from; i < from + count; i++) {
            Beat beat = new Beat();
            beat.number = i;
            beat.commit();
        }
    }

    /** A thousand beats at the start and for each line of input, which is also the text of an event of a new type. */
    private static void live() throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        beat(0, 1000);
        System.out.println("= ready");
        long count = 1000;
        for (String line; (line = input.readLine()) != null; count += 1000) {
            beat(count, 1000);
            Late late = new Late();
            late.text = line;
            late.commit();
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (Recording recording = new Recording(Configuration.getConfiguration("profile"))) {
            // These are thousands in each chunk, and would be most of the oracle's work.
            for (String type : new String[] {"ModuleExport", "BooleanFlag", "LongFlag"}) {
                recording.disable("jdk." + type);
            }
            recording.start();
            switch (arguments[0]) {
            case "varied":
                varied();
                break;
            case "planted":
                planted();
                break;
            case "bulk":
                beat(0, 5_000_000);
                break;
            default:
                live();
            }
            recording.stop();
            recording.dump(Paths.get(arguments[1]));
        }
    }
}
