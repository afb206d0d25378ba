package omis;

import javax.management.openmbean.CompositeData;

/** One line of a heap histogram. */
public final class ClassCount {
    private final String className;
    private final long instances;
    private final long bytes;

    ClassCount(Row row) {
        className = (String)row.get("class");
        instances = row.getLong("instances");
        bytes = row.getLong("bytes");
    }

    private ClassCount(CompositeData data) {
        className = (String)data.get("className");
        instances = (Long)data.get("instances");
        bytes = (Long)data.get("bytes");
    }

    /** For JMX, which makes no proxy of {@link OmisMXBean} without it. */
    public static ClassCount from(CompositeData data) {
        return new ClassCount(data);
    }

    /** As Class.getName gives it. */
    public String getClassName() {
        return className;
    }

    /** Those that are alive. */
    public long getInstances() {
        return instances;
    }

    /** Their own sizes together. */
    public long getBytes() {
        return bytes;
    }

    @Override
    public String toString() {
        return Text.safe(className) + ": " + instances + " instances, " + bytes + " bytes";
    }
}
