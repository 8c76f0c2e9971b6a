import com.microsoft.gctoolkit.GCToolKit;
import com.microsoft.gctoolkit.aggregator.Aggregates;
import com.microsoft.gctoolkit.aggregator.Aggregation;
import com.microsoft.gctoolkit.aggregator.Aggregator;
import com.microsoft.gctoolkit.aggregator.Collates;
import com.microsoft.gctoolkit.aggregator.EventSource;
import com.microsoft.gctoolkit.event.MemoryPoolSummary;
import com.microsoft.gctoolkit.event.generational.FullGC;
import com.microsoft.gctoolkit.event.generational.GenerationalGCPauseEvent;
import com.microsoft.gctoolkit.io.SingleGCLogFile;
import com.microsoft.gctoolkit.vertx.VertxDataSourceChannel;
import com.microsoft.gctoolkit.vertx.VertxJVMEventChannel;
import com.tagtraum.perf.gcviewer.imp.DataReaderFacade;
import com.tagtraum.perf.gcviewer.model.GCEvent;
import com.tagtraum.perf.gcviewer.model.GcResourceFile;
import java.nio.file.Path;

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
            kit.loadDataSourceChannel(new VertxDataSourceChannel());
            kit.loadJVMEventChannel(new VertxJVMEventChannel());
            kit.loadAggregation(tally);
            kit.analyze(new SingleGCLogFile(Path.of(args[1])));
        }
        for (long[] kind : tally.kinds) {
            System.out.println(kind[0] + " " + kind[1] + " " + kind[2]);
        }
        System.exit(0);
    }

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
