import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.management.MBeanServerConnection;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/**
 * The benchmark's peer. It polls the heaps of JVMs over JMX, and stays connected until its input ends. For each line
 * "heap N" or "dump N", it reads the heaps or dumps the threads of N JVMs at once, and answers with the nanoseconds.
 */
public final class JmxPoller {
    private static final int POLLS = 100;

    private JmxPoller() {}

    public static void main(String[] urls) throws Exception {
        List<Callable<Object>> dumps = new ArrayList<>();
        List<Callable<Object>> heaps = new ArrayList<>();
        for (String url : urls) {
            MBeanServerConnection server =
                    JMXConnectorFactory.connect(new JMXServiceURL(url)).getMBeanServerConnection();
            MemoryMXBean memory = ManagementFactory.newPlatformMXBeanProxy(server, ManagementFactory.MEMORY_MXBEAN_NAME,
                                                                           MemoryMXBean.class);
            for (int i = 0; i < POLLS; i++) {
                memory.getHeapMemoryUsage();
            }
            ThreadMXBean threads = ManagementFactory.newPlatformMXBeanProxy(
                    server, ManagementFactory.THREAD_MXBEAN_NAME, ThreadMXBean.class);
            heaps.add(memory::getHeapMemoryUsage);
            dumps.add(() -> threads.dumpAllThreads(false, false));
        }
        System.out.println("= ready");
        ExecutorService pool = Executors.newFixedThreadPool(urls.length);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            List<Callable<Object>> work =
                    (words[0].equals("heap") ? heaps : dumps).subList(0, Integer.parseInt(words[1]));
            long start = System.nanoTime();
            for (Future<Object> result : pool.invokeAll(work)) {
                result.get();
            }
            System.out.println("= " + (System.nanoTime() - start));
        }
        pool.shutdown();
    }
}
