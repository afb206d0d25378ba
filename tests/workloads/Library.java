import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The classes of java.base, or on JDK 8 those under java in rt.jar: writes them out, or has the JVM verify them. */
public final class Library {
    private Library() {}

    public static void main(String[] arguments) throws Exception {
        Path jar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
        boolean isModular = !Files.exists(jar);
        Path root = isModular ? FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base")
                              : FileSystems.newFileSystem(jar, (ClassLoader)null).getPath("/");
        List<Path> files;
        try (Stream<Path> all = Files.walk(isModular ? root : root.resolve("java"))) {
            files = all.filter(file -> file.toString().endsWith(".class") && !file.endsWith("module-info.class"))
                            .distinct()
                            .collect(Collectors.toList());
        }
        if (arguments.length > 0) {
            write(files, Paths.get(arguments[0]));
            return;
        }
        for (Path file : files) {
            String name = root.relativize(file).toString();
            // Listing its members links a class, and so verifies it.
            Class.forName(name.substring(0, name.length() - ".class".length()).replace('/', '.'), false, null)
                    .getDeclaredConstructors();
        }
        System.out.println(files.size() + " verified");
    }

    /** Each file after its length. */
    private static void write(List<Path> files, Path to) throws IOException {
        try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(to)))) {
            for (Path file : files) {
                byte[] bytes = Files.readAllBytes(file);
                out.writeInt(bytes.length);
                out.write(bytes);
            }
        }
    }
}
