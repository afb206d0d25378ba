import java.lang.management.ClassLoadingMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryManagerMXBean;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.lang.management.OperatingSystemMXBean;
import java.lang.management.RuntimeMXBean;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;

/** What the JVM's own beans say, as "|ROW.COLUMN=VALUE|" under the names that omis uses. */
public final class Oracle {
    private static final StringBuilder FACTS = new StringBuilder();

    private Oracle() {}

    public static Object obey(String[] words) {
        FACTS.setLength(0);
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            addPool(pool);
        }
        for (MemoryManagerMXBean manager : ManagementFactory.getMemoryManagerMXBeans()) {
            add(manager.getName() + ".pools", Arrays.toString(manager.getMemoryPoolNames()));
        }
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            add(collector.getName() + ".collections", collector.getCollectionCount());
            add(collector.getName() + ".collection_time", collector.getCollectionTime() * 1_000_000);
        }
        addCounts();
        addRuntime();
        return FACTS + "|";
    }

    private static void add(String name, Object value) {
        FACTS.append('|').append(name).append('=').append(value);
    }

    private static void addPool(MemoryPoolMXBean pool) {
        String name = pool.getName();
        MemoryUsage usage = pool.getUsage();
        add(name + ".heap", pool.getType() == MemoryType.HEAP);
        add(name + ".init", usage.getInit());
        add(name + ".used", usage.getUsed());
        add(name + ".committed", usage.getCommitted());
        add(name + ".max", usage.getMax());
        add(name + ".peak", pool.getPeakUsage().getUsed());
        add(name + ".collected", pool.getCollectionUsage() == null ? -1 : pool.getCollectionUsage().getUsed());
        add(name + ".managers", Arrays.toString(pool.getMemoryManagerNames()));
        if (pool.isUsageThresholdSupported()) {
            add(name + ".threshold", pool.getUsageThreshold());
        }
    }

    private static void addCounts() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        add(".threads_live", threads.getThreadCount());
        add(".threads_peak", threads.getPeakThreadCount());
        add(".threads_daemon", threads.getDaemonThreadCount());
        add(".threads_started", threads.getTotalStartedThreadCount());
        add(".classes_loaded", classes.getLoadedClassCount());
        add(".classes_total", classes.getTotalLoadedClassCount());
        add(".classes_unloaded", classes.getUnloadedClassCount());
        add(".compile_time", ManagementFactory.getCompilationMXBean().getTotalCompilationTime() * 1_000_000);
        add("contention.enabled", threads.isThreadContentionMonitoringEnabled());
        add("cpu_time.enabled", threads.isThreadCpuTimeEnabled());
        add("verbose_gc.enabled", ManagementFactory.getMemoryMXBean().isVerbose());
        add("verbose_class.enabled", classes.isVerbose());
    }

    private static void addRuntime() {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        OperatingSystemMXBean system = ManagementFactory.getOperatingSystemMXBean();
        add(".vm_name", runtime.getVmName());
        add(".vm_vendor", runtime.getVmVendor());
        add(".vm_version", runtime.getVmVersion());
        add(".spec_name", runtime.getSpecName());
        add(".spec_vendor", runtime.getSpecVendor());
        add(".spec_version", runtime.getSpecVersion());
        add(".class_path", runtime.getClassPath());
        add(".library_path", runtime.getLibraryPath());
        add(".boot_class_path", runtime.isBootClassPathSupported() ? runtime.getBootClassPath() : -1);
        add(".compiler", ManagementFactory.getCompilationMXBean().getName());
        add(".os_name", system.getName());
        add(".os_version", system.getVersion());
        add(".os_arch", system.getArch());
        add(".cpus", system.getAvailableProcessors());
        add(".descriptors_max", ((com.sun.management.UnixOperatingSystemMXBean)system).getMaxFileDescriptorCount());
    }
}
