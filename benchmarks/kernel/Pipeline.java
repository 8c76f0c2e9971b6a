import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;

/** Threads that pass work through a queue and count it in shared tables. */
public class Pipeline {
    public static void main(String[] args) throws Exception {
        int batches = 30_000, workers = 4;
        BlockingQueue<int[]> queue = new ArrayBlockingQueue<>(64);
        Map<Integer, LongAdder> counts = new ConcurrentHashMap<>();
        Map<Integer, Integer> largest = Collections.synchronizedMap(new HashMap<>());
        ExecutorService pool = Executors.newFixedThreadPool(workers);
        for (int worker = 0; worker < workers; worker++) {
            pool.submit(() -> {
                for (int i = 0; i < batches / workers; i++) {
                    for (int value : queue.take()) {
                        counts.computeIfAbsent(value % 5000, key -> new LongAdder()).increment();
                        if (value % 8 == 0) {
                            largest.merge(value % 97, value, Math::max);
                        }
                    }
                }
                return null;
            });
        }
        SplittableRandom random = new SplittableRandom(5);
        for (int i = 0; i < batches; i++) {
            queue.put(random.ints(1000, 0, 1 << 30).toArray());
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.HOURS);
        System.out.println(counts.get(7) + " " + largest.hashCode());
    }
}
