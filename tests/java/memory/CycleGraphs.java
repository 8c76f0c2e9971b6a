// vm: -Xmx160m -XX:+ExplicitGCInvokesConcurrent
// mode: -XX:+StressCycles -XX:+VerifyHeap
// mode: -XX:+StressCycles -XX:TieredStopAtLevel=1 -XX:+UseCondCardMark
// mode: -XX:+StressCycles -Xbatch -XX:+UseCondCardMark
// mode: -XX:+StressCycles -XX:ObjectAlignmentInBytes=32
// mode: -XX:+StressCycles -XX:ParallelGCThreads=64 -XX:ConcGCThreads=16
import java.lang.invoke.*;
import java.util.*;

/** Threads move the only references to old objects about, by each kind of store, while cycles mark and evacuate. */
public class CycleGraphs {
    static final int THREADS = 3, CELLS = 20_000, RUN = 8, CYCLES = 5;
    static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(Token[].class), FIELD;
    /** With so much, a full collection would not be short. */
    static final byte[][] BALLAST = new byte[24_000][1000];
    static final Token[] SHARED = new Token[CELLS];
    static volatile boolean done;

    static {
        try {
            FIELD = MethodHandles.lookup().findVarHandle(Cell.class, "token", Token.class);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    record Token(int id, long[] seal) {
        static int count;

        static Token next() {
            return new Token(count, new long[] {count++ * 0x9E3779B97F4A7C15L});
        }

        Token checked() {
            if (seal[0] != id * 0x9E3779B97F4A7C15L) throw new AssertionError("token " + id + " is damaged");
            return this;
        }
    }

    static final class Cell implements Cloneable {
        Token token = Token.next();

        Cell copy() {
            try {
                return (Cell) clone();
            } catch (CloneNotSupportedException e) {
                throw new AssertionError(e);
            }
        }
    }

    /** Each step exchanges tokens, so that every one stays in exactly one place. */
    static final class Mover extends Thread {
        final Cell[] cells = new Cell[CELLS];
        Token[] row = new Token[CELLS];
        Token hand = Token.next();

        Mover() {
            Arrays.setAll(cells, i -> new Cell());
            Arrays.setAll(row, i -> Token.next());
        }

        public void run() {
            var random = new SplittableRandom(hand.id);
            for (int steps = 1; !done; steps++) {
                hand = exchange(hand.checked(), random.nextInt(8), random.nextInt(CELLS - RUN), random.nextInt(CELLS - RUN));
                if (steps % 20_000 == 0) row = row.clone();
                if (steps % 2000 == 0) java.util.concurrent.locks.LockSupport.parkNanos(200_000);
            }
        }

        Token exchange(Token given, int kind, int i, int j) {
            Token taken = given;
            switch (kind) {
                case 0 -> {
                    taken = cells[i].token;
                    cells[i].token = given;
                }
                case 1 -> {
                    taken = row[i];
                    row[i] = given;
                }
                case 2 -> taken = (Token) FIELD.getAndSet(cells[i], given);
                case 3 -> taken = (Token) ELEMENT.getAndSet(SHARED, i, given);
                case 4 -> {
                    do taken = (Token) ELEMENT.getVolatile(SHARED, i);
                    while (!ELEMENT.compareAndSet(SHARED, i, taken, given));
                }
                case 5 -> taken = (Token) FIELD.compareAndExchange(cells[i], cells[i].token, given);
                case 6 -> cells[i] = cells[i].copy();
                default -> {
                    if (Math.abs(i - j) < RUN) break;
                    Token[] run = Arrays.copyOfRange(row, i, i + RUN);
                    System.arraycopy(row, j, row, i, RUN);
                    System.arraycopy(run, 0, row, j, RUN);
                }
            }
            return taken;
        }
    }

    public static void main(String[] args) throws Exception {
        Arrays.setAll(SHARED, i -> Token.next());
        var movers = new Mover[THREADS];
        Arrays.setAll(movers, i -> new Mover());
        for (Mover mover : movers) mover.start();
        for (int cycle = 0; cycle < CYCLES; cycle++) {
            System.gc();
            // Old arrays that take the place of whatever the cycle has freed.
            for (int i = cycle; i < BALLAST.length; i += 16) BALLAST[i] = new byte[1000];
        }
        done = true;
        for (Mover mover : movers) mover.join();
        var all = new ArrayList<>(List.of(SHARED));
        for (Mover mover : movers) {
            all.add(mover.hand);
            all.addAll(List.of(mover.row));
            for (Cell cell : mover.cells) all.add(cell.token);
        }
        var seen = new BitSet();
        for (Token token : all) seen.set(token.checked().id);
        System.out.println(seen.cardinality() + " different tokens of " + Token.count);
    }
}
