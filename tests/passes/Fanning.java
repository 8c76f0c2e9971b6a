// vm: -XX:+PrintInlining -XX:CompileCommand=exclude,Fanning::main

/** Trivial methods that add no nodes, and call each other 29,523 times in all. */
public class Fanning {
    static void level0() {}
    static void level1() { level0(); level0(); level0(); }
    static void level2() { level1(); level1(); level1(); }
    static void level3() { level2(); level2(); level2(); }
    static void level4() { level3(); level3(); level3(); }
    static void level5() { level4(); level4(); level4(); }
    static void level6() { level5(); level5(); level5(); }
    static void level7() { level6(); level6(); level6(); }
    static void level8() { level7(); level7(); level7(); }

    // after inlining: 20000 Inline
    // after inlining: 10 refused: BudgetSpent
    static void activationsAreBounded() { level8(); level8(); level8(); }

    public static void main(String[] args) {
        for (int round = 0; round < 1000; round++) {
            activationsAreBounded();
        }
    }
}
