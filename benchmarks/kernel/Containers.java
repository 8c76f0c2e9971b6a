import java.util.*;

/** Shortest paths and a least-recently-used cache: boxing, comparators and the library's collections. */
public class Containers {
    public static void main(String[] args) {
        Random random = new Random(1);
        int nodes = 50_000;
        Map<Integer, List<int[]>> edges = new HashMap<>();
        for (int i = 0; i < 6 * nodes; i++) {
            int[] edge = {random.nextInt(nodes), 1 + random.nextInt(99)};
            edges.computeIfAbsent(i % nodes, key -> new ArrayList<>()).add(edge);
        }
        long sum = 0;
        for (int start = 0; start < 6; start++) {
            Map<Integer, Integer> distances = new TreeMap<>();
            PriorityQueue<int[]> open = new PriorityQueue<>(Comparator.comparingInt(entry -> entry[1]));
            open.add(new int[] {start, 0});
            while (!open.isEmpty()) {
                int[] nearest = open.poll();
                if (distances.putIfAbsent(nearest[0], nearest[1]) == null) {
                    for (int[] edge : edges.get(nearest[0])) {
                        open.add(new int[] {edge[0], nearest[1] + edge[1]});
                    }
                }
            }
            for (int distance : distances.values()) {
                sum += distance;
            }
        }
        Map<Long, Long> cache = new LinkedHashMap<Long, Long>(16, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Long, Long> eldest) {
                return size() > 4096;
            }
        };
        for (int i = 0; i < 5_000_000; i++) {
            sum += cache.computeIfAbsent((long) random.nextInt(6000), key -> key * key);
        }
        System.out.println(sum);
    }
}
