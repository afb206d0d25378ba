package omis;

import java.time.Instant;
import java.util.Map;

/**
 * One row of a reply. A value is null, or a Boolean, Long (sizes too, in bytes), Double (shares too, with 1.0 for all),
 * String, byte[], {@link Token}, Duration, Instant, List or Map.
 */
public final class Row {
    private final String service;
    private final Token object;
    private final String status;
    private final String error;
    private final Token request;
    private final String event;
    private final Instant time;
    private final Map<String, Object> columns;

    Row(Decoder in) {
        service = in.text();
        object = in.token();
        status = in.text();
        error = in.text();
        request = in.token();
        event = in.text();
        time = in.time();
        columns = in.columns();
    }

    /** The service that gave it. */
    public String getService() {
        return service;
    }

    /** What it is about, or null. */
    public Token getObject() {
        return object;
    }

    /**
     * {@code ok}, {@code unknown_object}, {@code unsupported}, {@code timeout}, {@code dropped}, {@code failed} and so
     * on.
     */
    public String getStatus() {
        return status;
    }

    /** Whether the status is {@code ok}. */
    public boolean isOk() {
        return status.equals("ok");
    }

    /** The cause and the remedy, or null if it is ok. */
    public String getError() {
        return error;
    }

    /** The conditional request that caused it, or null. */
    public Token getRequest() {
        return request;
    }

    /** The event that caused it, or null. */
    public String getEvent() {
        return event;
    }

    /** When that happened, or null. */
    public Instant getTime() {
        return time;
    }

    /** All columns, in their order. */
    public Map<String, Object> getColumns() {
        return columns;
    }

    /** Null if there is no such column, or its value is unknown. */
    public Object get(String column) {
        return columns.get(column);
    }

    /** Of an integer or a size; -1 if it is unknown. */
    public long getLong(String column) {
        Object value = get(column);
        return value == null ? -1 : (Long)value;
    }

    Row requireOk() {
        if (!isOk()) {
            throw new OmisException(Text.safe(error), null);
        }
        return this;
    }

    /** One line, with control characters escaped. */
    @Override
    public String toString() {
        return Text.safe(service + (object == null ? "" : " " + object) + " " +
                         (isOk() ? columns : status + ": " + error));
    }
}
