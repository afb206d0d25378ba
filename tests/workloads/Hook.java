package java.omis;

/** Stands in for the agent's class, where rewritten classes run with no agent. */
public final class Hook {

    private Hook() {}

    public static long fire(Object result, long bits, int code, long start) {
        return 0;
    }

    public static long fireWith(Object result, long bits, int code, long start, Object self, Object o1, Object o2,
                                Object o3, Object o4, Object o5, Object o6, Object o7, Object o8, long b1, long b2,
                                long b3, long b4, long b5, long b6, long b7, long b8) {
        return 0;
    }

    public static long bits(double real) {
        return 0;
    }

    public static long now() {
        return 0;
    }
}
