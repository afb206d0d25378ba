package omis;

import java.util.List;

/** A memory pool has reached its threshold. */
public final class LowMemory {
    private final String pool;
    private final boolean isHeap;
    private final long used;
    private final long max;

    static final String FIELDS = "[$pool, $heap, $used, $max]";

    LowMemory(List<?> fields) {
        pool = (String)fields.get(0);
        isHeap = Boolean.TRUE.equals(fields.get(1));
        used = (Long)fields.get(2);
        max = fields.get(3) == null ? -1 : (Long)fields.get(3);
    }

    /** Its name. */
    public String getPool() {
        return pool;
    }

    /** Whether it is part of the heap. */
    public boolean isHeap() {
        return isHeap;
    }

    /** In bytes; of a collected pool, after the collection. */
    public long getUsed() {
        return used;
    }

    /** In bytes, or -1 if it has no limit. */
    public long getMax() {
        return max;
    }

    @Override
    public String toString() {
        return pool + ": " + used + " of " + max + " bytes";
    }
}
