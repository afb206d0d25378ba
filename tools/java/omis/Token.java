package omis;

/** The name of a thread, class, method, object or request. As an argument of a request it stands for that. */
public final class Token {
    private final String text;

    Token(String text) {
        this.text = text;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Token && ((Token)other).text.equals(text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    /** As a request writes it, such as {@code t_27_j_1}. */
    @Override
    public String toString() {
        return text;
    }
}
