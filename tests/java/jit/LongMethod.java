// mode: -XX:BaselineThreshold=1 -XX:StressDiscard=50
// mode: -Xbatch -XX:OptimizeThreshold=300 -XX:+VerifyIR
// needs: compiler

/** Both tiers compile a long method while another thread keeps pausing the program. */
public class LongMethod {
    static volatile boolean isOver;
    static int state;

    static void step(int by) {
        state = state * 31 + by;
    }

    /** Each `finally` doubles what lies in it, so this has over 8,000 bytes. */
    static void nested(int n) {
        try { step(n); } finally {
        try { step(n + 1); } finally {
        try { step(n + 2); } finally {
        try { step(n + 3); } finally {
        try { step(n + 4); } finally {
        try { step(n + 5); } finally {
        try { step(n + 6); } finally {
        try { step(n + 7); } finally {
            for (int count = 0; count < n % 4; count++) {
                step(count);
            }
        }}}}}}}}
    }

    public static void main(String[] args) {
        Thread disturber = new Thread(() -> {
            while (!isOver) {
                Thread.getAllStackTraces();
                java.util.concurrent.locks.LockSupport.parkNanos(200_000);
            }
        });
        disturber.start();
        for (int count = 0; count < 3000; count++) {
            nested(count);
        }
        isOver = true;
        System.out.println(state);
    }
}
