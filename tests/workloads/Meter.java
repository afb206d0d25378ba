import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.JMException;
import javax.management.ObjectName;

/** An MBean that counts how often it is read. */
public final class Meter {
    private static final AtomicLong READS = new AtomicLong();

    public interface MeterMXBean {
        long getReads();
    }

    private Meter() {}

    public static Object obey(String[] words) throws JMException {
        if (words[0].equals("register")) {
            MeterMXBean bean = READS::incrementAndGet;
            ManagementFactory.getPlatformMBeanServer().registerMBean(bean, new ObjectName("meter:type=Meter"));
        }
        return READS.get();
    }
}
