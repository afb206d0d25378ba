import com.sun.jdi.Bootstrap;
import com.sun.jdi.IntegerValue;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.EventRequest;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Map;

/**
 * The peer of the probes: a JDWP debugger with a breakpoint in Probed.step. Its arguments are the port, and whether the
 * breakpoint has a condition. For each number on its input, it answers once it has had that many more hits.
 */
public final class Debugger {
    private Debugger() {}

    public static void main(String[] arguments) throws Exception {
        AttachingConnector connector = Bootstrap.virtualMachineManager()
                                               .attachingConnectors()
                                               .stream()
                                               .filter(each -> each.name().endsWith("SocketAttach"))
                                               .findFirst()
                                               .orElseThrow();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("hostname").setValue("127.0.0.1");
        settings.get("port").setValue(arguments[0]);
        VirtualMachine target = connector.attach(settings);
        boolean isConditional = Boolean.parseBoolean(arguments[1]);
        BreakpointRequest breakpoint = target.eventRequestManager().createBreakpointRequest(
                target.classesByName("Probed").get(0).methodsByName("step").get(0).location());
        breakpoint.setSuspendPolicy(isConditional ? EventRequest.SUSPEND_EVENT_THREAD : EventRequest.SUSPEND_NONE);
        breakpoint.enable();
        System.out.println("= ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            for (int left = Integer.parseInt(line); left > 0;) {
                left -= take(target.eventQueue().remove(), isConditional);
            }
            System.out.println("= done");
        }
    }

    private static int take(EventSet events, boolean isConditional) throws Exception {
        int hits = 0;
        for (Event event : events) {
            if (event instanceof BreakpointEvent) {
                hits++;
                if (isConditional &&
                    ((IntegerValue)((BreakpointEvent)event).thread().frame(0).getArgumentValues().get(0)).value() < 0) {
                    throw new IllegalStateException("the condition holds");
                }
            }
        }
        if (isConditional) {
            events.resume();
        }
        return hits;
    }
}
