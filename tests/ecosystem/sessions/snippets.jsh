int twice(int n) { return 2 * n; }
System.out.println("sum " + IntStream.rangeClosed(1, 100).map(n -> twice(n)).sum())

class Counter { int count; int next() { return count += 1; } }
var counter = new Counter()
System.out.println("first " + counter.next())

// Only a body changes, so jshell redefines the class and the object lives on.
class Counter { int count; int next() { return count += 10; } }
System.out.println("redefined " + counter.next())

// A new field makes it replace the class, and forget the object.
class Counter { int count, step; }
System.out.println("replaced " + new Counter().step)

int divide(int n) { return 1 / n; }
divide(0)
System.out.println("home " + Path.of(System.getProperty("java.home")).toRealPath().equals(Path.of(System.getenv("JAVA_HOME")).toRealPath()))
/vars
/exit
