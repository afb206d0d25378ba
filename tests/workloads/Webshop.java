import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.LifecycleException;
import org.apache.catalina.WebResourceRoot.ResourceSetType;
import org.apache.catalina.startup.Tomcat;

/** Tomcat, with a servlet that never forgets a visit, and that deadlocks by calling itself for an order. */
public final class Webshop {
    private static final Puppet.Guard STOCK = Puppet.guard('m');
    private static final Set<Class<?>> TWINS = ConcurrentHashMap.newKeySet();
    private static final int RARE_ORDERS = 1000;
    private static final AtomicLong PAID = new AtomicLong();
    private static final AtomicLong PAID_RARELY = new AtomicLong();
    private static int port;
    private static Context context;

    private Webshop() {}

    static final class Visit { final byte[] page = new byte[8192]; }

    static final class Audit {
        static final Map<Long, Visit> RECENT = new ConcurrentHashMap<>();

        private Audit() {}
    }

    static final class Page extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            if (request.getRequestURI().equals("/pay")) {
                response.getWriter().println(pay(Integer.parseInt(request.getParameter("order"))));
                return;
            }
            if (request.getRequestURI().equals("/order")) {
                STOCK.hold(() -> fetch("/"));
            }
            STOCK.hold(() -> Audit.RECENT.put(System.nanoTime(), new Visit()));
            response.getWriter().println("thanks");
        }
    }

    private static String pay(int order) {
        String receipt = "receipt-" + order;
        (order < RARE_ORDERS ? PAID : PAID_RARELY).incrementAndGet(); // @pay
        return receipt;
    }

    /** A customer who never leaves. */
    private static void keepPaying() {
        for (int order = 0;; order = (order + 1) % RARE_ORDERS) {
            try {
                fetch("/pay?order=" + order);
            } catch (IllegalStateException isExiting) {
                Puppet.rest();
            }
            LockSupport.parkNanos(5_000_000);
        }
    }

    public static Object obey(String[] words) throws Exception {
        for (int i = words[0].equals("payers") ? Integer.parseInt(words[1]) : 0; i > 0; i--) {
            Puppet.daemon("payer-" + i, Webshop::keepPaying);
        }
        if (words[0].equals("pay")) {
            Puppet.daemon("rare-payer", () -> fetch("/pay?order=" + words[1]));
        }
        if (words[0].startsWith("paid")) {
            return (words[0].equals("paid") ? PAID : PAID_RARELY).get();
        }
        if (words[0].equals("start")) {
            start(words[1]);
        }
        for (int i = words[0].equals("visit") ? Integer.parseInt(words[1]) : 0; i > 0; i--) {
            fetch("/");
        }
        if (words[0].equals("reload")) {
            return reload(words[1]);
        }
        if (words[0].equals("crowd")) {
            crowd(Integer.parseInt(words[1]));
        }
        if (words[0].equals("forget")) {
            Audit.RECENT.clear();
        }
        if (words[0].equals("order")) {
            Puppet.daemon("customer", () -> fetch("/order"));
        }
        return port;
    }

    /** Has the application's loader define a class, before and after a reload. Gives how many copies there are. */
    private static long reload(String classes) throws ClassNotFoundException {
        for (int i = 0; i < 2; i++) {
            context.getResources().createWebResourceSet(ResourceSetType.PRE, "/WEB-INF/classes", classes, null, "/");
            TWINS.add(Class.forName("Puppet$Twin", true, context.getLoader().getClassLoader()));
            if (i == 0) {
                context.reload();
            }
        }
        Logger.getLogger("").setLevel(Level.INFO);
        return TWINS.size();
    }

    /** Four customers at once, each with that many visits. */
    private static void crowd(int visits) throws InterruptedException {
        Thread[] customers = new Thread[4];
        java.util.Arrays.setAll(customers, i -> Puppet.daemon("customer-" + i, () -> {
            for (int left = visits; left > 0; left--) {
                fetch("/");
            }
        }));
        for (Thread customer : customers) {
            customer.join();
        }
    }

    private static void fetch(String path) {
        try (InputStream in = URI.create("http://127.0.0.1:" + port + path).toURL().openStream()) {
            while (in.read() >= 0) {
                continue;
            }
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    private static void start(String directory) throws LifecycleException {
        Logger.getLogger("").setLevel(Level.SEVERE);
        Puppet.hasServer = true;
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(directory);
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "page", new Page());
        context.addServletMappingDecoded("/", "page");
        tomcat.start();
        port = tomcat.getConnector().getLocalPort();
    }
}
