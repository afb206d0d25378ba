import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;

/** The benchmark's peer: polls a JVM's heap over JMX, and stays connected until its input ends. */
public final class JmxPoller {
    private static final int POLLS = 100;

    private JmxPoller() {}

    public static void main(String[] arguments) throws IOException {
        try (JMXConnector connector = JMXConnectorFactory.connect(new JMXServiceURL(arguments[0]))) {
            MemoryMXBean memory = ManagementFactory.newPlatformMXBeanProxy(
                    connector.getMBeanServerConnection(), ManagementFactory.MEMORY_MXBEAN_NAME, MemoryMXBean.class);
            for (int i = 0; i < POLLS; i++) {
                memory.getHeapMemoryUsage();
            }
            System.out.println("= ready");
            System.in.read();
        }
    }
}
