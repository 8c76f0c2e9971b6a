import java.util.ArrayList;
import java.util.List;

public class Escape {
    static class Pair {
        int first;
        Pair rest;

        Pair(int first, Pair rest) {
            this.first = first;
            this.rest = rest;
        }
    }

    static Object published;

    // after parsing: 2 New(
    // after scalar replacement: 0 New(
    static int nested(int value) {
        return new Pair(1, new Pair(value, null)).rest.first;
    }

    // after parsing: 1 Lock
    // after scalar replacement: 0 Lock
    static int locked(int value) {
        Pair pair = new Pair(value, null);
        synchronized (pair) {
            return ++pair.first;
        }
    }

    // after scalar replacement: 0 NewArray
    static int smallArray(int a, int b) {
        int[] both = {a, b};
        return both[0] - both[1];
    }

    // after flattening: 0 Goto in loops
    // after scalar replacement: 0 NewArray
    static int smallArrayInLoops(int value) {
        int[] three = new int[3];
        for (int at = 0; at < three.length; at++) {
            three[at] = value + at;
        }
        for (int element : three.clone()) {
            value *= element;
        }
        return value;
    }

    // after lowering: 0 Box
    static int boxed(int value) {
        Integer box = value;
        return box + 1;
    }

    // after scalar replacement: 0 New(
    static int iterator(List<Integer> list) {
        int sum = 0;
        for (int value : list) {
            sum += value;
        }
        return sum;
    }

    // after lowering: 0 New(
    static int escapesOnlyOnUntakenPath(int value) {
        Pair pair = new Pair(value, null);
        if (value < 0) {
            published = pair;
        }
        return pair.first;
    }

    // after lowering: 1 Replay
    static int escapesSometimes(int value) {
        Pair pair = new Pair(value, null);
        published = null;
        if (value % 8 == 0) {
            published = pair;
        }
        return value;
    }

    // after lowering: 2 New(
    static void escapes(int value) {
        published = new Pair(1, new Pair(value, null));
    }

    public static void main(String[] args) {
        List<Integer> list = new ArrayList<>(List.of(1, 2, 3));
        for (int round = 0; round < 2000; round++) {
            nested(round);
            locked(round);
            smallArray(round, 1);
            smallArrayInLoops(round);
            boxed(round);
            iterator(list);
            escapesOnlyOnUntakenPath(round);
            escapesSometimes(round);
            escapes(round);
        }
    }
}
