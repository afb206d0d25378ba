package omis;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads what encode.c writes. */
final class Decoder {
    /** In the order of omis.h. */
    private enum Type { NULL, BOOL, INT, REAL, STRING, BYTES, TOKEN, LIST, RECORD, DURATION, SIZE, SHARE, TIME }

    private static final Type[] TYPES = Type.values();

    private final ByteBuffer in;

    Decoder(byte[] bytes) {
        in = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
    }

    boolean hasReply() {
        return in.hasRemaining();
    }

    List<Row> reply() {
        List<Row> rows = new ArrayList<>();
        for (int count = in.getInt(); count > 0; count--) {
            rows.add(new Row(this));
        }
        return Collections.unmodifiableList(rows);
    }

    private byte[] bytes() {
        int length = in.getInt();
        if (length < 0) {
            return null;
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    String text() {
        byte[] bytes = bytes();
        return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
    }

    Token token() {
        String text = text();
        return text == null ? null : new Token(text);
    }

    Instant time() {
        long nanoseconds = in.getLong();
        return nanoseconds == 0 ? null : Instant.ofEpochSecond(0, nanoseconds);
    }

    Map<String, Object> columns() {
        return TYPES[in.get()] == Type.RECORD ? record() : Collections.<String, Object>emptyMap();
    }

    private Map<String, Object> record() {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int count = in.getInt(); count > 0; count--) {
            fields.put(text(), value());
        }
        return Collections.unmodifiableMap(fields);
    }

    private List<Object> list() {
        List<Object> items = new ArrayList<>();
        for (int count = in.getInt(); count > 0; count--) {
            items.add(value());
        }
        return Collections.unmodifiableList(items);
    }

    private Object value() {
        switch (TYPES[in.get()]) {
        case BOOL:
            return in.getLong() != 0;
        case INT:
        case SIZE:
            return in.getLong();
        case REAL:
        case SHARE:
            return in.getDouble();
        case STRING:
            return text();
        case BYTES:
            return bytes();
        case TOKEN:
            return token();
        case LIST:
            return list();
        case RECORD:
            return record();
        case DURATION:
            return Duration.ofNanos(in.getLong());
        case TIME:
            return Instant.ofEpochSecond(0, in.getLong());
        default:
            return null;
        }
    }
}
