// agent: native
// jdk: 8
// vm: -Xmx256m
// mode: -XX:StressGC=100000 -XX:+VerifyHeap

/** Tags follow their objects through both kinds of collection, and the dead ones are reported once each. */
public class HeapTags {
    static final int COUNT = 100_000;
    static volatile Object sink;

    static native void setTag(Object object, long tag);
    static native long getTag(Object object);
    static native Object[] withTags(long first, long second);
    static native long collectAndSumFreed();
    static native boolean collectionsCameInPairs();
    static native void tryAnotherEnvironment(Object tagged);
    static native void tryBadArguments(Object any);

    public static void main(String[] arguments) {
        Object[] objects = new Object[COUNT];
        for (int i = 0; i < COUNT; i++) {
            objects[i] = i % 1000 == 0 ? new byte[1000] : new Object();
            setTag(objects[i], i + 1);
            sink = new byte[1000];
        }
        System.out.println("wrong after allocating: " + countWrong(objects));

        long dropped = 0;
        for (int i = 0; i < COUNT; i += 3) {
            if (i % 2 == 0) setTag(objects[i], 0);
            else dropped += i + 1;
            objects[i] = null;
        }
        System.out.println("freed exactly those that still had a tag: " + (collectAndSumFreed() == dropped));
        System.out.println("freed nothing more: " + (collectAndSumFreed() == 0));
        System.out.println("wrong after collecting: " + countWrong(objects));
        System.out.println("collections came in pairs: " + collectionsCameInPairs());

        setTag(objects[2], 2);
        Object[] found = withTags(2, 4);
        System.out.println(found.length + " found: " + java.util.Arrays.asList(found).containsAll(java.util.Arrays.asList(objects[1], objects[2])));
        tryAnotherEnvironment(objects[1]);
        tryBadArguments(objects[1]);
    }

    static int countWrong(Object[] objects) {
        int wrong = 0;
        for (int i = 0; i < COUNT; i++) {
            if (objects[i] != null && getTag(objects[i]) != i + 1) wrong++;
        }
        return wrong;
    }
}
