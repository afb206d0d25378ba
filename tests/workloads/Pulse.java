import java.util.concurrent.locks.LockSupport;

/** Calls one method with 1, 2, 3 and so on, so that a test can tell which events it has lost. */
public final class Pulse {
    private static volatile boolean isWanted;
    private static volatile long last;
    private static Thread thread;

    private Pulse() {}

    static void beat(long number, String text) {
        last = number;
    }

    private static void run() {
        while (isWanted) {
            beat(last + 1, "");
            LockSupport.parkNanos(2_000_000);
        }
    }

    public static Object obey(String[] words) throws InterruptedException {
        switch (words[0]) {
        case "start":
            isWanted = true;
            thread = new Thread(Pulse::run, "pulse");
            thread.setDaemon(true);
            thread.start();
            break;
        case "stop":
            isWanted = false;
            thread.join();
            break;
        default:
            String text = new String(new char[words.length > 1 ? Integer.parseInt(words[1]) : 0]).replace('\0', 'x');
            for (int i = Integer.parseInt(words[0]); i > 0; i--) {
                beat(last + 1, text);
            }
        }
        return last;
    }
}
