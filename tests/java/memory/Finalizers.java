// mode: -XX:OptimizeThreshold=20 -Xbatch -XX:+VerifyIR
import java.lang.invoke.*;
import java.lang.ref.*;
import java.util.concurrent.atomic.AtomicInteger;

/** An object becomes finalizable in the constructor of Object, in every tier and by every way of making one. */
@SuppressWarnings({"deprecation", "removal"})
public class Finalizers {
    static final int COUNT = 20_000;
    static final AtomicInteger finalized = new AtomicInteger();
    static final IllegalStateException REFUSED = new IllegalStateException();
    static final MethodHandle CONSTRUCTOR = constructor();

    interface Maker { void make() throws Throwable; }

    static class Base implements Cloneable {
        Base(int checked) {}

        Base(boolean refusesEarly, boolean refusesLate) {
            this(check(refusesEarly));
            check(refusesLate);
        }

        public Object clone() throws CloneNotSupportedException { return super.clone(); }
    }

    static class Mortal extends Base {
        Mortal(boolean refusesEarly, boolean refusesLate) { super(refusesEarly, refusesLate); }

        protected void finalize() { finalized.incrementAndGet(); }
    }

    static int check(boolean refuses) {
        if (refuses) throw REFUSED;
        return 0;
    }

    static MethodHandle constructor() {
        try {
            return MethodHandles.lookup().findConstructor(Mortal.class, MethodType.methodType(void.class, boolean.class, boolean.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static void count(String label, int expected, Maker maker) throws Throwable {
        for (int i = 0; i < COUNT; i++) {
            try {
                maker.make();
            } catch (IllegalStateException refused) {}
        }
        var queue = new ReferenceQueue<Object>();
        for (int round = 0; round < 3; round++) {
            var marker = new PhantomReference<>(new Object(), queue);
            do System.gc(); while (queue.remove(20) != marker);
            System.runFinalization();
        }
        // runFinalization does not wait for the object that the finalizer thread has already taken.
        for (int wait = 0; wait < 3000 && finalized.get() < expected; wait++) Thread.sleep(10);
        System.out.println(label + ": " + finalized.getAndSet(0));
    }

    public static void main(String[] args) throws Throwable {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        var unsafe = (sun.misc.Unsafe) field.get(null);
        var reflected = Base.class.getDeclaredConstructor(boolean.class, boolean.class);
        count("without a finalizer", 0, () -> reflected.newInstance(false, false));
        count("constructed", COUNT, () -> new Mortal(false, false));
        count("refused before Object's constructor", 0, () -> new Mortal(true, false));
        count("refused after it", COUNT, () -> new Mortal(false, true));
        count("by a handle", COUNT, () -> { Mortal made = (Mortal) CONSTRUCTOR.invokeExact(false, false); });
        count("never constructed", 0, () -> unsafe.allocateInstance(Mortal.class));
        count("original and clone", 2 * COUNT, () -> new Mortal(false, false).clone());
    }
}
