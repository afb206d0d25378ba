import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import javax.management.Attribute;
import javax.management.JMX;
import javax.management.MBeanServer;
import javax.management.Notification;
import javax.management.ObjectName;
import javax.management.RuntimeMBeanException;
import javax.management.openmbean.CompositeData;
import omis.ClassCount;
import omis.LowMemory;
import omis.Omis;
import omis.OmisException;
import omis.OmisMXBean;
import omis.Row;
import omis.Session;
import omis.ThreadState;
import org.junit.Test;

/** The Java API, in a JVM with no daemon and no agent. tests/system/java.c runs it. */
public final class OmisTest {
    private static final long PATIENCE_SECONDS = 40;
    private static final List<Object> CACHE = new ArrayList<>();

    interface Part {}

    static final class Foo {
        final Bar left = new Bar();
        final Bar right = new Bar();

        static final class Bar implements Part {}
    }

    static final class Leak { final String label = "caf\u00e9 \ud83d\ude00"; }

    static final class Late {}

    private static Foo foo;

    private static int work(int amount) {
        return amount * 2;
    }

    private static void eventually(BooleanSupplier condition) {
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (!condition.getAsBoolean()) {
            assertTrue("it never came to hold", System.nanoTime() < end);
            Thread.yield();
        }
    }

    private static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
        T item = queue.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
        assertTrue("nothing came", item != null);
        return item;
    }

    private static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans()
                .stream()
                .mapToLong(GarbageCollectorMXBean::getCollectionCount)
                .sum();
    }

    private static long threadsNamed(String name) {
        return Thread.getAllStackTraces().keySet().stream().filter(thread -> thread.getName().equals(name)).count();
    }

    @Test
    public void countsFallOnceTheReferencesAreDropped() {
        foo = new Foo();
        assertEquals(1, Omis.countInstances(Foo.class));
        assertEquals(2, Omis.countInstances(Foo.Bar.class));
        assertEquals(0, Omis.countInstances(Part.class, false));
        assertEquals(2, Omis.countInstances(Part.class));
        assertEquals(2, Omis.histogram(0)
                                .stream()
                                .filter(each -> each.getClassName().equals("OmisTest$Foo$Bar"))
                                .mapToLong(ClassCount::getInstances)
                                .sum());

        foo = null;
        long before = collections();
        assertTrue(Omis.gc() > 0);
        assertTrue(collections() > before);
        assertEquals(0, Omis.countInstances(Foo.class));
        assertEquals(0, Omis.countInstances(Foo.Bar.class));
    }

    @Test
    public void countingAllocatesNothingAndLoadsNoClass() throws ClassNotFoundException {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean)ManagementFactory.getThreadMXBean();
        java.lang.management.ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long self = Thread.currentThread().getId();
        long[] spent = new long[2];
        // The first round links the calls, and the difference of two readings is what a reading itself takes.
        for (int round = 0; round < spent.length; round++) {
            long first = threads.getThreadAllocatedBytes(self);
            long second = threads.getThreadAllocatedBytes(self);
            Omis.gc();
            Omis.countInstances(String.class);
            Omis.countInstances(Object.class, true);
            Omis.countLoadedClasses();
            spent[round] = threads.getThreadAllocatedBytes(self) - second - (second - first);
        }
        assertEquals(0, spent[1]);
        eventually(() -> Omis.countLoadedClasses() == classes.getLoadedClassCount());
        long loaded = Omis.countLoadedClasses();
        Class.forName("OmisTest$Late");
        assertEquals(loaded + 1, Omis.countLoadedClasses());
    }

    @Test
    public void saysWhetherAndWhyAnObjectIsReachable() {
        CACHE.add(new Leak());
        WeakReference<Object> leak = new WeakReference<>(CACHE.get(0));
        assertEquals(
                "static: OmisTest.CACHE -> java.util.ArrayList.elementData -> [Ljava.lang.Object;[0] -> OmisTest$Leak",
                Omis.whyReachable(leak).get().toString());
        CACHE.clear();
        assertFalse(Omis.isReachable(leak));
        Omis.gc();
        assertEquals(null, leak.get());
        assertFalse(Omis.isReachable(leak));
    }

    @Test
    public void givesThreadStatesAsTheJvmDoes() throws InterruptedException {
        Object lock = new Object();
        Thread blocked = new Thread(() -> {
            synchronized (lock) {
                work(1);
    }
}, "blocked\033[2J");
synchronized (lock) {
    blocked.start();
    eventually(() -> blocked.getState() == Thread.State.BLOCKED);
    ThreadState state = Omis.threadStates().stream().filter(each -> each.getId() == blocked.getId()).findAny().get();
    assertEquals(blocked.getName(), state.getName());
    assertEquals(Thread.State.BLOCKED, state.getState());
    assertEquals(Thread.currentThread().getId(), state.getLockOwnerId());
    assertFalse(state.toString().contains("\033"));
}
blocked.join();
}

@Test
public void tellsOfLowMemory() throws InterruptedException {
    BlockingQueue<LowMemory> heard = new LinkedBlockingQueue<>();
    Session session = Omis.onLowMemory(0.5, heard::add);
    try {
        while (heard.isEmpty() && CACHE.size() < 400) {
            CACHE.add(new byte[100_000]);
        }
        Omis.gc();
        LowMemory low = next(heard);
        assertTrue(low.toString(), low.isHeap() && low.getUsed() >= low.getMax() / 2);
    } finally {
        CACHE.clear();
        session.close();
    }
    eventually(() -> threadsNamed("omis-listener") == 0);
    assertThrows(IllegalArgumentException.class, () -> Omis.onLowMemory(90, heard::add));
}

@Test
public void runsAnyLocalRequest() throws InterruptedException {
    Object[] given = {"\u00e9\"$", 7, -1.5, true, null, Duration.ofMillis(3)};
    assertEquals(Arrays.asList("\u00e9\"$", 7L, -1.5, true, null, Duration.ofMillis(3)),
                 Omis.request(":print([$1, $2, $3, $4, $5, $6])", given).get(0).get("values"));
    Object[] reals = {Double.MAX_VALUE, -Double.MIN_VALUE, 1e7};
    assertEquals(Arrays.asList(reals), Omis.request(":print([$1, $2, $3])", reals).get(0).get("values"));
    assertArrayEquals(
            new byte[] {0, 1},
            (byte[])((List<?>)Omis.request(":print([$1])", (Object) new byte[] {0, 1}).get(0).get("values")).get(0));
    Leak leak = new Leak();
    assertTrue(Omis.request(":object_get_info([$1])", leak).get(0).get("fields").toString().contains(leak.label));
    assertEquals("OmisTest$Leak", Omis.request(":class_get_info([$1])", Leak.class).get(0).get("name"));
    assertEquals(Thread.currentThread().getName(),
                 Omis.request(":thread_get_info([$1])", Thread.currentThread()).get(0).get("name"));
    assertEquals("unsupported", Omis.request(":node_get_info([])").get(0).getStatus());
    assertTrue(Omis.request(":jvm_find_deadlocks([])").isEmpty());
    assertTrue(assertThrows(OmisException.class, () -> Omis.request(":jvm_run_cg([])"))
                       .getMessage()
                       .contains("did you mean jvm_run_gc?"));
    assertTrue(Omis.request(":jvm_detach([j_1])").get(0).isOk());
    assertTrue(Omis.gc() > 0);

    BlockingQueue<List<Row>> events = new LinkedBlockingQueue<>();
    Session session = Omis.open(events::add);
    session.request("method_has_exited(methods(\"OmisTest.work\")) where $arg1 > 1: print([$return]) @calls = count()")
            .forEach(row -> assertTrue(row.toString(), row.isOk()));
    work(1);
    work(21);
    Row event = next(events).get(0);
    assertEquals(Arrays.asList(42L), event.get("values"));
    assertEquals("method_has_exited", event.getEvent());
    assertEquals(1, session.request(":agg_get(@calls)").get(0).getLong("value"));
    session.close();
    session.close();
    assertThrows(IllegalStateException.class, () -> session.request(":version()"));
    eventually(() -> Omis.request(":jvm_get_traps([])").isEmpty());
}

@Test
public void misuseIsRefusedAndHarmsNothing() {
    List<Session> sessions = new ArrayList<>();
    assertEquals("unsupported", Omis.request(":thread_suspend([$1])", Thread.currentThread()).get(0).getStatus());
    assertThrows(OmisException.class, () -> Omis.request("gc_has_ended([]): print([])"));
    try (Session session = Omis.open()) {
        String[] odd = {"a\"\\\n\t", "b"};
        assertEquals(Arrays.asList(Arrays.asList(odd), 2L),
                     session.request(":print([$1, $2])", odd, 2).get(0).get("values"));
        assertThrows(OmisException.class, () -> session.request(":print([$1, $2])", 1));
        assertThrows(OmisException.class, () -> session.request(":print([$1, $2])", "stale", new byte[17 << 20]));
        assertThrows(OmisException.class, () -> session.request(":print([$1])"));
        assertThrows(IllegalArgumentException.class, () -> session.request(":print([$1])", Long.MIN_VALUE));
    }
    try {
        assertThrows(OmisException.class, () -> {
            for (;;) {
                sessions.add(Omis.open());
            }
        });
        assertTrue(assertThrows(OmisException.class, Omis::gc).getMessage().contains("close each one"));
        assertThrows(OmisException.class, Omis::countLoadedClasses);
    } finally {
        sessions.forEach(Session::close);
    }
    assertTrue(Omis.gc() > 0);
}

@Test
public void servesManyThreadsAtOnce() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(48);
    List<Callable<Object>> tasks = new ArrayList<>();
    try (Session shared = Omis.open(rows -> {})) {
        shared.request("thread_has_started([]): print([$name])");
        for (int i = 0; i < 600; i++) {
            int number = i;
            tasks.add(() -> {
                assertTrue(Omis.countLoadedClasses() > 0);
                return (number % 2 == 0 ? shared.request(":print([$1])", number) : Omis.request(":print([$1])", number))
                        .get(0)
                        .get("values");
            });
        }
        long expected = 0;
        for (Future<Object> result : pool.invokeAll(tasks)) {
            assertEquals(Arrays.asList(expected++), result.get());
        }
    } finally {
        pool.shutdown();
    }
    assertTrue(pool.awaitTermination(PATIENCE_SECONDS, TimeUnit.SECONDS));
}

@Test
public void consolesReachTheSameThroughJmx() throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName name = Omis.registerMBean();
    BlockingQueue<Notification> heard = new LinkedBlockingQueue<>();
    String[] named = {"java.lang.String"};
    assertEquals(name, Omis.registerMBean());
    foo = new Foo();
    assertEquals(2L, server.invoke(name, "countInstances", new Object[] {"OmisTest$Foo$Bar"}, named));
    assertEquals("[static: OmisTest.foo -> OmisTest$Foo]",
                 Arrays.toString((String[])server.invoke(name, "whyReachable", new Object[] {"OmisTest$Foo", 5},
                                                         new String[] {"java.lang.String", "int"})));
    foo = null;
    assertEquals(3, ((CompositeData[])server.invoke(name, "histogram", new Object[] {3}, new String[] {"int"})).length);
    assertTrue(
            Arrays.stream((CompositeData[])server.getAttribute(name, "ThreadStates"))
                    .anyMatch(thread -> thread.get("name").equals("main") && thread.get("state").equals("RUNNABLE")));
    OmisMXBean proxy = JMX.newMXBeanProxy(server, name, OmisMXBean.class);
    assertTrue(proxy.histogram(1).get(0).getBytes() > 0);
    assertTrue(proxy.getThreadStates().toString().contains("\"main\" RUNNABLE"));
    assertEquals(IllegalStateException.class,
                 assertThrows(RuntimeMBeanException.class,
                              () -> server.invoke(name, "request", new Object[] {":nope()"}, named))
                         .getCause()
                         .getClass());
    server.addNotificationListener(name, (notification, unused) -> heard.add(notification), null, null);
    server.setAttribute(name, new Attribute("LowMemoryShare", 0.001));
    server.invoke(name, "gc", null, null);
    assertEquals("omis.memory.low", next(heard).getType());
    server.unregisterMBean(name);
    eventually(() -> threadsNamed("omis-listener") == 0);
}

private static void useInAnotherLoader() throws Exception {
    URL jar = Omis.class.getProtectionDomain().getCodeSource().getLocation();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {jar}, null)) {
        assertEquals(0L,
                     loader.loadClass("omis.Omis").getMethod("countInstances", Class.class).invoke(null, Foo.class));
        assertTrue((Long)loader.loadClass("omis.Omis").getMethod("gc").invoke(null) > 0);
        assertEquals(2, threadsNamed("omis-worker-1"));
    }
}

@Test
public void aRedeployedApplicationLeavesNoThread() throws Exception {
    Omis.gc();
    useInAnotherLoader();
    eventually(() -> Omis.gc() > 0 && threadsNamed("omis-worker-1") == 1);
}
}
