import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** A thread that rests in a class and a method whose names javac would refuse, and the JVM does not. */
public final class Masked extends ClassLoader {
    private Masked() {}

    /** It names no other class of ours, so that it can be defined under any name. */
    public static final class Face implements Runnable {
        @Override
        public void run() {
            disguised();
        }

        private static void disguised() {
            for (;;) {
                LockSupport.park();
            }
        }
    }

    /** As a class file spells a short ASCII name. */
    private static String constant(String name) {
        return "\1\0" + (char)name.length() + name;
    }

    public static Object obey(String[] words) throws IOException, ReflectiveOperationException {
        byte[] bytes = new String(Files.readAllBytes(Paths.get(words[0])), StandardCharsets.ISO_8859_1)
                               .replace(constant("Masked$Face"), constant("<!--<script><img src=x onerror=alert(1)>"))
                               .replace(constant("disguised"), constant("\033c\"\nforged 99"))
                               .getBytes(StandardCharsets.ISO_8859_1);
        Class<?> face = new Masked().defineClass(null, bytes, 0, bytes.length);
        Puppet.await(Puppet.daemon("masked", (Runnable)face.getConstructor().newInstance()), Thread.State.WAITING);
        return "done";
    }
}
