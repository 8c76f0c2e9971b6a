import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;

/** Collections, streams and short-lived objects. */
class Structures {
    record Person(String name, int age, double salary) {}

    record Tree(Tree left, Tree right) {
        static Tree of(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(of(depth - 1), of(depth - 1));
        }

        int size() {
            return left == null ? 1 : 1 + left.size() + right.size();
        }
    }

    static final List<Person> PEOPLE = IntStream.range(0, 200).mapToObj(i -> new Person("p" + i * 7919 % 1000, 20 + i * 31 % 45, i * 100.5)).toList();

    static Operation listOfBoxes() {
        return seed -> {
            List<Integer> list = new ArrayList<>();
            for (int i = 0; i < 200; i++) list.add(seed + 3 * i);
            long sum = 0;
            for (int value : list) sum += value;
            return sum;
        };
    }

    static Operation wordCounts() {
        String[] words = IntStream.of(Operation.ints(500, 120)).mapToObj(i -> "word" + i).toArray(String[]::new);
        return seed -> {
            Map<String, Integer> counts = new HashMap<>();
            for (String word : words) counts.merge(word, 1, Integer::sum);
            return counts.get(words[seed % 500]);
        };
    }

    static Operation treeMap() {
        TreeMap<Long, String> map = new TreeMap<>();
        for (int key : Operation.ints(2000, 1 << 16)) map.put((long) key, "");
        map.put(0L, "");
        return seed -> map.floorKey(seed * 40_503L & 0xffff);
    }

    static Operation priorityQueue() {
        return seed -> {
            Queue<Person> queue = new PriorityQueue<>(Comparator.comparingInt(Person::age).thenComparing(Person::name));
            queue.addAll(PEOPLE);
            long sum = seed;
            for (int i = 0; i < 50; i++) sum += queue.remove().age();
            return sum;
        };
    }

    static Operation sortObjects() {
        return seed -> {
            List<Person> sorted = new ArrayList<>(PEOPLE);
            sorted.sort(Comparator.comparing(Person::name));
            return sorted.get(seed % 200).age();
        };
    }

    static Operation recentlyUsed() {
        Map<Integer, Integer> cache = new LinkedHashMap<>(256, 0.75f, true) {
            @Override
            protected boolean removeEldestEntry(Map.Entry<Integer, Integer> eldest) {
                return size() > 128;
            }
        };
        return seed -> cache.computeIfAbsent(seed * seed % 499, key -> key * 2);
    }

    static Operation breadthFirst() {
        int[][] neighbours = IntStream.range(0, 500).mapToObj(i -> new int[] {(i * 3 + 1) % 500, (i * 7 + 2) % 500, i / 2}).toArray(int[][]::new);
        return seed -> {
            BitSet seen = new BitSet();
            Deque<Integer> waiting = new ArrayDeque<>(List.of(seed % 500));
            while (!waiting.isEmpty()) {
                for (int next : neighbours[waiting.remove()]) {
                    if (!seen.get(next)) waiting.add(next);
                    seen.set(next);
                }
            }
            return seen.cardinality();
        };
    }

    static Operation binaryTrees() {
        return seed -> Tree.of(9).size() + seed;
    }

    static Operation collectNames() {
        return seed -> PEOPLE.stream().filter(p -> p.age() > 30 + (seed & 7)).map(Person::name).distinct().limit(50).collect(Collectors.toList()).size();
    }

    static Operation flatMap() {
        return seed -> IntStream.range(0, 20).flatMap(i -> IntStream.range(i, 20 + (seed & 3))).filter(i -> i % 3 != 0).asLongStream().sum();
    }

    static Operation optionals() {
        return seed -> Optional.of(PEOPLE.get(seed % 200)).filter(p -> p.age() > 30).map(Person::name).map(String::length).orElse(-1);
    }

    static Operation entryIteration() {
        Map<String, Person> byName = PEOPLE.stream().collect(Collectors.toMap(Person::name, p -> p));
        return seed -> {
            long sum = seed;
            for (Map.Entry<String, Person> entry : byName.entrySet()) sum += entry.getKey().length() * entry.getValue().age();
            return sum;
        };
    }

    static Operation enumSets() {
        TimeUnit[] units = TimeUnit.values();
        return seed -> {
            EnumSet<TimeUnit> set = EnumSet.of(units[seed % 7], TimeUnit.DAYS);
            long sum = 0;
            for (TimeUnit unit : EnumSet.complementOf(set)) sum += unit.toMillis(seed);
            return sum;
        };
    }

    static Operation futures() {
        return seed -> CompletableFuture.completedFuture(seed).thenApply(i -> i * 3).thenCompose(i -> CompletableFuture.completedFuture(i + 1L)).join();
    }

    static Operation skipList() {
        ConcurrentSkipListMap<Integer, Integer> map = new ConcurrentSkipListMap<>();
        for (int key = 0; key < 4096; key++) map.put(key, key);
        return seed -> map.get(seed * 769 & 4095);
    }

    static Operation synchronizedBuffer() {
        StringBuffer shared = new StringBuffer();
        return seed -> {
            shared.setLength(0);
            return shared.append('[').append(seed).append(", ").append(true).append(']').length();
        };
    }
}
