package omis;

import java.util.List;

/** {@link Omis} for JMX consoles. Whoever may invoke its operations can run any code in this JVM. */
public interface OmisMXBean {
    /** The type of the notification that {@link #setLowMemoryShare} turns on. */
    String LOW_MEMORY = "omis.memory.low";

    /** As {@link Omis#version}. */
    String getVersion();

    /** As {@link Omis#countLoadedClasses}. */
    long getLoadedClassCount();

    /** As {@link Omis#threadStates}. */
    List<ThreadState> getThreadStates();

    /** 0 while notifications are off. */
    double getLowMemoryShare();

    /** From 0 to 1, as for {@link Omis#onLowMemory}; 0 turns them off. */
    void setLowMemoryShare(double share);

    /** As {@link Omis#gc}. */
    long gc();

    /** The live instances of the classes of this name, in every loader. */
    long countInstances(String className);

    /** As {@link Omis#histogram}. */
    List<ClassCount> histogram(int limit);

    /** A root path for each of up to so many instances. */
    List<String> whyReachable(String className, int limit);

    /** As {@link Omis#request}, with a line for each row. */
    List<String> request(String script);
}
