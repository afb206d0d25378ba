import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.rmi.Remote;
import java.rmi.RemoteException;
import java.rmi.server.UnicastRemoteObject;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** One of two JVMs that call each other, by RMI or by a plain socket. Each has one lock, which a call may need. */
public final class Peer {
    private static final Puppet.Guard LOCK = Puppet.guard(System.getProperty("lock", "m").charAt(0));
    private static final SynchronousQueue<Step> NEXT = new SynchronousQueue<>();
    private static final AtomicLong ARRIVED = new AtomicLong();
    private static final Service OWN = Peer::handle;
    private static Service other;

    private Peer() {}

    /** What each exports. */
    public interface Service extends Remote {
        void serve(boolean locked) throws RemoteException;

        /** Calls back until the count is 0, and throws if it was negative. */
        default int relay(int count) throws RemoteException {
            LockSupport.parkNanos(5_000_000); // @served
            if (count < 0) {
                throw new IllegalArgumentException("negative");
            }
            return count == 0 ? 0 : 1 + other.relay(count - 1);
        }
    }

    private interface Step {
        void run() throws Exception;
    }

    public static Object obey(String[] words) throws Exception {
        switch (words[0]) {
        case "export":
            export(words[1]);
            break;
        case "link":
            try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(Paths.get(words[1])))) {
                other = (Service)in.readObject();
            }
            break;
        case "listen":
            return listen();
        case "hold":
            Puppet.daemon("caller", () -> LOCK.hold(() -> take(Peer::follow)));
            NEXT.put(() -> {});
            break;
        case "call":
            NEXT.put(() -> other.serve(true));
            break;
        case "relay":
            try {
                return other.relay(Integer.parseInt(words[1]));
            } catch (IllegalArgumentException e) {
                return "refused";
            }
        case "ask":
            Puppet.daemon("asker", () -> take(() -> ask(Integer.parseInt(words[1]))));
            break;
        case "dial":
            NEXT.put(() -> dial(Integer.parseInt(words[1])));
            break;
        case "hammer":
            hammer();
            break;
        default:
            return ARRIVED.get();
        }
        return "done";
    }

    private static void take(Step step) {
        try {
            step.run();
        } catch (Exception otherHasEnded) {
            Puppet.rest();
        }
    }

    private static void ask(int count) throws RemoteException {
        int hops = other.relay(count); // @ask
        ARRIVED.addAndGet(hops + 1);   // @asked
    }

    private static void follow() throws Exception {
        for (;;) {
            NEXT.take().run();
        }
    }

    private static void handle(boolean locked) {
        ARRIVED.incrementAndGet();
        if (locked) {
            LOCK.hold(() -> LockSupport.parkNanos(100_000));
        }
    }

    private static ServerSocket open(int port) throws IOException {
        return new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
    }

    private static void export(String file) throws IOException {
        System.setProperty("java.rmi.server.hostname", "127.0.0.1");
        Puppet.hasServer = true;
        try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(Paths.get(file)))) {
            out.writeObject(UnicastRemoteObject.exportObject(OWN, 0, null, Peer::open));
        }
    }

    private static int listen() throws IOException {
        ServerSocket listener = open(0);
        Puppet.daemon("handler", () -> take(() -> answer(listener.accept())));
        return listener.getLocalPort();
    }

    private static void answer(Socket socket) throws IOException {
        for (InputStream in = socket.getInputStream(); in.read() >= 0;) {
            handle(true);
            socket.getOutputStream().write(1);
        }
    }

    private static void dial(int port) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.getOutputStream().write(1);
            socket.getInputStream().read();
        }
    }

    /** Both call while they hold their locks, but only the first then needs the other's, so there is no deadlock. */
    private static void hammer() {
        boolean isFirst = System.getProperty("lock") == null;
        for (int i = 0; i < 4; i++) {
            Puppet.daemon("hammer-" + i, () -> {
                for (;;) {
                    LOCK.hold(() -> take(() -> other.serve(isFirst)));
                    take(() -> other.serve(true));
                }
            });
        }
    }
}
