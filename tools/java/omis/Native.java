package omis;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** The native library, and how it is loaded. Call {@link #load} before the rest. */
final class Native {
    static final int LITERAL = 0;
    static final int STRING = 1;
    static final int BYTES = 2;

    private static final String PROPERTY = "omis.library";
    private static final int COPY_BYTES = 1 << 16;

    private static volatile boolean isLoaded;

    private Native() {}

    /** Not an initialiser, so that each failure has its reason, and a later try can succeed. */
    static void load() {
        if (!isLoaded) {
            loadOnce();
        }
    }

    private static synchronized void loadOnce() {
        if (isLoaded) {
            return;
        }
        String given = System.getProperty(PROPERTY);
        try {
            if (given == null) {
                loadCopy();
            } else {
                System.load(Paths.get(given).toAbsolutePath().toString());
            }
        } catch (IOException | UnsatisfiedLinkError | SecurityException failure) {
            throw new OmisException("cannot load the native library: " + failure +
                                            "; it needs a java.io.tmpdir that is writable and not "
                                            + "noexec, or -D" + PROPERTY + " set to the path of libomis-java.so",
                                    failure);
        }
        isLoaded = true;
    }

    /** A JVM loads one file into one class loader only, so each loader makes its own copy. */
    private static void loadCopy() throws IOException {
        String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        try (InputStream library = Native.class.getResourceAsStream("libomis-java-" + platform + ".so")) {
            if (library == null) {
                throw new OmisException(
                        "this omis.jar has no library for " + platform + "; build it there, which takes Linux", null);
            }
            // Only its owner can open it.
            Path copy = Files.createTempFile("libomis-java", ".so");
            try {
                try (OutputStream out = Files.newOutputStream(copy)) {
                    byte[] bytes = new byte[COPY_BYTES];
                    for (int count; (count = library.read(bytes)) >= 0;) {
                        out.write(bytes, 0, count);
                    }
                }
                System.load(copy.toAbsolutePath().toString());
            } finally {
                Files.deleteIfExists(copy);
            }
        }
    }

    /** For the native code. */
    private static void fail(byte[] message) {
        throw new OmisException(new String(message, StandardCharsets.UTF_8), null);
    }

    static native String version();

    /** One cell of a request's first row. It allocates nothing on the heap. */
    static native long number(String request, String column);

    static native long countInstances(Class<?> type, boolean withSubtypes);

    /** Null for a reference that has been cleared. */
    static native String token(Object object, boolean ofReferent);

    static native long open(boolean listens);

    static native void setTimeout(long session, long nanoseconds);

    static native void bind(long session, int position, int form, byte[] data);

    static native byte[] request(long session, byte[] script);

    /** The events that have come, or null. */
    static native byte[] take(long session);

    /** Until there may be more to take, or the session is disconnected. Other threads may use it meanwhile. */
    static native void await(long session);

    static native void disconnect(long session);

    static native void free(long session);
}
