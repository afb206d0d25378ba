package omis;

import java.time.Duration;
import javax.management.openmbean.CompositeData;

/** What one thread was doing. */
public final class ThreadState {
    private final long id;
    private final String name;
    private final Thread.State state;
    private final long cpuTime;
    private final String lock;
    private final long lockOwnerId;

    ThreadState(Row row) {
        Object owner = row.get("lock_owner");
        Duration used = (Duration)row.get("cpu_time");
        id = row.getLong("id");
        name = (String)row.get("name");
        state = Thread.State.valueOf((String)row.get("state"));
        cpuTime = used == null ? -1 : used.toNanos();
        lock = (String)row.get("lock");
        lockOwnerId = owner == null ? -1 : Long.parseLong(owner.toString().split("_")[1]);
    }

    private ThreadState(CompositeData data) {
        id = (Long)data.get("id");
        name = (String)data.get("name");
        state = Thread.State.valueOf((String)data.get("state"));
        cpuTime = (Long)data.get("cpuTime");
        lock = (String)data.get("lock");
        lockOwnerId = (Long)data.get("lockOwnerId");
    }

    /** For JMX, which makes no proxy of {@link OmisMXBean} without it. */
    public static ThreadState from(CompositeData data) {
        return new ThreadState(data);
    }

    /** As Thread.getId gives it. */
    public long getId() {
        return id;
    }

    /** Its name. */
    public String getName() {
        return name;
    }

    /** Its state. */
    public Thread.State getState() {
        return state;
    }

    /** In nanoseconds, or -1 if it is unknown. */
    public long getCpuTime() {
        return cpuTime;
    }

    /** The class and identity hash of what it waits for, or null. */
    public String getLock() {
        return lock;
    }

    /** The thread that holds that, or -1. */
    public long getLockOwnerId() {
        return lockOwnerId;
    }

    @Override
    public String toString() {
        return Text.safe("\"" + name + "\" " + state + (lock == null ? "" : " on " + lock));
    }
}
