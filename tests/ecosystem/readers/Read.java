import com.microsoft.gctoolkit.GCToolKit;
import com.microsoft.gctoolkit.aggregator.Aggregates;
import com.microsoft.gctoolkit.aggregator.Aggregation;
import com.microsoft.gctoolkit.aggregator.Aggregator;
import com.microsoft.gctoolkit.aggregator.Collates;
import com.microsoft.gctoolkit.aggregator.EventSource;
import com.microsoft.gctoolkit.event.MemoryPoolSummary;
import com.microsoft.gctoolkit.event.generational.FullGC;
import com.microsoft.gctoolkit.event.generational.GenerationalGCPauseEvent;
import com.microsoft.gctoolkit.event.jvm.JVMEvent;
import com.microsoft.gctoolkit.io.SingleGCLogFile;
import com.microsoft.gctoolkit.message.*;
import com.tagtraum.perf.gcviewer.imp.DataReaderFacade;
import com.tagtraum.perf.gcviewer.model.GCEvent;
import com.tagtraum.perf.gcviewer.model.GcResourceFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Prints what a reader finds in a GC log, in the form in which Churn prints what has happened. */
public class Read {
    public static void main(String[] args) throws Exception {
        Tally tally = new Tally();
        if (args[0].equals("GCViewer")) {
            new DataReaderFacade().loadModel(new GcResourceFile(args[1])).getStopTheWorldEvents().forEachRemaining(event -> {
                if (event instanceof GCEvent pause) {
                    tally.add(pause.isFull(), pause.getPreUsed(), pause.getPostUsed());
                }
            });
        } else {
            GCToolKit kit = new GCToolKit();
            kit.loadDataSourceChannel(new Lines());
            kit.loadJVMEventChannel(new Events());
            kit.loadAggregation(tally);
            kit.analyze(new SingleGCLogFile(Path.of(args[1])));
        }
        for (long[] kind : tally.kinds) {
            System.out.println(kind[0] + " " + kind[1] + " " + kind[2]);
        }
        System.exit(0);
    }

    /** Delivers at once. With GCToolKit's own channels, the first parser to finish cuts off the last events of the others. */
    static class Direct<M, L extends ChannelListener<M>> implements Channel<M, L> {
        final List<L> listeners = new ArrayList<>();

        @Override
        public void registerListener(L listener) {
            listeners.add(listener);
        }

        @Override
        public void publish(ChannelName name, M message) {
            listeners.stream().filter(it -> it.channel() == name).forEach(it -> it.receive(message));
        }

        @Override
        public void close() {}
    }

    static class Lines extends Direct<String, DataSourceParser> implements DataSourceChannel {}

    static class Events extends Direct<JVMEvent, JVMEventChannelListener> implements JVMEventChannel {}

    @Collates(Pauses.class)
    public static class Tally extends Aggregation {
        final long[][] kinds = new long[2][3];

        void add(boolean isFull, long before, long after) {
            int kind = isFull ? 1 : 0;
            kinds[kind] = new long[] {kinds[kind][0] + 1, before, after};
        }

        @Override
        public boolean hasWarning() {
            return false;
        }

        @Override
        public boolean isEmpty() {
            return false;
        }
    }

    @Aggregates(EventSource.GENERATIONAL)
    public static class Pauses extends Aggregator<Tally> {
        public Pauses(Tally tally) {
            super(tally);
            register(GenerationalGCPauseEvent.class, pause -> {
                MemoryPoolSummary heap = pause.getHeap();
                tally.add(pause instanceof FullGC, heap.getOccupancyBeforeCollection(), heap.getOccupancyAfterCollection());
            });
        }
    }
}
