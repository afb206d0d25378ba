package omis;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** A chain of strong references that keeps an object alive. It does not keep it alive itself. */
public final class RootPath {
    private final String root;
    private final Token thread;
    private final List<String> steps;

    RootPath(Row row) {
        List<String> found = new ArrayList<>();
        for (Object each : (List<?>)row.get("path")) {
            Map<?, ?> step = (Map<?, ?>)each;
            String field = step.get("field") == null ? "" : (String)step.get("field");
            found.add(step.get("class") + (field.isEmpty() || field.startsWith("[") ? "" : ".") + field);
            if (step.get("skipped") != null) {
                found.add("(" + step.get("skipped") + " more)");
            }
        }
        root = (String)row.get("root");
        thread = (Token)row.get("thread");
        steps = Collections.unmodifiableList(found);
    }

    /**
     * Where it begins: {@code static}, {@code stack}, {@code thread}, {@code jni}, {@code class}, {@code monitor} or
     * {@code jvm}.
     */
    public String getRoot() {
        return root;
    }

    /** The thread that is the root, or has it on its stack. Otherwise null. */
    public Token getThread() {
        return thread;
    }

    /** From the root on, each a class with the field or index that leads further. The last is the object's class. */
    public List<String> getSteps() {
        return steps;
    }

    @Override
    public String toString() {
        return Text.safe(root + (thread == null ? "" : " of " + thread) + ": " + String.join(" -> ", steps));
    }
}
