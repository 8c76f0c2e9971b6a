// vm: -Xmx96m
// mode: -XX:StressGC=200000 -XX:+VerifyHeap
// needs: compiler

import java.lang.ref.WeakReference;

/** Enough strings that the table splits, interned by several threads at once while collections move and drop them. */
public class InternedStrings {
    static final int COUNT = 200_000;
    static final int THREADS = 3;

    public static void main(String[] args) throws Exception {
        String[][] kept = new String[THREADS][COUNT];
        Thread[] threads = new Thread[THREADS];
        for (int n = 0; n < THREADS; n++) {
            String[] own = kept[n];
            threads[n] = new Thread(() -> {
                for (int i = 0; i < COUNT; i++) {
                    own[i] = ("kept" + i).intern();
                    ("lost" + i).intern();
                }
            });
            threads[n].start();
        }
        for (Thread thread : threads) thread.join();
        int agreed = 0;
        for (int i = 0; i < COUNT; i++) {
            if (kept[0][i] == kept[1][i] && kept[1][i] == kept[2][i]) agreed++;
        }
        System.out.println("agreed: " + agreed);

        String[] rest = kept[0];
        kept[1] = kept[2] = null;
        threads = null;
        WeakReference<String> dropped = new WeakReference<>(rest[1]);
        for (int i = 0; i < COUNT; i++) {
            if (i % 50 != 0) rest[i] = null;
        }
        System.gc();
        System.out.println("dropped: " + (dropped.get() == null));
        int found = 0;
        int replaced = 0;
        for (int i = 0; i < COUNT; i++) {
            String fresh = "kept" + i;
            String interned = fresh.intern();
            if (interned == rest[i]) found++;
            if (interned == fresh) replaced++;
        }
        System.out.println("found: " + found + ", replaced: " + replaced);
    }
}
