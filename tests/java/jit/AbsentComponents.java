// needs: optimizer
// mode: -Xbatch

/** A test against an array's component class must stay behind the test that there is one. */
public class AbsentComponents {
    static boolean accepts(Class<?> type, Class<?> given) {
        if (given == null) return false;
        boolean isAccepted = given.isArray();
        Class<?> component = type.getComponentType();
        if (component != null) isAccepted = component.isAssignableFrom(given);
        return isAccepted;
    }

    static int count(Class<?> type, Object element, int times) {
        if (element == null) return -1;
        int sum = 0;
        for (int i = 0; i < times; i++) {
            Class<?> component = type.getComponentType();
            if (component != null && component.isInstance(element)) sum += i;
            sum ^= 5;
        }
        return sum;
    }

    static int total(Class<?> type, Class<?> given, int[] numbers) {
        int sum = given.isArray() ? 1 : 0;
        for (int i = 0; i < numbers.length; i++) {
            if (type.isArray() && type.getComponentType().isAssignableFrom(given)) sum += numbers[i];
        }
        return sum;
    }

    static void put(Object[] array, int index, Object value) {
        array[index] = value;
    }

    static int fill(Object target, String value, int count) {
        int sum = value.length() + (target.getClass().isArray() ? 1 : 0);
        for (int i = 0; i < count; i++) {
            if (target instanceof Object[] array) put(array, i, value);
            else sum++;
        }
        return sum;
    }

    public static void main(String[] args) {
        Class<?>[] types = {String[].class, Number[].class, Object[].class, String.class};
        int[] numbers = new int[64];
        java.util.Arrays.fill(numbers, 3);
        long sum = 0;
        for (int round = 0; round < 40_000; round++) {
            Class<?> type = types[round & 3];
            sum += accepts(type, String.class) ? 1 : 0;
            sum += count(type, "text", 30);
            sum += total(type, String.class, numbers);
        }
        Object[] targets = {new String[40], new CharSequence[40], new Object[40], new Comparable<?>[40], "plain"};
        for (int round = 0; round < 40_000; round++) put((Object[]) targets[round % 4], 1, "text");
        for (int round = 0; round < 40_000; round++) sum += fill(targets[round % 5], "text", 40);
        System.out.println(sum);
    }
}
