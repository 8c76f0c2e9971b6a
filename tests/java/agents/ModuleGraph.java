// jdk: 11
// agent: native
public class ModuleGraph {
    static native Module[] allModules();

    static native Module moduleOf(Object loader, String inPackage);

    static native void connect(Module from, Module to, Class<?> service, Class<?> provider);

    public static void main(String[] args) {
        Module sql = java.sql.Date.class.getModule();
        Module own = ModuleGraph.class.getModule();
        java.util.List<Module> all = java.util.List.of(allModules());
        System.out.println(all.containsAll(ModuleLayer.boot().modules()) + " " + all.contains(own));
        System.out.println(moduleOf(null, "java/lang") + ", " + moduleOf(null, "java/sql") + ", " + moduleOf(null, ""));
        System.out.println(moduleOf(sql.getClassLoader(), "java/sql") + ", " + moduleOf("no loader", "java/sql"));
        for (int round = 0; round < 2; round++) {
            System.out.println(sql.canRead(own) + " " + sql.isOpen("java.sql", own) + " " + sql.canUse(Runnable.class));
            connect(sql, own, Runnable.class, Thread.class);
        }
    }
}
