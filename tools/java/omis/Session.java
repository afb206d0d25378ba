package omis;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A tool's connection to its own JVM. Its conditional requests, aggregations, probes, profiles and suspensions end when
 * it is closed. Any thread may use it, and its requests take turns.
 */
public final class Session implements AutoCloseable {
    private static final int MOST_ARGUMENTS = 9;
    private static final long RETRY_NANOSECONDS = 100_000_000;

    private final Object lock = new Object();
    private final long handle;
    private final Consumer<List<Row>> listener;
    private volatile boolean isClosed;

    private Session(Consumer<List<Row>> listener) {
        Native.load();
        this.listener = listener;
        handle = Native.open(listener != null);
    }

    /** The listener's thread frees the handle, if there is one. */
    static Session open(Consumer<List<Row>> listener) {
        Session session = new Session(listener);
        boolean isReady = listener == null;
        try {
            if (!isReady) {
                Thread thread = new Thread(session::listen, "omis-listener");
                thread.setDaemon(true);
                thread.start();
                isReady = true;
            }
        } finally {
            if (!isReady) {
                Native.disconnect(session.handle);
                Native.free(session.handle);
            }
        }
        return session;
    }

    /**
     * Runs requests, and gives the rows of their answers. A row that is not ok does not throw.
     *
     * @param script one request or several, in which {@code []} is this JVM
     * @param arguments {@code $1} to {@code $9}. Strings, booleans, numbers, durations, byte arrays and null are
     *     values, and an array of objects is a list. A thread, a class or any other object becomes its token
     * @throws OmisException if the script is rejected, and then none of it has run
     */
    public List<Row> request(String script, Object... arguments) {
        if (arguments.length > MOST_ARGUMENTS) {
            throw new IllegalArgumentException("a request takes " + MOST_ARGUMENTS + " arguments at most");
        }
        byte[] text = encode(script);
        byte[][] bound = new byte[arguments.length][];
        for (int i = 0; i < arguments.length; i++) {
            Object value = arguments[i];
            bound[i] = value instanceof byte[] ? (byte[])value
                                               : encode(value instanceof String ? (String)value : literal(value));
        }
        byte[] reply;
        synchronized (lock) {
            requireOpen();
            for (int i = 0; i < arguments.length; i++) {
                Native.bind(handle, i + 1, form(arguments[i]), bound[i]);
            }
            reply = Native.request(handle, text);
        }
        return new Decoder(reply).reply();
    }

    /** Sets the deadline of each later request, which is ten minutes at first. */
    public void setTimeout(Duration timeout) {
        synchronized (lock) {
            requireOpen();
            Native.setTimeout(handle, timeout.toNanos());
        }
    }

    /** Waits for a request that is under way. A call of the listener may still be running when it returns. */
    @Override
    public void close() {
        synchronized (lock) {
            if (isClosed) {
                return;
            }
            isClosed = true;
            Native.disconnect(handle);
            if (listener == null) {
                Native.free(handle);
            }
        }
    }

    private void requireOpen() {
        if (isClosed) {
            throw new IllegalStateException("the session is closed; open another");
        }
    }

    private static byte[] encode(String text) {
        if (text.indexOf('\0') >= 0) {
            throw new IllegalArgumentException("the text has a NUL; write it as \\0 in a string of the request");
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    private static int form(Object value) {
        return value instanceof byte[] ? Native.BYTES : value instanceof String ? Native.STRING : Native.LITERAL;
    }

    private static String literal(Object value) {
        if (value instanceof Object[]) {
            StringJoiner list = new StringJoiner(", ", "[", "]");
            for (Object item : (Object[])value) {
                list.add(literal(item));
            }
            return list.toString();
        }
        if (value instanceof String) {
            return '"' +
                    ((String)value)
                            .replace("\\", "\\\\")
                            .replace("\"", "\\\"")
                            .replace("\n", "\\n")
                            .replace("\r", "\\r") +
                    '"';
        }
        if (value instanceof Duration) {
            return ((Duration)value).toNanos() + "ns";
        }
        boolean isReal = value instanceof Double || value instanceof Float;
        // These have no literal, and would be bound as strings.
        if (isReal ? !Double.isFinite(((Number)value).doubleValue()) : Long.valueOf(Long.MIN_VALUE).equals(value)) {
            throw new IllegalArgumentException("a request has no " + value + "; give null for what is unknown");
        }
        boolean isWhole =
                value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte;
        return value == null || isWhole || isReal || value instanceof Boolean || value instanceof Token
                ? String.valueOf(value)
                : Native.token(value, false);
    }

    private void listen() {
        while (!isClosed) {
            try {
                listenOnce();
            } catch (OutOfMemoryError | OmisException starved) {
                // A full heap is when a listener is needed most, so it lives on.
                LockSupport.parkNanos(RETRY_NANOSECONDS);
            }
        }
        synchronized (lock) {
            Native.free(handle);
        }
    }

    private void listenOnce() {
        byte[] events;
        synchronized (lock) {
            if (isClosed) {
                return;
            }
            events = Native.take(handle);
        }
        if (events == null) {
            Native.await(handle);
            return;
        }
        for (Decoder decoder = new Decoder(events); decoder.hasReply() && !isClosed;) {
            List<Row> rows = decoder.reply();
            try {
                listener.accept(rows);
            } catch (Throwable thrown) {
                report(thrown);
            }
        }
    }

    private static void report(Throwable thrown) {
        try {
            Thread.currentThread().getUncaughtExceptionHandler().uncaughtException(Thread.currentThread(), thrown);
        } catch (RuntimeException | Error ignored) {
            // The JVM ignores what a handler throws, too.
        }
    }
}
