import java.util.logging.Level;
import java.util.logging.LogManager;
import java.util.logging.Logger;

/** A logger in each of three frameworks, and a LogManager that is installed late. */
public final class Logs {
    private static final String NAME = "com.shop.Cart";
    private static Logger kept;

    private Logs() {}

    /** As an application server has. */
    public static final class Manager extends LogManager {}

    public static Object obey(String[] words) {
        if (words[0].equals("install")) {
            System.setProperty("java.util.logging.manager", "Logs$Manager");
            return LogManager.getLogManager().getClass().getName();
        }
        kept = Logger.getLogger(NAME);
        return kept.isLoggable(Level.FINE) + " " + Others.debug();
    }

    /** Apart, since their jars may be absent. */
    private static final class Others {
        static String debug() {
            org.slf4j.Logger logback = org.slf4j.LoggerFactory.getLogger(NAME);
            return logback.isTraceEnabled() + " " +
                    org.apache.logging.log4j.LogManager.getLogger(NAME).isDebugEnabled();
        }
    }
}
