// What reflection tells of each sort of class and member.
// javac: -parameters
// vm: -ea:ClassDescriptions$Point -ea:some.other...
import java.lang.annotation.*;
import java.lang.reflect.*;
import java.util.*;

public class ClassDescriptions {
    @Retention(RetentionPolicy.RUNTIME)
    @interface Note {
        long size() default 1L << 40;
        double ratio() default 0.5;
        String[] words() default {"a", "\u00e9\0"};
        Class<?> type() default int[].class;
    }

    @Retention(RetentionPolicy.RUNTIME)
    @Target(ElementType.TYPE_USE)
    @interface Use { float value(); }

    sealed interface Shape permits Point, Colour {}

    record Point(@Note(size = 2) int x, List<@Use(1) String> labels) implements Shape {}

    enum Colour implements Shape { RED }

    protected abstract class Inner<T extends Number> extends @Use(2) ArrayList<T> {
        transient volatile @Use(3) T field;
        Inner(@Note final T first) throws java.io.IOException {}
        abstract <E extends Exception> @Use(4) T[] method(int... rest) throws E;
    }

    public static void main(String[] args) {
        class Local {}
        Object anonymous = new Object() {};
        for (Class<?> type : List.of(ClassDescriptions.class, Note.class, Shape.class, Point.class, Colour.class, Inner.class,
                Inner[][].class, Local.class, anonymous.getClass(), int.class, void.class, int[].class)) {
            System.out.println(type.toGenericString() + " " + type.getModifiers() + " " + type.getName() + " " + type.getSimpleName());
            print("supertypes", type.getSuperclass(), type.getAnnotatedSuperclass(), Arrays.toString(type.getInterfaces()));
            print("outer", type.getDeclaringClass(), type.getEnclosingClass(), type.getEnclosingMethod(), type.getNestHost());
            print("members", sorted(type.getDeclaredClasses()), sorted(type.getNestMembers()));
            print("permits", Arrays.toString(type.getPermittedSubclasses()), type.getModule().getName());
            if (!type.isArray() && !type.isPrimitive()) print("asserts", type.desiredAssertionStatus());
            for (Field field : type.getDeclaredFields()) print("field", field.toGenericString(), field.getAnnotatedType());
            for (RecordComponent part : type.isRecord() ? type.getRecordComponents() : new RecordComponent[0]) {
                print("component", part.getAccessor(), part.getAnnotatedType(), part.isAnnotationPresent(Note.class));
            }
            List<Executable> executables = new ArrayList<>(List.of(type.getDeclaredMethods()));
            executables.addAll(List.of(type.getDeclaredConstructors()));
            executables.sort(Comparator.comparing(Executable::toString));
            for (Executable it : executables) {
                Object fallback = it instanceof Method method ? method.getDefaultValue() : null;
                print("executable", it.toGenericString(), it.getAnnotatedReturnType(), it.getParameters(), fallback);
                for (Parameter parameter : it.getParameters()) print("parameter", parameter.isAnnotationPresent(Note.class));
            }
        }
    }

    static List<String> sorted(Class<?>[] classes) {
        return Arrays.stream(classes).map(Class::getName).sorted().toList();
    }

    static void print(Object... parts) {
        System.out.println("  " + Arrays.deepToString(parts).replaceAll("[^ -~]", "?"));
    }
}
