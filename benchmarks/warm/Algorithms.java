import java.util.*;

/** Scalar code with branches, calls and many live values. */
class Algorithms {
    static Operation editDistance() {
        String a = "the quick brown fox jumps over the lazy dog", b = "a quack brawn fax dumps under the crazy frog";
        return seed -> {
            int[] above = new int[b.length() + 1], row = new int[b.length() + 1];
            for (int i = 1; i <= a.length(); i++) {
                row[0] = i + (seed & 1);
                for (int j = 1; j <= b.length(); j++) {
                    int change = above[j - 1] + (a.charAt(i - 1) == b.charAt(j - 1) ? 0 : 1);
                    row[j] = Math.min(change, Math.min(above[j], row[j - 1]) + 1);
                }
                int[] spare = above;
                above = row;
                row = spare;
            }
            return above[b.length()];
        };
    }

    static Operation binarySearch() {
        int[] sorted = Operation.ints(4096, 1 << 20);
        Arrays.sort(sorted);
        return seed -> Arrays.binarySearch(sorted, seed * 0x9e3779b9 >>> 12);
    }

    static Operation sieve() {
        return seed -> {
            boolean[] composite = new boolean[20_000];
            int primes = seed;
            for (int n = 2; n < composite.length; n++) {
                if (composite[n]) continue;
                primes++;
                for (int multiple = 2 * n; multiple < composite.length; multiple += n) composite[multiple] = true;
            }
            return primes;
        };
    }

    static int queens(int all, int columns, int left, int right) {
        int count = columns == all ? 1 : 0;
        for (int free = all & ~(columns | left | right); free != 0; free &= free - 1) {
            int bit = free & -free;
            count += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
        }
        return count;
    }

    static Operation queens() {
        return seed -> queens(0xff, 0, 0, seed & 1);
    }

    static Operation mandelbrot() {
        return seed -> {
            int steps = 0;
            for (int pixel = 0; pixel < 64; pixel++) {
                double cx = pixel / 32.0 - 1.5, cy = (seed & 7) / 10.0, x = 0, y = 0;
                for (int step = 0; step < 100 && x * x + y * y < 4; step++, steps++) {
                    double next = x * x - y * y + cx;
                    y = 2 * x * y + cy;
                    x = next;
                }
            }
            return steps;
        };
    }

    static Operation mixRounds() {
        int[] words = Operation.ints(64, Integer.MAX_VALUE);
        return seed -> {
            int a = seed, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7;
            for (int word : words) {
                int first = h + (Integer.rotateRight(e, 6) ^ Integer.rotateRight(e, 11)) + (e & f ^ ~e & g) + word;
                int second = (Integer.rotateRight(a, 2) ^ Integer.rotateRight(a, 13)) + (a & b ^ a & c ^ b & c);
                h = g; g = f; f = e; e = d + first; d = c; c = b; b = a; a = first + second;
            }
            return a ^ h;
        };
    }

    static Operation interpreter() {
        byte[] program = {0, 9, 0, 3, 1, 4, 0, 5, 2, 3, 5, 0, 7, 6, 1, 7, 0, 1, 1, 8};
        long[] stack = new long[16];
        return seed -> {
            int top = 0, at = 0, rounds = 20;
            stack[0] = seed;
            while (true) {
                switch (program[at++]) {
                    case 0 -> stack[++top] = program[at++];
                    case 1 -> stack[--top] += stack[top + 1];
                    case 2 -> stack[--top] *= stack[top + 1];
                    case 3 -> stack[--top] ^= stack[top + 1];
                    case 4 -> stack[++top] = stack[top - 1];
                    case 5 -> stack[top] = -stack[top];
                    case 6 -> stack[--top] >>= stack[top + 1];
                    case 7 -> stack[top] &= 0xffff;
                    default -> {
                        if (--rounds == 0) return stack[0];
                        at = 0;
                    }
                }
            }
        };
    }

    static Operation varints() {
        int[] values = Operation.ints(256, 1 << 16);
        byte[] buffer = new byte[1300];
        return seed -> {
            int end = 0;
            for (int value : values) {
                for (value += seed & 0xff; value >= 0x80; value >>>= 7) buffer[end++] = (byte) (value | 0x80);
                buffer[end++] = (byte) value;
            }
            long sum = 0;
            for (int at = 0; at < end; ) {
                int value = 0;
                for (int shift = 0, part = -1; part < 0; shift += 7) value |= ((part = buffer[at++]) & 0x7f) << shift;
                sum += value;
            }
            return sum;
        };
    }

    static Operation modularPower() {
        return seed -> {
            long result = 1, base = seed + 2;
            for (int exponent = 1_000_000_005; exponent > 0; exponent >>= 1, base = base * base % 1_000_000_007) {
                if ((exponent & 1) != 0) result = result * base % 1_000_000_007;
            }
            return result;
        };
    }

    static Operation exactSums() {
        int[] values = Operation.ints(512, 1000);
        return seed -> {
            long sum = seed;
            for (int value : values) sum = Math.addExact(sum, Math.floorMod(Math.multiplyExact(value, 77) - 5000, 1024));
            return sum;
        };
    }

    static Operation randomNumbers() {
        return seed -> {
            SplittableRandom random = new SplittableRandom(seed);
            double sum = 0;
            for (int i = 0; i < 100; i++) sum += random.nextDouble() * random.nextInt(1000);
            return (long) sum;
        };
    }
}
