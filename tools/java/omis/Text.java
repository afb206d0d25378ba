package omis;

/** Makes the application's text harmless for a terminal or a log. */
final class Text {
    private Text() {}

    static String safe(String text) {
        StringBuilder safe = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            int type = Character.getType(next);
            if (type == Character.CONTROL || type == Character.FORMAT || type == Character.LINE_SEPARATOR ||
                type == Character.PARAGRAPH_SEPARATOR) {
                safe.append(String.format("\\u%04x", (int)next));
            } else {
                safe.append(next);
            }
        }
        return safe.toString();
    }
}
