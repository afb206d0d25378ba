package omis;

/** The agent cannot start, or a request is rejected or fails. The message has the cause and the remedy. */
public final class OmisException extends RuntimeException {
    private static final long serialVersionUID = 1;

    OmisException(String message, Throwable cause) {
        super(message, cause);
    }
}
