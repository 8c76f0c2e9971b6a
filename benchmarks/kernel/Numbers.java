/** Loops over arrays: a sieve, a stencil and an edit distance. */
public class Numbers {
    static int primes(int limit) {
        boolean[] isComposite = new boolean[limit];
        int count = 0;
        for (int i = 2; i < limit; i++) {
            if (!isComposite[i]) {
                count++;
                for (int multiple = 2 * i; multiple < limit; multiple += i) {
                    isComposite[multiple] = true;
                }
            }
        }
        return count;
    }

    static double heat(int size, int steps) {
        double[][] now = new double[size][size], next = new double[size][size];
        now[size / 2][size / 2] = 1e6;
        for (int step = 0; step < steps; step++) {
            for (int y = 1; y < size - 1; y++) {
                for (int x = 1; x < size - 1; x++) {
                    next[y][x] = 0.2 * (now[y][x] + now[y - 1][x] + now[y + 1][x] + now[y][x - 1] + now[y][x + 1]) + 1e-3;
                }
            }
            double[][] previous = now;
            now = next;
            next = previous;
        }
        return now[size / 2][size / 3];
    }

    static int distance(int length) {
        int[] row = new int[length + 1];
        java.util.Arrays.setAll(row, i -> i);
        for (int i = 1; i <= length; i++) {
            int diagonal = row[0]++;
            for (int j = 1; j <= length; j++) {
                int replaced = diagonal + (i * i % 7 == j * 31 % 5 ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[length];
    }

    public static void main(String[] args) {
        for (int round = 0; round < 20; round++) {
            System.out.println(primes(5_000_000) + " " + heat(300, 250) + " " + distance(3000));
        }
    }
}
