import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import javax.management.JMException;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;
import javax.management.openmbean.CompositeDataSupport;
import javax.management.openmbean.CompositeType;
import javax.management.openmbean.OpenType;
import javax.management.openmbean.SimpleType;

/** MBeans with awkward names, and the JVM's own names for its pools and collectors. */
public final class Gauges {
    private Gauges() {}

    /** Its attributes. */
    public interface QueueMBean {
        long getWaitingJobs();
        boolean isOpen();
        double getRatio();
        String getOwner();
    }

    /** An application's bean. */
    public static final class Queue implements QueueMBean {
        @Override
        public long getWaitingJobs() {
            return 7;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public double getRatio() {
            return 0.25;
        }

        @Override
        public String getOwner() {
            return "alice";
        }
    }

    /** Its attribute. */
    public interface MazeMBean {
        CompositeData getWays() throws JMException;
    }

    /** Each item of its value is the value again. */
    public static final class Maze implements MazeMBean {
        @Override
        public CompositeData getWays() throws JMException {
            String[] keys = {"a", "b", "c", "d", "e", "f"};
            OpenType<?>[] types = new OpenType<?>[ keys.length ];
            java.util.Arrays.fill(types, SimpleType.STRING);
            return new CompositeDataSupport(new CompositeType("way", "way", keys, keys, types), keys, keys) {
                private static final long serialVersionUID = 1;

                @Override
                public Object get(String key) {
                    return this;
                }
            };
        }
    }

    /** Lines as a scrape has them, without a JVM's labels, and joined by semicolons. */
    private static String describe() {
        StringBuilder lines = new StringBuilder();
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() == java.lang.management.MemoryType.HEAP) {
                lines.append("jvm_memory_pool_used_bytes{*,pool=\"" + pool.getName() + "\"} *;");
            }
        }
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            lines.append("jvm_gc_collection_seconds_count{*,gc=\"" + collector.getName() + "\"} " +
                         collector.getCollectionCount() + ";");
        }
        return lines + "jvm_memory_max_bytes{*,area=\"heap\"} " + Runtime.getRuntime().maxMemory() + ";";
    }

    public static Object obey(String[] words) throws JMException {
        if (words[0].equals("describe")) {
            return describe();
        }
        if (words[0].equals("maze")) {
            return ManagementFactory.getPlatformMBeanServer().registerMBean(new Maze(), new ObjectName("maze:n=1"));
        }
        String[] names = {"shop:type=Queue,name=orders",
                          "shop:type=Queue,name=" + ObjectName.quote("a\"b\\c\n\033[2J,x=1} 9") +
                                  ",node=x,1=y,a-b=p,a.b=q",
                          "twins:type=x-y", "twins:type=x.y"};
        for (String name : names) {
            ManagementFactory.getPlatformMBeanServer().registerMBean(new Queue(), new ObjectName(name));
        }
        return "done";
    }
}
